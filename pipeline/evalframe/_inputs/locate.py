"""Expands paths, folders, globs and S3 addresses into the files that they mean."""

import glob
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import PurePath, PurePosixPath
from urllib.parse import unquote

from evalframe._errors import InputError, listing
from evalframe._inputs.faults import is_remote, reading, redacted
from evalframe._notices import warn

_PARQUET = re.compile(r"\.(parquet|parq|pq)$", re.IGNORECASE)
_TEXT = re.compile(r"\.(csv|tsv|tab)(\.gz)?$", re.IGNORECASE)
_OTHER_FORMAT = re.compile(r"\.(xls[xmb]?|ods|jsonl?|zip|orc|avro|feather|arrow)$", re.IGNORECASE)
_MARKER = re.compile(r"(\.(crc|md5|sha\d*|tmp)|\$folder\$|~|^SUCCESS)$|^~\$", re.IGNORECASE)
_WILDCARD = re.compile(r"[*?\[]")
_TRANSACTION_LOGS = {"_delta_log": "Delta", ".hoodie": "Hudi"}
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True)
class Location:
    path: str
    is_parquet: bool
    partitions: Mapping[str, str | None]
    identity: str
    """Stays the same when the input is moved, or gains other files."""


def locate(inputs: Sequence[str]) -> list[Location]:
    found: dict[str, Location] = {}
    repeated = []
    for given in inputs:
        for location in _locate(given):
            real = location.path if is_remote(location.path) else os.path.realpath(location.path)
            if found.setdefault(real, location) is not location:
                repeated.append(location.path)
    if repeated:
        warn(f"The inputs name {listing(repeated, most=3)} more than once. Each is read once.")
    return list(found.values())


def _locate(given: str) -> list[Location]:
    address = _checked_address(given)
    with reading(address):
        root, below = _list_remote(address) if is_remote(address) else _list_local(address)
        if below is None:
            return [_named_file(root)]
        return _data_files(address, root, below)


def _checked_address(given: str) -> str:
    scheme, found, rest = given.partition("://")
    if not found or os.path.exists(given):
        return given if os.path.exists(given) else os.path.expanduser(given)
    if scheme.lower() not in ("s3", "s3a"):
        raise InputError(f"{redacted(given)} cannot be read. Give a path or an s3:// address.")
    if re.search(r"[:@]", rest.split("/")[0]) or re.search(r"\?.*(Amz|Key|Signature|token)", rest):
        raise InputError(
            "An s3:// address must not carry credentials. Write s3://bucket/key, and set "
            "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
        )
    return f"s3://{rest}"


def _list_local(path: str) -> tuple[str, list[str] | None]:
    """A folder and the files below it, or one file and None."""
    if os.path.isfile(path):
        return path, None
    if os.path.isdir(path):
        return path, list(_walk(path, ""))
    if os.path.exists(path):
        raise InputError(f"{path} is not a regular file. Save the table to a file and name that.")
    if not _WILDCARD.search(path):
        raise InputError(f"{path} does not exist. Check the path.")
    root = PurePath()
    parts = list(PurePath(path).parts)
    while len(parts) > 1 and os.path.isdir(root / parts[0]):
        root /= parts.pop(0)
    below = []
    for match in glob.glob(os.path.join(*parts), root_dir=root, recursive=True):
        below += list(_walk(str(root), match)) if os.path.isdir(root / match) else [match]
    if not below:
        raise InputError(f"No file matches {path}. Check the pattern.")
    return str(root), below


def _walk(root: str, folder: str) -> Iterator[str]:
    with os.scandir(os.path.join(root, folder)) as entries:
        for entry in entries:
            below = os.path.join(folder, entry.name)
            if entry.is_dir() and not _is_hidden(entry.name):
                yield from _walk(root, below)
            else:
                yield below


def _list_remote(address: str) -> tuple[str, list[str] | None]:
    # Polars has no public call that lists a bucket without reading it.
    from polars.io._expand_paths import _expand_paths

    def matches(pattern: str) -> list[str]:
        return _expand_paths(pattern).collect().to_series().to_list()

    plain = _WILDCARD.split(address)[0].rstrip("/")
    root = address.rstrip("/")
    keys = matches(plain + ("**" if plain.count("/") > 2 else "/**"))
    if address in keys:
        return address, None
    if not any(key.startswith(root + "/") for key in keys) and _WILDCARD.search(address):
        keys = matches(root) + matches(root + "/**")
        root = _WILDCARD.split(address)[0].rpartition("/")[0]
    below = [key.removeprefix(root + "/") for key in keys if key.startswith(root + "/")]
    if not below:
        raise InputError(f"There is nothing at {address}, or only empty files. Check the address.")
    return root, below


def _named_file(path: str) -> Location:
    if other := _OTHER_FORMAT.search(path):
        raise InputError(f"{path}: {other[0]} files are not read. Save it as Parquet or CSV.")
    folder, name = os.path.split(path)
    return _location(path, folder, name, _is_parquet(path))


def _data_files(address: str, root: str, below: Sequence[str]) -> list[Location]:
    locations, skipped = [], []
    for parts in sorted({PurePath(name).parts for name in below}):
        for log in _TRANSACTION_LOGS.keys() & parts:
            raise InputError(
                f"{address} holds a {_TRANSACTION_LOGS[log]} table, whose files include deleted "
                "rows. Export it as plain Parquet, or pass it from Python as a frame."
            )
        if any(map(_is_hidden, parts)) or _MARKER.search(parts[-1]):
            continue
        name = "/".join(parts)
        path = name if root == "." else f"{root.rstrip('/')}/{name}"
        is_parquet = _is_parquet(path)
        if is_parquet or _TEXT.search(name):
            locations.append(_location(path, root, name, is_parquet))
        else:
            skipped.append(name)
    if not locations:
        only = f", only {listing(skipped, most=3)}" if skipped else ""
        raise InputError(f"{address} holds no Parquet, CSV or TSV file{only}. Check the path.")
    if skipped:
        warn(f"{address}: skipped {listing(skipped, most=3)}: not named as Parquet, CSV or TSV.")
    return locations


def _is_hidden(name: str) -> bool:
    """As in Spark, a partition's folder is read even when its column starts with `_`."""
    return name.startswith(".") or (name.startswith("_") and not re.fullmatch("[^.]+=.*", name))


def _is_parquet(path: str) -> bool:
    if _PARQUET.search(path) or _TEXT.search(path):
        return bool(_PARQUET.search(path))
    # Hive, Impala and Athena give their files no extension.
    if is_remote(path):
        return not PurePosixPath(path).suffix
    with open(path, "rb") as file:
        return file.read(4) == b"PAR1"


def _location(path: str, root: str, name: str, is_parquet: bool) -> Location:
    above = PurePath(root).parts
    # Naming one partition's folder, or a file in it, must not lose the partition.
    named = list(takewhile(lambda folder: "=" in folder, reversed(above)))[::-1]
    pairs = [folder.partition("=") for folder in (*named, *PurePath(name).parts[:-1])]
    partitions = {
        unquote(column): None if value in ("", _HIVE_NULL) else unquote(value)
        for column, is_partition, value in pairs
        if column and is_partition
    }
    return Location(path, is_parquet, partitions, identity="/".join([*named, name]))
