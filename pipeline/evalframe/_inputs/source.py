"""An input as one table, whatever files or frame it is made of."""

from collections import Counter
from collections.abc import Container, Hashable, Mapping, Sequence
from datetime import date
from functools import cached_property

import polars as pl

from evalframe._errors import InputError, listing
from evalframe._inputs import casts
from evalframe._inputs.member import Member, Question, folded
from evalframe._inputs.parts import FragmentReader, joined, pack
from evalframe._inputs.plan import Conversion, Field, Recipes, conversions
from evalframe._inputs.survey import Runner, survey
from evalframe._inputs.whole import read_whole
from evalframe._notices import warn
from evalframe._options import TextOptions
from evalframe._source import Batches, Engine, Kind, Part, Want, find_column


class TableSource:
    def __init__(
        self, members: Sequence[Member], description: Sequence[str], text: TextOptions
    ) -> None:
        self.description = description
        self._members = members
        self._text = text
        self._warned: set[str] = set()

    @cached_property
    def columns(self) -> Sequence[str]:
        """The columns of all the files. Where their spellings differ, the first file's is used."""
        names: dict[str, None] = {}
        for own in dict.fromkeys(tuple(member.columns) for member in self._members):
            known, alike = set(map(folded, names)), Counter(map(folded, own))
            names |= {n: None for n in own if folded(n) not in known or alike[folded(n)] > 1}
        return list(names)

    @property
    def files(self) -> tuple[str, ...]:
        return tuple(member.table.name for member in self._members)

    def dtype(self, column: str) -> pl.DataType:
        """The stored type, without reading rows. Text files and partitions hold String."""
        found = zip(self._filled, self._spellings(column), strict=True)
        dtypes = {member.dtype(own) for member, own in found if own is not None} - {pl.Null()}
        nested = [dtype for dtype in dtypes if not casts.is_scalar(dtype)]
        if nested or len(dtypes) < 2:
            return next(iter(nested or dtypes), pl.Null())
        return casts.common_type(dtypes, Kind.VALUE)

    @property
    def has_text_files(self) -> bool:
        return any(member.table.untyped for member in self._members)

    def whole(self, needed: Sequence[str] = (), verbatim: bool = False) -> pl.DataFrame:
        """All rows and columns. One that a file lacks is null there, unless it is `needed`.

        Cells of a `needed` column that are spelt differently stay different. With `verbatim`, a
        text file's cells stay text, but for the numbers of a file with decimal commas.
        """
        keys = [column for name in needed if (column := find_column(self.columns, name))]
        for column in keys:
            self._everywhere(column)
        spellings = {column: self._spellings(column) for column in self.columns}
        return read_whole(self._filled, spellings, self._text, keys, verbatim)

    def within(self, column: str, timezone: str, start: date, end: date) -> "TableSource":
        """The same source, less the parts that are known to hold no time in [start, end)."""
        want = Want(column, Kind.TIME, timezone)
        found = zip(self._members, self._spellings(column, self._members), strict=True)
        fields = {member: Field(member, own, want) for member, own in found if own is not None}
        from_path = [field for field in fields.values() if field.is_partition]
        recipes = Recipes()
        days = {
            way.field.member: recipes.of_path({"time": way}).to_series().dt.date().item()
            for way in (conversions(from_path, self._text) if from_path else [])
        }
        kept = []
        for member in self._members:
            if member in days:
                if days[member] is not None and start <= days[member] < end:
                    kept.append(member)
            elif member not in fields:
                kept.append(member)  # So that loading reports the missing column.
            elif table := member.table.during(fields[member].column, timezone, start, end):
                kept.append(member if table is member.table else member.narrowed_to(table))
        narrowed = TableSource(kept, self.description, self._text)
        narrowed.columns, narrowed._warned = self.columns, self._warned
        return narrowed

    def load(self, engine: Engine, wants: Mapping[str, Want]) -> Batches:
        def run(parts: Sequence[Part]) -> pl.DataFrame:
            return engine.load(parts).reduce(pl.DataFrame.clone, pl.concat)

        return engine.load(self.parts(wants, engine.batch_rows, run))

    def parts(self, wants: Mapping[str, Want], batch_rows: int, run: Runner) -> list[Part]:
        planned = self._plan(wants, batch_rows, run)
        positions = [key for key, want in wants.items() if want.kind is Kind.POSITION]
        readers, recipes, keys = [], Recipes(), list(wants)
        for member, wanted in planned.items():
            (columns, steps), row = recipes.of_file(wanted), recipes.of_path(wanted)
            schema = tuple((k, wanted[k].target if k in wanted else pl.Int64()) for k in wants)
            table, first = member.table, member.first_position
            for fragment in table.fragments(columns, batch_rows):
                reader = FragmentReader(member.origin, fragment, steps, row, positions, first, keys)
                readers.append((reader, fragment.share, schema))
        first_wanted = next(iter(planned.values()), {})
        empty = pl.DataFrame(
            schema={
                key: first_wanted[key].target if key in first_wanted else _type_of_nothing(want)
                for key, want in wants.items()
            }
        )
        return [joined(group, empty, batch_rows) for group in pack(readers) or [[]]]

    def _plan(
        self, wants: Mapping[str, Want], batch_rows: int, run: Runner
    ) -> dict[Member, dict[str, Conversion]]:
        members = self._filled
        read = {
            key: want for key, want in wants.items() if want.kind is not Kind.POSITION and members
        }
        # One file is planned for all that are like it, unless the plan depends on their cells.
        firsts: dict[Hashable, Member] = {}
        stand_ins = {member: firsts.setdefault(member.likeness, member) for member in members}
        fields = {key: self._fields(want, set(firsts.values())) for key, want in read.items()}
        if any(field.question for some in fields.values() for field in some):
            stand_ins = {member: member for member in members}
            fields = {key: self._fields(want, stand_ins) for key, want in read.items()}
        asked: dict[Member, list[Question]] = {member: [] for member in members}
        for field in (field for some in fields.values() for field in some):
            if field.question and field.question not in asked[field.member]:
                asked[field.member].append(field.question)
        survey(asked, self._text, batch_rows, run)
        planned: dict[Member, dict[str, Conversion]] = {member: {} for member in members}
        for key, some in fields.items():
            for conversion in conversions(some, self._text):
                planned[conversion.field.member][key] = conversion
                if conversion.is_zoneless:
                    self._warn_of_no_zone(wants[key])
        return {member: planned[stand_ins[member]] for member in members}

    @cached_property
    def _filled(self) -> Sequence[Member]:
        """The members that have rows. An empty file may lack columns or have wrong types."""
        return [m for m in self._members if not m.table.is_empty] or self._members[:1]

    @cached_property
    def _namesakes(self) -> Counter[str]:
        return Counter(map(folded, self.columns))

    def _spellings(self, column: str, members: Sequence[Member] = ()) -> list[str | None]:
        has_twin = self._namesakes[folded(column)] > 1
        return [member.find(column, exactly=has_twin) for member in members or self._filled]

    def _everywhere(self, column: str) -> list[tuple[Member, str]]:
        found = list(zip(self._filled, self._spellings(column), strict=True))
        if lacking := [member.table.name for member, own in found if own is None]:
            raise InputError(
                f"The column {column!r} is missing from {listing(lacking, most=3)}. "
                "Add it there, or leave that out of the input."
            )
        return [(member, own) for member, own in found if own is not None]

    def _fields(self, want: Want, members: Container[Member]) -> list[Field]:
        found = self._everywhere(want.column)
        fields = [Field(member, own, want) for member, own in found if member in members]
        if want.may_nest and all(f.stored.is_nested() or f.stored == pl.Null for f in fields):
            return fields
        for field in fields:
            casts.check_type(field.member.place(field.column), field.stored, want.kind)
        return fields

    def _warn_of_no_zone(self, want: Want) -> None:
        if want.timezone != "UTC" and want.column not in self._warned:
            self._warned.add(want.column)
            warn(
                f"The times in {want.column!r} have no zone, so they are taken as the clock time "
                f"in {want.timezone}. If they are in UTC, store them with that zone."
            )


def _type_of_nothing(want: Want) -> pl.DataType:
    return pl.Int64() if want.kind is Kind.POSITION else casts.common_type([], want.kind)
