"""Finds the logs that say which of a folder's files hold a table's rows."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from urllib.parse import unquote

from evalframe._errors import InputError, listing
from evalframe._inputs.faults import is_remote
from evalframe._inputs.listing import names_in
from evalframe._inputs.stored import StoredFile
from evalframe._interface import option
from evalframe._notices import warn

DELTA_LOG = "_delta_log"
# For each format: the folder that holds its log, what a file there is called, and what to do.
_TABLE_LOGS = {
    "a Delta": (DELTA_LOG, ".", "Name the table's own folder, and choose rows with {where}."),
    "a Hudi": (".hoodie", ".", "Export it as plain Parquet, or pass it from Python as a frame."),
    "an Iceberg": (
        "metadata",
        r"^v?\d+(-.*|\.gz)?\.metadata\.json|-m\d+\.avro$",
        "Name its current metadata/*.metadata.json file, or iceberg://CATALOG/namespace.table.",
    ),
}
_STREAM_LOG = "_spark_metadata"
_STREAM_BATCH = re.compile(r"(\d+)(\.compact)?")


class TableLogs:
    """Looks in every folder above a file, and in each only once."""

    def __init__(self) -> None:
        self._listed: set[str] = set()
        self._names: dict[str, list[str]] = {}
        self._commits: dict[str, set[str] | None] = {}

    def learn(self, root: str, objects: Iterable[str]) -> None:
        """All the objects below `root`, so that its folders need no more requests."""
        names = defaultdict(list)
        for address in objects:
            folder, name = os.path.split(address)
            names[folder].append(name)
        self._listed.add(root)
        self._names |= names

    def is_delta(self, folder: str) -> bool:
        return bool(self._names_in(os.path.join(folder, DELTA_LOG)))

    def refuse_tables(self, address: str, parquet_paths: Iterable[str]) -> None:
        one_a_folder = {os.path.dirname(path): path for path in parquet_paths}.values()
        for folder in dict.fromkeys(above for path in one_a_folder for above in _above(path)):
            for kind, (log, entry, advice) in _TABLE_LOGS.items():
                names = self._names_in(os.path.join(folder, log))
                if any(re.search(entry, name) for name in names):
                    raise InputError(
                        f"{address} names files of {kind} table, {folder}, and those include "
                        f"deleted rows. {advice.format(where=option('where'))}"
                    )

    def uncommitted(self, address: str, paths: Sequence[str]) -> set[str]:
        """The files that a Spark stream's failed or unfinished batches have left behind."""
        strays = [path for path in paths if not self._is_committed(path)]
        said = f"Spark's {_STREAM_LOG} does not list {listing(strays, most=3)} as committed"
        if strays and len(strays) == len(paths):
            raise InputError(f"{address}: {said}. Wait for the stream to finish a batch.")
        if strays:
            warn(f"{address}: {said}. Such files are skipped, as in Spark.")
        return set(strays)

    def _is_committed(self, path: str) -> bool:
        if not os.path.basename(path).startswith("part-"):
            return True  # Spark did not write it.
        for folder in _above(path):
            if folder not in self._commits:
                log = os.path.join(folder, _STREAM_LOG)
                names = self._names_in(log, whole=True)
                self._commits[folder] = _committed_names(log, names) if names else None
            if (committed := self._commits[folder]) is not None:
                return os.path.basename(path) in committed
        return True

    def _names_in(self, folder: str, whole: bool = False) -> list[str]:
        if folder not in self._names:
            if is_remote(folder) and not self._listed.isdisjoint(_above(folder)):
                return []
            self._names[folder] = names_in(folder, whole)
        return self._names[folder]


def _above(path: str) -> Iterator[str]:
    """Nearest first, up to the bucket or the file system's root."""
    while (folder := os.path.dirname(path)) != path and is_remote(folder) == is_remote(path):
        yield (path := folder)


def _committed_names(log: str, names: Iterable[str]) -> set[str]:
    """Only the files' own names, which are unique: the log's paths are stale once it is copied."""
    batches = [(int(m[1]), bool(m[2]), m[0]) for m in map(_STREAM_BATCH.fullmatch, names) if m]
    # A compacted batch repeats all the batches before it.
    first = max((number for number, is_compact, _ in batches if is_compact), default=0)
    committed: set[str] = set()
    for path in (os.path.join(log, name) for number, _, name in batches if number >= first):
        stored = StoredFile.at(path)
        with stored.open() as file:
            lines = file.read(stored.size) or b""
        try:
            entries = map(json.loads, lines.splitlines()[1:])  # The first line is a version.
            committed.update(unquote(os.path.basename(entry["path"])) for entry in entries)
        except (ValueError, KeyError):
            raise InputError(f"{path} is cut off or damaged. Copy it again.") from None
    return committed
