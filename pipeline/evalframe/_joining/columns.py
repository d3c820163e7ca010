"""Where a column comes from, and how computed columns are made from those that are read.

Tables are numbered in the order in which they are joined. The predictions are table 0.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property, partial

import polars as pl

from evalframe._dataset.hints import sql_name
from evalframe._errors import InputError
from evalframe._inputs import convert_batch
from evalframe._interface import option
from evalframe._options import TextOptions
from evalframe._records import record
from evalframe._source import Batches, Kind, Want


@record
class Stored:
    table: int
    name: str


@record
class Match:
    """Whether the table has a row for the prediction. It is null while that cannot be known."""

    table: int
    name: str = "(has a label)"


@record(eq=False)
class Computed:
    name: str
    inputs: Mapping[str, "Need"]
    compute: Callable[[pl.DataFrame], pl.Series]
    """Picklable. It is given `inputs` under their keys; with no inputs, it gives one value."""

    @cached_property
    def table(self) -> int:
        """The last table that it depends on."""
        return max((need.column.table for need in self.inputs.values()), default=0)


SourceColumn = Stored | Match | Computed


@record
class Need:
    """A column, and how to read it."""

    column: SourceColumn
    want: Want

    @classmethod
    def of(cls, column: SourceColumn, want: Want) -> "Need":
        return cls(column, replace(want, column=column.name))

    @classmethod
    def as_input(cls, column: SourceColumn) -> "Need":
        return cls(column, Want(column.name, Kind.VALUE, is_label=False, may_nest=True))


Needs = Mapping[str, Need]
POSITION = Need(Stored(0, ""), Want("", Kind.POSITION))


def origins(column: SourceColumn) -> Iterator[SourceColumn]:
    """The column, and all that it is computed from."""
    yield column
    if isinstance(column, Computed):
        for need in column.inputs.values():
            yield from origins(need.column)


def load_computing(
    needs: Needs, table: int, load: Callable[[Needs], Batches], text: TextOptions
) -> Batches:
    """Computes the columns that this table makes possible, and asks `load` for all the others."""
    computed = {
        key: (need.column, need.want)
        for key, need in needs.items()
        if isinstance(need.column, Computed) and need.column.table == table
    }
    if not computed:
        return load(needs)
    inner = {key: need for key, need in needs.items() if key not in computed}
    keys: dict[Need, str] = {}
    steps = {}
    for key, (column, want) in computed.items():
        for name, need in column.inputs.items():
            inner[keys.setdefault(need, f"input {name} of {key}")] = need
        steps[key] = _Step(column.compute, {n: keys[i] for n, i in column.inputs.items()}, want)
    # Constants alone would leave a batch with no column, and so with no rows.
    rows = load_computing(inner or {"position": POSITION}, table, load, text)
    return rows.map(partial(_with_computed, steps, list(needs), text))


@record
class _Step:
    compute: Callable[[pl.DataFrame], pl.Series]
    inputs: Mapping[str, str]
    want: Want

    def __call__(self, batch: pl.DataFrame, text: TextOptions) -> pl.Series:
        values = self.compute(pl.DataFrame({name: batch[key] for name, key in self.inputs.items()}))
        if not self.inputs:
            values = values.new_from_index(0, batch.height)
        if self.want.may_nest:
            return values
        refuse_nested(self.want.column, values.dtype)
        named = values.to_frame(self.want.column)
        return convert_batch(named, {"values": self.want}, text, option("derive")).to_series()


def _with_computed(
    steps: Mapping[str, _Step], keys: list[str], text: TextOptions, batch: pl.DataFrame
) -> pl.DataFrame:
    return pl.DataFrame(
        {key: steps[key](batch, text) if key in steps else batch[key] for key in keys}
    )


def is_vector(dtype: pl.DataType) -> bool:
    """Whether it is the struct in which Spark ML saves a vector."""
    fields = dtype.fields if isinstance(dtype, pl.Struct) else []
    return [field.name for field in fields] == ["type", "size", "indices", "values"]


def refuse_nested(name: str, dtype: pl.DataType) -> None:
    """An option needs plain values. Says how to get them out of a list or a struct."""
    if isinstance(dtype, pl.List | pl.Array) or is_vector(dtype):
        raise InputError(
            f"The column {name!r} holds lists, but a cell must hold one plain value. Take an "
            f"element, counting from 1, as in {option('derive', f'p={sql_name(name)}[2]')}, and "
            f"name 'p' in its place. For a score of each class, give {option('class_score', name)} "
            f"with {option('classes', 'A,B,C')}."
        )
    if isinstance(dtype, pl.Struct) and dtype.fields:
        field = dtype.fields[0].name
        derived = f"value={sql_name(name)}.{sql_name(field)}"
        raise InputError(
            f"The column {name!r} is of the type {dtype}, but a cell must hold one plain value. "
            f"Take a field, as in {option('derive', derived)}, and name 'value' in its place."
        )
