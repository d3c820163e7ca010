"""A Spark DataFrame that is passed in from Python. Importing this needs PySpark."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial

import polars as pl
import pyarrow as pa
from pyspark.sql import DataFrame, Row
from pyspark.sql.classic.dataframe import DataFrame as ClassicFrame
from pyspark.sql.functions import monotonically_increasing_id

from evalframe._engines.spark import SparkBatches, SparkEngine
from evalframe._engines.spark.context import ignoring_pandas, no_connect
from evalframe._errors import InputError
from evalframe._inputs.faults import reading
from evalframe._inputs.frames import HeldTable
from evalframe._inputs.member import Member, Question
from evalframe._inputs.parts import Recipe
from evalframe._inputs.plan import Field, Recipes
from evalframe._inputs.source import TableSource
from evalframe._inputs.survey import in_turn
from evalframe._inputs.table import NARROW_ROW_BYTES, slot
from evalframe._inputs.text import merged, observe
from evalframe._options import TextOptions
from evalframe._source import Batches, Engine, Kind, Want

NAME = "the Spark frame"
_POSITION = "position"

Facts = list[dict[str, str]]
"""For each question."""


class SparkSource(TableSource):
    """Planned as a table with the frame's types and no rows; Spark then supplies the rows."""

    def __init__(self, frame: DataFrame, text: TextOptions) -> None:
        if not isinstance(frame, ClassicFrame):
            raise no_connect()
        if frame.isStreaming:
            raise InputError("A streaming DataFrame has no end. Evaluate it in foreachBatch.")
        self._frame: DataFrame = frame
        self._member = Member(HeldTable(NAME, frame.columns, 0, self._no_values))
        super().__init__([self._member], ["<Spark frame>"], text)

    def load(self, engine: Engine, wants: Mapping[str, Want]) -> Batches:
        assert isinstance(engine, SparkEngine)
        positions = [key for key, want in wants.items() if want.kind is Kind.POSITION]
        fields = [
            self._fields(want, [self._member])[0]
            for key, want in wants.items()
            if key not in positions
        ]
        self._survey(engine, fields)
        wanted = self._plan(wants, engine.batch_rows, in_turn)[self._member]
        columns, steps = Recipes().of_file(wanted)
        return self._rows(engine, columns).map(partial(_converted, steps, positions, list(wants)))

    def _survey(self, engine: SparkEngine, fields: Sequence[Field]) -> None:
        """How text spells numbers and dates is decided for the whole column, as in a file."""
        if questions := list(dict.fromkeys(field.question for field in fields if field.question)):
            rows = self._rows(engine, [column for column, _ in questions])
            facts = rows.reduce(partial(_observed, questions, self._text), _first_seen)
            self._member.facts.update(zip(questions, facts, strict=True))

    def _rows(self, engine: SparkEngine, columns: Sequence[str]) -> SparkBatches:
        types = pl.Schema({slot(i): self._member.dtype(name) for i, name in enumerate(columns)})
        # A shuffle upstream gives its rows in any order, but a partition that is lost must come
        # back the same, with each row in its old position.
        rows = self._select(columns).sortWithinPartitions(*types)
        rows = rows.withColumn(_POSITION, monotonically_increasing_id())
        types[_POSITION] = pl.Int64()
        with ignoring_pandas():
            packed = rows.mapInArrow(partial(_packed, engine.batch_rows), "rows binary")
        cells = packed.rdd if packed.rdd.getNumPartitions() else engine.context.parallelize([], 1)
        return SparkBatches(engine, cells.mapPartitionsWithIndex(partial(_unpacked, types)))

    def _select(self, columns: Sequence[str]) -> DataFrame:
        """By place, since Spark reads dots and backticks in a name, and ignores its case."""
        names = self._frame.columns
        plain = self._frame.toDF(*(f"stored_{place}" for place in range(len(names))))
        picked = []
        for index, place in enumerate(map(names.index, columns)):
            column = plain[place]
            if plain.schema[place].dataType.simpleString() == "vector":
                with ignoring_pandas():
                    from pyspark.ml.functions import vector_to_array  # Slow to import.

                column = vector_to_array(column)
            picked.append(column.alias(slot(index)))
        return plain.select(*picked)

    def _no_values(self, column: str) -> pl.Series:
        """Timestamps are in UTC here, whatever the session's zone."""
        return pl.Series(self._select([column]).limit(0).toArrow().column(0))


def _packed(most: int, fragments: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Spark's small Arrow batches, joined into ones of our size, each in one cell."""
    waiting: list[pa.RecordBatch] = []
    filled = 0.0
    for fragment in fragments:
        for start in range(0, len(fragment), most):
            rows = fragment.slice(start, most)
            size = max(len(rows), rows.nbytes / NARROW_ROW_BYTES)
            if waiting and filled + size > most:
                yield _as_cell(waiting)
                waiting, filled = [], 0
            waiting.append(rows)
            filled += size
    if waiting:
        yield _as_cell(waiting)


def _as_cell(fragments: Sequence[pa.RecordBatch]) -> pa.RecordBatch:
    rows = pl.DataFrame(pa.Table.from_batches(fragments)).rechunk()
    return pa.record_batch({"rows": [rows.write_ipc_stream(None).getvalue()]})


def _unpacked(types: pl.Schema, partition: int, cells: Iterable[Row]) -> Iterator[pl.DataFrame]:
    if partition == 0:
        yield types.to_frame()  # There must be a batch, even if there is no row.
    for (cell,) in cells:
        yield pl.read_ipc_stream(bytes(cell)).cast(types)


def _observed(questions: Sequence[Question], text: TextOptions, cells: pl.DataFrame) -> Facts:
    return [dict(observe(cells[slot(i)], kind, text)) for i, (_, kind) in enumerate(questions)]


def _first_seen(seen: list[Facts]) -> Facts:
    return [merged(answers) for answers in zip(*seen, strict=True)]


def _converted(
    steps: Recipe, positions: Sequence[str], keys: list[str], rows: pl.DataFrame
) -> pl.DataFrame:
    with reading(NAME):
        converted = steps.apply(rows.lazy())
    return converted.with_columns(rows[_POSITION].alias(key) for key in positions)[keys]
