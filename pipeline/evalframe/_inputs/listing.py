"""Lists the files at a path, a glob or an object store's address."""

import glob
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import field
from fnmatch import fnmatchcase
from itertools import islice
from pathlib import PurePath, PurePosixPath

from obstore.exceptions import BaseError as StoreError

from evalframe import _object_store
from evalframe._errors import EnvironmentFailure, InputError
from evalframe._inputs.faults import is_remote, reading
from evalframe._inputs.stored import StoredFile
from evalframe._object_store import open_store
from evalframe._records import record

_WILDCARD = re.compile(r"[*?\[]")
_PAGE_KEYS = 1000


@record
class Listing:
    root: str
    below: list[str] | None
    """The files that were asked for, relative to `root`. None if `root` is itself the file."""
    objects: dict[str, StoredFile] = field(default_factory=dict)
    """In an object store, all that is below `root`, by address."""


def list_files(address: str) -> Listing:
    return _list_remote(address) if is_remote(address) else Listing(*list_local(address))


def names_in(folder: str, whole: bool) -> list[str]:
    """A folder's files, or an object store's first page of them unless `whole`.

    A folder that is missing, or that we may not list, has none.
    """
    if not is_remote(folder):
        return os.listdir(folder) if os.path.isdir(folder) and os.access(folder, os.R_OK) else []
    store, key = open_store(folder)
    try:
        pages = islice(store.list(key, chunk_size=_PAGE_KEYS), None if whole else 1)
        return [meta["path"].removeprefix(f"{key}/") for page in pages for meta in page]
    except StoreError as error:
        if not re.search("401 Unauthorized|403 Forbidden", str(error)):
            raise
        return []


def checked_address(given: str) -> str:
    if os.path.exists(given):
        return given
    return _object_store.checked_address(given) if "://" in given else os.path.expanduser(given)


def list_local(path: str) -> tuple[str, list[str] | None]:
    """A folder and the files below it, or one file and None."""
    if os.path.isfile(path):
        return path, None
    if os.path.isdir(path):
        return path, list(_walk(path, ""))
    if os.path.exists(path):
        raise InputError(f"{path} is not a regular file. Save the table to a file and name that.")
    if re.search(r"\bpassword\s*=", path, re.IGNORECASE):
        # A connection string in libpq's or ODBC's form, which must not be repeated.
        raise InputError("Give a database as postgresql://USER@HOST/DATABASE, not as KEY=VALUE.")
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


def _list_remote(address: str) -> Listing:
    path = address.rstrip("/")
    if not _WILDCARD.search(path):
        try:
            objects = _objects_below(path)
        except EnvironmentFailure:
            if not PurePosixPath(address).suffix:
                raise
            objects = {}  # One may be allowed to read an object, and not to list its bucket.
        below = _filled_keys(path, objects)
        if below or address.endswith("/") or path.count("/") == 2:
            return Listing(path, _something(address, below), objects)
        return Listing(address, None)
    root = _WILDCARD.split(path)[0].rpartition("/")[0]
    objects, rest = _objects_below(root), path.removeprefix(root + "/")
    keys = _filled_keys(root, objects)
    if rest in keys:
        return Listing(path, None)
    below = [key for key in keys if key.startswith(rest + "/")]
    below = below or [key for key in keys if _matches(key.split("/"), rest.split("/"))]
    return Listing(root, _something(address, below), objects)


def _objects_below(folder: str) -> dict[str, StoredFile]:
    with reading(folder):
        store, key = open_store(folder)
        found = store.list(key).collect()
    bucket = folder.removesuffix(key).rstrip("/")
    files = (StoredFile.of_object(f"{bucket}/{meta['path']}", meta) for meta in found)
    return {file.path: file for file in files}


def _filled_keys(folder: str, objects: dict[str, StoredFile]) -> list[str]:
    """An object of zero bytes cannot be told from the marker that stands for a folder."""
    return [path.removeprefix(folder + "/") for path, file in objects.items() if file.size]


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
