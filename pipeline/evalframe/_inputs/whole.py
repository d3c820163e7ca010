"""Every row and column of an input in one frame, changed as little as possible."""

from collections.abc import Collection, Sequence

import polars as pl

from evalframe._errors import InputError
from evalframe._inputs import casts
from evalframe._inputs.member import Member, folded
from evalframe._inputs.table import slot
from evalframe._inputs.text import parse_losslessly
from evalframe._options import TextOptions
from evalframe._source import Kind

BATCH_ROWS = 1_000_000
_OUTCOMES = ("y_true", "y_pred", "y_score")


def read_whole(
    members: Sequence[Member],
    spellings: dict[str, list[str | None]],
    text: TextOptions,
    keys: Collection[str],
    verbatim: bool,
) -> pl.DataFrame:
    """`spellings` has each column's name in each member, or None where the member lacks it."""
    tables = [
        _read(member, [names[index] for names in spellings.values()])
        for index, member in enumerate(members)
    ]
    columns = []
    for (name, names), parts in zip(spellings.items(), zip(*tables, strict=True), strict=True):
        untyped = {
            index: parts[index]
            for index, (member, own) in enumerate(zip(members, names, strict=True))
            if own is not None and member.is_untyped(own)
        }
        marks = {members[index].table.decimal for index in untyped}
        mark = text.decimal or (marks.pop() if len(marks) == 1 else None)
        typed = {}
        if untyped and not (verbatim and mark == "."):
            typed = parse_losslessly(untyped, mark, text, name in keys, folded(name) in _OUTCOMES)
        columns.append(_stacked(name, [typed.get(i, part) for i, part in enumerate(parts)]))
    return pl.DataFrame(columns)


def _read(member: Member, names: Sequence[str | None]) -> list[pl.Series]:
    table = member.table
    own = [name for name in names if name is not None and not member.is_partition(name)]
    batches = [pl.DataFrame(schema={slot(i): table.dtype(name) for i, name in enumerate(own)})]
    height = 0
    with member.origin.reading():
        for fragment in table.fragments(own, BATCH_ROWS):
            for rows, count in fragment.read():
                batches += [rows.collect()] if own else []
                height += count
    held = dict(zip(own, pl.concat(batches), strict=True))
    return [
        pl.repeat(None, height, eager=True)
        if name is None
        else held[name]
        if name in held
        else pl.repeat(member.partitions[name], height, dtype=pl.String, eager=True)
        for name in names
    ]


def _stacked(name: str, parts: Sequence[pl.Series]) -> pl.Series:
    dtypes = {part.dtype for part in parts if part.dtype != pl.Null}
    if len(dtypes) > 1 and all(map(casts.is_scalar, dtypes)):
        shared = _shared_type(dtypes, parts)
        parts = [
            part.to_frame().select(casts.cast(pl.first(), part.dtype, shared, Kind.ID)).to_series()
            for part in parts
        ]
    try:
        stacked = pl.concat([part.to_frame(slot(0)) for part in parts], how="vertical_relaxed")
    except pl.exceptions.PolarsError:
        kinds = " and ".join(sorted(map(str, dtypes)))
        raise InputError(
            f"The column {name!r} has the types {kinds} in different files. Give it one type."
        ) from None
    return stacked.to_series().rename(name)


def _shared_type(dtypes: set[pl.DataType], parts: Sequence[pl.Series]) -> pl.DataType:
    shared = casts.common_type(dtypes, Kind.VALUE)
    exact = 2**53 if shared.is_float() else 2**63
    wholes = (part.cast(pl.Float64).abs() for part in parts if casts.is_whole(part.dtype))
    return pl.String() if any((sizes >= exact).any() for sizes in wholes) else shared
