"""Finds the tables and data files of an input, with their formats and partitions."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import Enum, auto
from itertools import groupby, takewhile
from pathlib import PurePath, PurePosixPath
from urllib.parse import unquote

from evalframe._errors import InputError, listing
from evalframe._inputs.faults import is_remote, reading, redacted
from evalframe._inputs.listing import Listing, checked_address, is_hidden, list_files
from evalframe._inputs.stored import StoredFile
from evalframe._inputs.table_logs import TableLogs
from evalframe._notices import warn
from evalframe._records import record


class Format(Enum):
    PARQUET = auto()
    TEXT = auto()
    JSON_LINES = auto()
    ARROW = auto()
    EXCEL = auto()
    DUCKDB = auto()
    ICEBERG = auto()
    DELTA = auto()
    POSTGRES = auto()


_ENDINGS = {
    form: re.compile(rf"\.({ending})$", re.IGNORECASE)
    for form, ending in {
        Format.PARQUET: "parquet|parq|pq",
        Format.TEXT: r"(csv|tsv|tab)(\.gz)?",
        Format.JSON_LINES: r"(jsonl|ndjson)(\.gz)?",
        Format.ARROW: "arrow|feather",
        Format.EXCEL: "xlsx",
        Format.DUCKDB: "duckdb",
        Format.ICEBERG: r"metadata\.json",
    }.items()
}
_SCHEMES = {"postgresql": Format.POSTGRES, "postgres": Format.POSTGRES, "iceberg": Format.ICEBERG}
# A folder gives the files of the first of these groups that it holds. The rest are often notes.
_IN_A_FOLDER = ({Format.PARQUET, Format.TEXT}, {Format.JSON_LINES, Format.ARROW}, {Format.EXCEL})
_OTHER_FORMAT = re.compile(
    r"\.(xls[mb]?|ods|json(\.gz)?|zip|bz2|xz|zst|7z|tar(\.gz)?|tgz|orc|avro)$", re.IGNORECASE
)
_MARKER = re.compile(r"(\.(crc|md5|sha\d*|tmp)|\$folder\$|~|^SUCCESS)$|^~\$", re.IGNORECASE)
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


@record
class Location:
    path: str
    format: Format
    partitions: Mapping[str, str | None]
    file: StoredFile | None
    """None for a table that is not one file."""
    real_path: str
    """With symbolic links followed."""


def locate(inputs: Sequence[str]) -> list[Location]:
    found: dict[str, Location] = {}
    repeated = []
    logs = TableLogs()
    for given in inputs:
        for location in _locate(given, logs):
            if found.setdefault(location.real_path, location) is not location:
                repeated.append(redacted(location.path))
    if repeated:
        warn(f"The inputs name {listing(repeated, most=3)} more than once. Each is read once.")
    return list(found.values())


def _locate(given: str, logs: TableLogs) -> list[Location]:
    scheme, is_address, _ = given.partition("://")
    if is_address and scheme in _SCHEMES:
        return [Location(given, _SCHEMES[scheme], {}, None, given)]
    address = checked_address(given)
    with reading(address):
        if not _format_by_name(address) and logs.is_delta(address):
            return [Location(address, Format.DELTA, {}, None, _real_path(address).rstrip("/"))]
        listed = list_files(address)
        if listed.objects:
            logs.learn(listed.root, listed.objects)
        is_file = listed.below is None
        locations, skipped = ([_named_file(listed.root)], []) if is_file else _data_files(listed)
        parquet = [at.real_path for at in locations if at.format is Format.PARQUET]
        logs.refuse_tables(address, parquet)
        strays = logs.uncommitted(address, [at.real_path for at in locations])
    locations = [at for at in locations if at.real_path not in strays]
    _check_choice(address, locations, skipped)
    return locations


def _named_file(path: str) -> Location:
    if not _format_by_name(path) and (other := _OTHER_FORMAT.search(path)):
        lines = " If each line is an object, name it .jsonl." if "json" in other[0].lower() else ""
        raise InputError(
            f"{path}: {other[0]} files are not read. Save it as Parquet or CSV.{lines}"
        )
    folder, name = os.path.split(path)
    return next(_locations(folder, [(path, name, _format(path) or Format.TEXT)], {}))


def _data_files(listed: Listing) -> tuple[list[Location], list[str]]:
    """The files to read, and the names of the others. Hidden files and markers are in neither."""
    root, files = listed.root, []
    for parts in sorted({PurePath(name).parts for name in listed.below or ()}):
        if not any(map(is_hidden, parts)) and not _MARKER.search(parts[-1]):
            name = "/".join(parts)
            path = name if root == "." else f"{root.rstrip('/')}/{name}"
            files.append((path, name, _format(path)))
    held = {form for _, _, form in files}
    chosen = next((group for group in _IN_A_FOLDER if group & held), set())
    read = ((path, name, form) for path, name, form in files if form and form in chosen)
    locations = list(_locations(root, read, listed.objects))
    return locations, [name for _, name, form in files if form not in chosen]


def _check_choice(address: str, locations: Sequence[Location], skipped: Sequence[str]) -> None:
    if not locations:
        only = f", only {listing(skipped, most=3)}" if skipped else ""
        otherwise = ", or name text files with other endings one by one" if skipped else ""
        raise InputError(
            f"{address} holds no Parquet, CSV or TSV file{only}. Check the path{otherwise}."
        )
    formats = {location.format for location in locations}
    if skipped:
        read = "Parquet, CSV or TSV" if formats & _IN_A_FOLDER[0] else "the files that are read"
        warn(f"{address}: skipped {listing(skipped, most=3)}: not named as {read}.")
    if len(formats) > 1:
        both = "Parquet and text" if Format.PARQUET in formats else "JSON Lines and Arrow"
        warn(f"{address} holds both {both} files. All are read, even if they are copies.")


def _format_by_name(path: str) -> Format | None:
    return next((form for form, ending in _ENDINGS.items() if ending.search(path)), None)


def _format(path: str) -> Format | None:
    if named := _format_by_name(path):
        return named
    # Hive, Impala and Athena give their Parquet files no extension.
    if is_remote(path):
        return None if PurePosixPath(path).suffix else Format.PARQUET
    with open(path, "rb") as file:
        return Format.PARQUET if file.read(4) == b"PAR1" else None


def _real_path(path: str) -> str:
    return path if is_remote(path) else os.path.realpath(path)


def _locations(
    root: str, files: Iterable[tuple[str, str, Format]], objects: Mapping[str, StoredFile]
) -> Iterator[Location]:
    """`files` has each one's path, name below `root`, and format. A folder is looked at once."""
    above = PurePath(root).parts
    # Naming one partition's folder, or a file in it, must not lose the partition.
    named = list(takewhile(lambda folder: "=" in folder, reversed(above)))[::-1]
    for below, some in groupby(files, lambda file: os.path.dirname(file[1])):
        pairs = [folder.partition("=") for folder in (*named, *PurePath(below).parts)]
        partitions = {
            unquote(column): None if value in ("", _HIVE_NULL) else unquote(value)
            for column, is_partition, value in pairs
            if column and is_partition
        }
        real_folder = _real_path(os.path.join(root, below))
        for path, name, form in some:
            is_plain = not (is_remote(path) or os.path.islink(path))
            real = (
                os.path.join(real_folder, os.path.basename(name)) if is_plain else _real_path(path)
            )
            yield Location(path, form, partitions, objects.get(path) or StoredFile.at(path), real)
