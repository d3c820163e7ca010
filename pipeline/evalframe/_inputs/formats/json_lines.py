"""JSON Lines files, a block of lines at a time."""

import gzip
import io
import json
import re
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from typing import Any, NoReturn

import polars as pl

from evalframe._errors import InputError
from evalframe._inputs.faults import reading
from evalframe._inputs.stored import StoredFile
from evalframe._inputs.table import NARROW_ROW_BYTES, Fragment, Scan, Table, pick

BLOCK_BYTES = 2**22
# Python's json module writes NaN, which is not JSON. Strings are matched so as to pass over them.
_STRING_OR_NAN = re.compile(r'("(?:[^"\\\n]|\\.)*")|\bNaN\b')
_KINDS = {
    bool: "true or false",
    int: "a number",
    float: "a number",
    list: "a list",
    dict: "an object",
}


class JsonLinesFile(Table):
    def __init__(self, name: str, file: StoredFile) -> None:
        """Reads the whole file, since a key or a fraction may first appear in its last line."""
        self.name = name
        self._file = file
        self._characters = 0
        seen = pl.DataFrame()
        with reading(name, self.damage):
            for block in _blocks(file, BLOCK_BYTES):
                self._characters += len(block)
                try:
                    scan = pl.scan_ndjson(block, infer_schema_length=None)
                    types = scan.collect_schema().to_frame()
                    seen = pl.concat([seen, types], how="diagonal_relaxed")
                except pl.exceptions.PolarsError:
                    _find_fault(name, file, None)
                    raise
        self._schema = seen.schema

    @property
    def columns(self) -> Sequence[str]:
        return list(self._schema)

    @property
    def is_empty(self) -> bool:
        return not self._schema

    def dtype(self, column: str) -> pl.DataType:
        return self._schema[column]

    def fragments(self, columns: Sequence[str], batch_rows: int) -> list[Fragment]:
        wanted = pl.Schema({column: self._schema[column] for column in columns or self.columns[:1]})
        share = self._characters / (batch_rows * NARROW_ROW_BYTES)
        return [Fragment(partial(_read, self.name, self._file, wanted, batch_rows), share)]


def _open(file: StoredFile, raw: io.RawIOBase) -> io.TextIOWrapper:
    buffered = io.BufferedReader(raw, BLOCK_BYTES)
    is_packed = file.path.lower().endswith(".gz")
    return io.TextIOWrapper(gzip.open(buffered) if is_packed else buffered, encoding="utf-8-sig")


def _blocks(file: StoredFile, size: int) -> Iterator[bytes]:
    with file.open() as raw, _open(file, raw) as text:
        while block := text.read(size):
            block += text.readline()
            if "NaN" in block:
                block = _STRING_OR_NAN.sub(lambda found: found[1] or "null", block)
            if not block.isspace():
                yield block.encode()


def _read(name: str, file: StoredFile, wanted: pl.Schema, batch_rows: int) -> Iterator[Scan]:
    for block in _blocks(file, min(BLOCK_BYTES, batch_rows * NARROW_ROW_BYTES)):
        try:
            frame = pl.read_ndjson(block, schema=wanted)
        except pl.exceptions.PolarsError:
            _find_fault(name, file, wanted)
            raise
        for rows in frame.iter_slices(batch_rows):
            yield pick(rows.lazy(), list(wanted), list(wanted)), rows.height


def _find_fault(name: str, file: StoredFile, keys: Collection[str] | None) -> None:
    """Polars does not say which line it failed on, so look for it with Python's slower parser."""
    first: dict[str, tuple[str, int]] = {}
    with file.open() as raw, _open(file, raw) as text:
        for number, line in enumerate(text, 1):
            place = f"{name}, line {number:,}"
            for key, value in _parsed(place, line).items():
                kind = _KINDS.get(type(value))
                if kind is None or (keys is not None and key not in keys):
                    continue
                earlier, at = first.setdefault(key, (kind, number))
                if kind != earlier:
                    raise InputError(
                        f"{place}: {key!r} is {kind}, but in line {at:,} it is {earlier}. "
                        "Give it one type."
                    )


def _parsed(place: str, line: str) -> dict[str, Any]:
    def refuse(cause: str) -> NoReturn:
        raise InputError(f"{place}: {cause}. Each line must hold one whole JSON object.") from None

    def constant(word: str) -> None:
        if word != "NaN":
            refuse(f"{word} is not JSON")

    if line.lstrip().startswith("["):
        refuse("this is an array, which `jq -c '.[]'` would turn into lines")
    try:
        row = json.loads(line.rstrip() or "{}", parse_constant=constant)
    except json.JSONDecodeError as error:
        refuse(f"not valid JSON at character {error.pos + 1} ({error.msg})")
    if not isinstance(row, dict):
        refuse("not an object")
    return row
