"""What a Parquet file's footer says and Polars does not show."""

import json
from collections.abc import Hashable
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any

from evalframe._inputs.stored import StoredFile

SECONDS_A_DAY = 86_400
_ELEMENT_BYTES = 8
_TICKS_A_SECOND = {"milliseconds": 10**3, "microseconds": 10**6, "nanoseconds": 10**9}
_ALL_TIME = float("-inf"), float("inf")
# Polars cannot decode these in columns of fixed-length bytes, such as decimals and UUIDs.
_RARE_ENCODINGS = frozenset({"DELTA_BYTE_ARRAY", "BYTE_STREAM_SPLIT"})


class Footer:
    def __init__(self, stored: StoredFile) -> None:
        import pyarrow.parquet

        with stored.open() as file:
            self._metadata = pyarrow.parquet.read_metadata(file)
        self._groups = list(map(self._metadata.row_group, range(self._metadata.num_row_groups)))

    @cached_property
    def _leaves(self) -> list[Any]:
        return list(map(self._metadata.schema.column, range(self._metadata.num_columns)))

    @cached_property
    def _columns_as_text(self) -> str:
        return str(self._metadata.schema).partition("\n")[2]  # The first line is an address.

    @cached_property
    def row_groups(self) -> list[range]:
        edges = accumulate((group.num_rows for group in self._groups), initial=0)
        return [range(start, end) for start, end in pairwise(edges)]

    @cached_property
    def arrow_schema(self) -> Any:
        return self._metadata.schema.to_arrow_schema()

    @cached_property
    def layout(self) -> Hashable:
        """Equal for files whose columns have the same names, order, types and writer."""
        arrow = (self._metadata.metadata or {}).get(b"ARROW:schema")
        return self._columns_as_text, arrow, self._metadata.created_by

    @property
    def suits_polars(self) -> bool:
        """Polars lacks some encodings, and trusts a total that some writers have got wrong."""
        leaves = self._leaves if "fixed_len_byte_array" in self._columns_as_text else []
        fixed = [i for i, c in enumerate(leaves) if c.physical_type == "FIXED_LEN_BYTE_ARRAY"]
        return self._metadata.num_rows == sum(map(len, self.row_groups)) and all(
            _RARE_ENCODINGS.isdisjoint(group.column(leaf).encodings)
            for group in self._groups
            for leaf in fixed
        )

    def is_uuid(self, column: str) -> bool:
        return bool(self._leaves[self._leaf(column)].logical_type.type == "UUID")

    def is_unmarked_utc(self, column: str) -> bool:
        """Spark and Hive store instants in the old INT96 type; Impala stores clock times."""
        is_old = self._leaves[self._leaf(column)].physical_type == "INT96"
        return is_old and not (self._metadata.created_by or "").startswith("impala")

    def sizes(self, column: str) -> list[int]:
        """Each row group's bytes, encoded but not compressed."""
        return [chunk.total_uncompressed_size for chunk in self._chunks(column)]

    def nested_sizes(self, column: str) -> list[int]:
        """Each row group's bytes of a list or a struct, whose elements may be many to a row."""
        leaves = [i for i, leaf in enumerate(self._leaves) if leaf.path.startswith(f"{column}.")]
        return [
            sum(
                max(chunk.total_uncompressed_size, chunk.num_values * _ELEMENT_BYTES)
                for chunk in map(group.column, leaves)
            )
            for group in self._groups
        ]

    def spans(self, column: str) -> list[tuple[float, float]]:
        """Each row group's first and last time, in whole seconds since 1970."""
        return [_seconds(chunk.statistics) for chunk in self._chunks(column)]

    def _chunks(self, column: str) -> list[Any]:
        leaf = self._leaf(column)
        return [group.column(leaf) for group in self._groups]

    def _leaf(self, column: str) -> int:
        return [(leaf.path, leaf.name) for leaf in self._leaves].index((column, column))


class UnreadFooter(Footer):
    """Stands in where PyArrow refuses a file that Polars reads: one with 128-bit integers."""

    def __init__(self, height: int) -> None:
        self.row_groups = [range(height)]
        self.layout = self

    def is_uuid(self, column: str) -> bool:
        return False

    def is_unmarked_utc(self, column: str) -> bool:
        return False

    def sizes(self, column: str) -> list[int]:
        return [0]

    nested_sizes = sizes

    def spans(self, column: str) -> list[tuple[float, float]]:
        return [_ALL_TIME]


def _seconds(statistics: Any) -> tuple[float, float]:
    """A chunk's least and greatest time. The file's unit may differ from the one Polars shows."""
    if statistics is not None and statistics.has_min_max:
        stored = json.loads(statistics.logical_type.to_json())
        if stored["Type"] == "Date":
            return statistics.min_raw * SECONDS_A_DAY, statistics.max_raw * SECONDS_A_DAY
        if ticks := _TICKS_A_SECOND.get(stored.get("timeUnit")):
            return statistics.min_raw // ticks, statistics.max_raw // ticks
    return _ALL_TIME
