"""Lists the files at a path, a glob or an S3 address."""

import glob
import os
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import PurePath, PurePosixPath

from evalframe._errors import EnvironmentFailure, InputError
from evalframe._inputs.faults import reading, redacted

_WILDCARD = re.compile(r"[*?\[]")


def checked_address(given: str) -> str:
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


def list_local(path: str) -> tuple[str, list[str] | None]:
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
            if entry.is_dir() and not is_hidden(entry.name):
                yield from _walk(root, below)
            else:
                yield below


def list_remote(address: str) -> tuple[str, list[str] | None]:
    path = address.rstrip("/")
    if not _WILDCARD.search(path):
        try:
            below = _keys_below(path)
        except EnvironmentFailure:
            if not PurePosixPath(address).suffix:
                raise
            below = []  # One may be allowed to read an object, and not to list its bucket.
        is_folder = below or address.endswith("/") or path.count("/") == 2
        return (path, _something(address, below)) if is_folder else (address, None)
    root = _WILDCARD.split(path)[0].rpartition("/")[0]
    keys, rest = _keys_below(root), path.removeprefix(root + "/")
    if rest in keys:
        return address, None
    below = [key for key in keys if key.startswith(rest + "/")]
    below = below or [key for key in keys if _matches(key.split("/"), rest.split("/"))]
    return root, _something(address, below)


def _keys_below(folder: str) -> list[str]:
    # Polars has no public call that lists a bucket without reading it.
    from polars.io._expand_paths import _expand_paths

    with reading(folder):
        found = _expand_paths(f"{folder}/**/*").collect().to_series()
    return [key.removeprefix(folder + "/") for key in found]


def _something(address: str, keys: list[str]) -> list[str]:
    if not keys:
        raise InputError(f"There is nothing at {address}, or only empty files. Check the address.")
    return keys


def _matches(parts: Sequence[str], pattern: Sequence[str]) -> bool:
    """Whether a local glob would match the file, or a folder above it."""
    if not pattern or not parts:
        return not pattern
    if pattern[0] == "**":
        return any(_matches(parts[skip:], pattern[1:]) for skip in range(len(parts)))
    return fnmatchcase(parts[0], pattern[0]) and _matches(parts[1:], pattern[1:])


def is_hidden(name: str) -> bool:
    """As in Spark, a partition's folder is read even when its column starts with `_`."""
    return name.startswith(".") or (name.startswith("_") and not re.fullmatch("[^.]+=.*", name))
