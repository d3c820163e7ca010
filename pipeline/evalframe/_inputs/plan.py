"""Works out, for each file, how its columns become the wanted ones."""

from collections.abc import Hashable, Mapping, Sequence
from functools import cached_property, partial

import polars as pl

from evalframe._inputs import casts
from evalframe._inputs.member import Member, Question
from evalframe._inputs.parts import Recipe
from evalframe._inputs.table import slot
from evalframe._inputs.text import (
    Evidence,
    Facts,
    Parser,
    Spelling,
    are_versions,
    merged,
    observe,
    overflows,
    present,
    warn_of_stray_word,
)
from evalframe._options import TextOptions
from evalframe._records import record
from evalframe._source import Kind, Want


@record
class Field:
    """A wanted column in one file."""

    member: Member
    column: str
    want: Want

    @cached_property
    def is_partition(self) -> bool:
        return self.member.is_partition(self.column)

    @cached_property
    def stored(self) -> pl.DataType:
        return self.member.dtype(self.column)

    @property
    def is_untyped(self) -> bool:
        return self.member.is_untyped(self.column)

    @cached_property
    def is_spelt(self) -> bool:
        """Whether its cells must be parsed, as text that spells numbers or dates must."""
        if self.want.kind is Kind.VALUE:
            return self.is_untyped
        if self.want.kind is Kind.TIME and casts.may_count_time(self.stored):
            return True  # Such as 20260314, or seconds since 1970.
        return self.want.kind in (Kind.NUMBER, Kind.TIME) and casts.is_text(self.stored)

    @cached_property
    def question(self) -> Question | None:
        """What has to be learnt from the file's cells."""
        if self.is_spelt:
            return None if self.is_partition else (self.column, self.want.kind)
        is_wide = casts.may_overflow(self.stored) and self.want.kind is not Kind.NUMBER
        return (self.column, Kind.VALUE) if is_wide else None

    def facts(self, text: TextOptions, of_paths: dict[str | None, Facts]) -> Facts:
        """`of_paths` remembers the facts of partition values, which many files share."""
        if self.is_spelt and self.is_partition:
            if (value := self.member.partitions[self.column]) not in of_paths:
                of_paths[value] = observe(self.partition, self.want.kind, text)
            return of_paths[value]
        return self.member.facts[self.question] if self.question else {}

    @property
    def partition(self) -> pl.Series:
        return pl.Series([self.member.partitions[self.column]], dtype=pl.String)


@record
class Conversion:
    field: Field
    dtype: pl.DataType
    """The type after parsing."""
    target: pl.DataType
    parse: Parser | None = None
    is_zoneless: bool = False

    @cached_property
    def signature(self) -> Hashable:
        """Equal for files in which one wanted column is converted in the same way."""
        field, parse = self.field, self.parse
        parser = (parse.func, *parse.keywords.items()) if isinstance(parse, partial) else parse
        value = field.member.partitions[field.column] if field.is_partition else None
        types = field.is_untyped, self.dtype, self.target
        return field.column, value, types, parser, self.is_zoneless

    def expression(self, column: pl.Expr) -> pl.Expr:
        want, column = self.field.want, casts.within_calendar(column, self.dtype)
        if want.kind is not Kind.TIME:
            return casts.cast(column, self.dtype, self.target, want.kind)
        is_utc = not self.parse and isinstance(self.dtype, pl.Datetime) and not self.is_zoneless
        return casts.wall_clock(column, self.dtype, want.timezone, is_utc)


