"""Picks out the data files of an input, with the partitions that their paths give."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import PurePath, PurePosixPath
from urllib.parse import unquote

from evalframe._errors import InputError, listing
from evalframe._inputs.faults import is_remote, reading
from evalframe._inputs.listing import Listing, checked_address, is_hidden, list_files
from evalframe._inputs.stored import StoredFile
from evalframe._inputs.table_logs import TableLogs
from evalframe._notices import warn

_PARQUET = re.compile(r"\.(parquet|parq|pq)$", re.IGNORECASE)
_TEXT = re.compile(r"\.(csv|tsv|tab)(\.gz)?$", re.IGNORECASE)
_OTHER_FORMAT = re.compile(
    r"\.(xls[xmb]?|ods|(nd)?jsonl?|zip|bz2|xz|zst|7z|tar(\.gz)?|tgz|orc|avro|feather|arrow)$",
    re.IGNORECASE,
)
_MARKER = re.compile(r"(\.(crc|md5|sha\d*|tmp)|\$folder\$|~|^SUCCESS)$|^~\$", re.IGNORECASE)
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True)
class Location:
    path: str
    is_parquet: bool
    partitions: Mapping[str, str | None]
    file: StoredFile
    real_path: str
    """With symbolic links followed."""


def locate(inputs: Sequence[str]) -> list[Location]:
    found: dict[str, Location] = {}
    repeated = []
    logs = TableLogs()
    for given in inputs:
        for location in _locate(given, logs):
            if found.setdefault(location.real_path, location) is not location:
                repeated.append(location.path)
    if repeated:
        warn(f"The inputs name {listing(repeated, most=3)} more than once. Each is read once.")
    return list(found.values())


def _locate(given: str, logs: TableLogs) -> list[Location]:
    address = checked_address(given)
    with reading(address):
        listed = list_files(address)
        if listed.objects:
            logs.learn(listed.root, listed.objects)
        is_file = listed.below is None
        locations, skipped = ([_named_file(listed.root)], []) if is_file else _data_files(listed)
        logs.refuse_tables(address, [at.real_path for at in locations if at.is_parquet])
        strays = logs.uncommitted(address, [at.real_path for at in locations])
    locations = [at for at in locations if at.real_path not in strays]
    _check_choice(address, locations, skipped)
    return locations


def _named_file(path: str) -> Location:
    if other := _OTHER_FORMAT.search(path):
        raise InputError(f"{path}: {other[0]} files are not read. Save it as Parquet or CSV.")
    folder, name = os.path.split(path)
    return _location(path, folder, name, _is_parquet(path), None)


def _data_files(listed: Listing) -> tuple[list[Location], list[str]]:
    """And the names of the other files, but for hidden ones and markers."""
    root, locations, skipped = listed.root, [], []
    for parts in sorted({PurePath(name).parts for name in listed.below or ()}):
        if any(map(is_hidden, parts)) or _MARKER.search(parts[-1]):
            continue
        name = "/".join(parts)
        path = name if root == "." else f"{root.rstrip('/')}/{name}"
        is_parquet = _is_parquet(path)
        if is_parquet or _TEXT.search(name):
            locations.append(_location(path, root, name, is_parquet, listed.objects.get(path)))
        else:
            skipped.append(name)
    return locations, skipped


def _check_choice(address: str, locations: Sequence[Location], skipped: Sequence[str]) -> None:
    if not locations:
        only = f", only {listing(skipped, most=3)}" if skipped else ""
        otherwise = ", or name text files with other endings one by one" if skipped else ""
        raise InputError(
            f"{address} holds no Parquet, CSV or TSV file{only}. Check the path{otherwise}."
        )
    if skipped:
        warn(f"{address}: skipped {listing(skipped, most=3)}: not named as Parquet, CSV or TSV.")
    if len({location.is_parquet for location in locations}) > 1:
        warn(f"{address} holds both Parquet and text files. All are read, even if they are copies.")


def _is_parquet(path: str) -> bool:
    if _PARQUET.search(path) or _TEXT.search(path):
        return bool(_PARQUET.search(path))
    # Hive, Impala and Athena give their files no extension.
    if is_remote(path):
        return not PurePosixPath(path).suffix
    with open(path, "rb") as file:
        return file.read(4) == b"PAR1"


def _location(
    path: str, root: str, name: str, is_parquet: bool, file: StoredFile | None
) -> Location:
    above = PurePath(root).parts
    # Naming one partition's folder, or a file in it, must not lose the partition.
    named = list(takewhile(lambda folder: "=" in folder, reversed(above)))[::-1]
    pairs = [folder.partition("=") for folder in (*named, *PurePath(name).parts[:-1])]
    partitions = {
        unquote(column): None if value in ("", _HIVE_NULL) else unquote(value)
        for column, is_partition, value in pairs
        if column and is_partition
    }
    real_path = path if is_remote(path) else os.path.realpath(path)
    return Location(path, is_parquet, partitions, file or StoredFile.at(path), real_path)
