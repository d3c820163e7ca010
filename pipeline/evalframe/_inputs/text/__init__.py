"""Reads text: the layout of a CSV file, and the spelling of its values.

All the guessing is in this package, and other code uses only the names below. `DelimitedFile`
gives a file's cells as strings. `observe` collects `Facts` about a column, a batch at a time,
and `observe_each` for several small files at once. `Evidence` turns those into a `Spelling`: the
column's type, and the function that parses it.
"""

from evalframe._inputs.text.delimited import DelimitedFile
from evalframe._inputs.text.facts import Facts, Parser, are_versions, merged, overflows
from evalframe._inputs.text.grid import Grid
from evalframe._inputs.text.header import checked_delimiter
from evalframe._inputs.text.lossless import parse_losslessly
from evalframe._inputs.text.numbers import MISSING, present
from evalframe._inputs.text.observer import observe, observe_each
from evalframe._inputs.text.spelling import Evidence, Spelling, warn_of_stray_word

__all__ = [
    "MISSING",
    "DelimitedFile",
    "Evidence",
    "Facts",
    "Grid",
    "Parser",
    "Spelling",
    "are_versions",
    "checked_delimiter",
    "merged",
    "observe",
    "observe_each",
    "overflows",
    "parse_losslessly",
    "present",
    "warn_of_stray_word",
]
