"""Every row and column of an input in one frame, changed as little as possible."""

from collections.abc import Collection, Sequence

import polars as pl

from evalframe._errors import InputError
from evalframe._inputs import casts
from evalframe._inputs.member import Member, folded
from evalframe._inputs.table import slot
from evalframe._inputs.text.facts import observe
from evalframe._inputs.text.numbers import present
from evalframe._inputs.text.spelling import Evidence
from evalframe._options import TextOptions
from evalframe._source import Kind

BATCH_ROWS = 1_000_000
_OUTCOMES = ("y_true", "y_pred", "y_score")
_NOT_A_PLAIN_FLOAT = r"^\+|%|^\d+[eE]\d+$|^-?\d{16,}$"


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
            if own is not None and member.table.untyped and not member.is_partition(own)
        }
        marks = {members[index].table.decimal for index in untyped}
        mark = text.decimal or (marks.pop() if len(marks) == 1 else None)
        typed = {}
        if untyped and not (verbatim and mark == "."):
            typed = _typed(untyped, mark, text, name in keys, folded(name) in _OUTCOMES)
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


def _typed(
    parts: dict[int, pl.Series], mark: str | None, text: TextOptions, is_key: bool, is_outcome: bool
) -> dict[int, pl.Series]:
    """Text as numbers or booleans, where no cell of any file would lose by it."""
    written = pl.concat(parts.values()).drop_nulls().unique(maintain_order=True)
    cells = present(written).drop_nulls()
    facts = observe(cells, Kind.VALUE, text)
    try:
        spelling = Evidence("", facts, facts, mark, text).as_value()
    except InputError:
        return parts  # Ambiguous, so left as typed.
    if spelling is None and is_outcome:
        return {index: present(part) for index, part in parts.items()}
    if spelling is None or spelling.dtype not in (pl.Boolean, pl.Int64, pl.Float64):
        return parts
    values = spelling.parse(cells)
    if spelling.dtype.is_numeric() and _says_more(cells, values):
        return parts
    if is_key and not is_outcome and values.n_unique() < len(written):
        return parts
    # Among measurements NA is a missing number, but among codes it may be one more code.
    if len(cells) < len(written) and not (is_outcome or spelling.dtype.is_float()):
        return parts
    return {index: spelling.parse(present(part)) for index, part in parts.items()}


def _says_more(cells: pl.Series, values: pl.Series) -> bool:
    """Whether the spelling matters, as in a telephone number, a percentage or version 1.10."""
    if cells.str.contains(_NOT_A_PLAIN_FLOAT).any() and values.dtype.is_float():
        return True
    if values.dtype.is_integer():
        return bool((values.cast(pl.String) != cells).any())
    decimals = cells.str.extract(r"[.,](\d+)$").drop_nulls()
    return bool(decimals.str.contains(r"\d0$").any() and decimals.str.len_bytes().n_unique() > 1)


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
