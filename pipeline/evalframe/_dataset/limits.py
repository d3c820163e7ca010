"""Sizes past which a request is far more likely a mistake than a need."""

from evalframe._errors import InputError
from evalframe._interface import option

MOST_CROSSED = 4
MOST_GROUPS = 2_000_000
MOST_CLASSES = 25_000
MOST_BANDS = 1_000
MOST_OUTPUT_ROWS = 50_000_000
MOST_WEIGHT = 1e50
"""Formulas multiply up to four sums of weights, which must not overflow."""
LOOKS_LIKE_AN_ID = 100_000
"""A column with more values than this is taken for an id, unless most of its values repeat."""
_BYTES_AN_OUTPUT_ROW = 250


def too_many_values(option_name: str, column: str, count: int) -> InputError:
    return InputError(
        f"{option(option_name, column)}: {count:,} or more distinct values are too many. Is it an "
        "id or a continuous number? Use a coarser column, or cut numbers into bands: "
        f"{option('bin', column + '=q10')}."
    )


def rows_that_fit(result_bytes: int) -> int:
    return min(MOST_OUTPUT_ROWS, result_bytes // _BYTES_AN_OUTPUT_ROW)


def check_output(table: str, rows: int, result_bytes: int, remedy: str) -> None:
    if rows > MOST_OUTPUT_ROWS:
        raise InputError(
            f"The {table} table would have {rows:,} rows; the limit is {MOST_OUTPUT_ROWS:,}. "
            f"{remedy}."
        )
    if rows > rows_that_fit(result_bytes):
        raise InputError(
            f"The {table} table would have {rows:,} rows, which do not fit in memory. {remedy}, or "
            f"raise {option('memory_limit')}."
        )