def conversions(fields: Sequence[Field], text: TextOptions) -> list[Conversion]:
    """How each file's column becomes one wanted column. The files must have been surveyed."""
    if nested := next((field.stored for field in fields if field.stored.is_nested()), None):
        return [
            Conversion(f, f.stored, nested if f.stored == pl.Null else f.stored) for f in fields
        ]
    kind, is_label = fields[0].want.kind, fields[0].want.is_label
    of_paths: dict[str | None, Facts] = {}
    facts = [field.facts(text, of_paths) for field in fields]
    everywhere = merged(facts)
    evidence = [
        Evidence(
            field.member.place(field.column), some, everywhere, field.member.table.decimal, text
        )
        for field, some in zip(fields, facts, strict=True)
    ]
    spellings = list(map(_spelling, fields, evidence))
    dtypes = []
    for field, spelling, some in zip(fields, spellings, facts, strict=True):
        too_wide = not field.is_spelt and overflows(some)
        dtypes.append(spelling.dtype if spelling else pl.String() if too_wide else field.stored)
    shared = casts.common_type(set(dtypes), kind)
    if not is_label and are_versions(everywhere):
        shared = pl.String()
    if kind is Kind.VALUE and is_label and casts.is_text(shared):
        warn_of_stray_word(evidence)
    found = []
    for field, spelling in zip(fields, spellings, strict=True):
        if field.is_spelt and casts.is_text(shared):
            spelling = Spelling(pl.String(), present) if is_label else None
        dtype = spelling.dtype if spelling else field.stored
        # Widened to Float64, a Float32 0.7 would no longer meet `--where "x >= 0.7"`.
        is_narrow = kind is Kind.VALUE and dtype == pl.Float32 and shared.is_float()
        keeps_width = kind is Kind.NUMBER or is_narrow
        own = casts.common_type([dtype], Kind.NUMBER) if keeps_width else shared
        zoneless = spelling.zoneless if spelling else _is_zoneless(field)
        found.append(Conversion(field, dtype, own, spelling.parse if spelling else None, zoneless))
    return found


def _spelling(field: Field, evidence: Evidence) -> Spelling | None:
    if not field.is_spelt:
        return None
    if field.want.kind is Kind.TIME:
        return evidence.as_time(field.want.timezone)
    return evidence.as_number() if field.want.kind is Kind.NUMBER else evidence.as_value()


def _is_zoneless(field: Field) -> bool:
    dtype = field.stored
    if field.want.kind is not Kind.TIME or not isinstance(dtype, pl.Datetime) or dtype.time_zone:
        return False
    return field.want.timezone == "UTC" or not field.member.table.is_unmarked_utc(field.column)


class Recipes:
    """Plans each way of converting once, since thousands of files mostly have the same."""

    def __init__(self) -> None:
        self._recipes: dict[Hashable, tuple[list[str], Recipe]] = {}
        self._rows: dict[Hashable, pl.DataFrame] = {}

    def of_file(self, wanted: Mapping[str, Conversion]) -> tuple[list[str], Recipe]:
        own = {key: way for key, way in wanted.items() if not way.field.is_partition}
        if (signature := _signature(own)) not in self._recipes:
            self._recipes[signature] = _recipe(own)
        return self._recipes[signature]

    def of_path(self, wanted: Mapping[str, Conversion]) -> pl.DataFrame:
        """One row: the wanted columns that the file's path gives."""
        own = {key: way for key, way in wanted.items() if way.field.is_partition}
        if (signature := _signature(own)) not in self._rows:
            self._rows[signature] = _partition_row(own)
        return self._rows[signature]


def _signature(wanted: Mapping[str, Conversion]) -> Hashable:
    return tuple((key, way.signature) for key, way in wanted.items())


def _recipe(wanted: Mapping[str, Conversion]) -> tuple[list[str], Recipe]:
    """The columns to read from a file, and what to do with them."""
    columns = list(dict.fromkeys(conversion.field.column for conversion in wanted.values()))
    slots = {column: slot(index) for index, column in enumerate(columns)}
    parsed: dict[str, tuple[str, Parser]] = {}
    selected = []
    for key, conversion in wanted.items():
        name = slots[conversion.field.column]
        if conversion.parse:
            parsed[slot(len(columns) + len(parsed))] = (name, conversion.parse)
            name = next(reversed(parsed))
        selected.append(conversion.expression(pl.col(name)).alias(key))
    return columns, Recipe(parsed, selected, all(one.field.is_untyped for one in wanted.values()))


def _partition_row(wanted: Mapping[str, Conversion]) -> pl.DataFrame:
    if not wanted:
        return pl.DataFrame()
    columns, steps = _recipe(wanted)
    values = {conversion.field.column: conversion.field.partition for conversion in wanted.values()}
    return steps.apply(pl.LazyFrame({slot(i): values[name] for i, name in enumerate(columns)}))
