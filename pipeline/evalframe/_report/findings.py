"""The `slices` table, as the conclusions and the charts both need it."""

import polars as pl

from evalframe._report.subject import Subject
from evalframe._report.wording import Row
from evalframe._tables import NULL_LABEL, SEGMENT_VALUES


def findings_of(subject: Subject) -> pl.DataFrame:
    return subject.table("slices").sort("rank").collect()


def was_searched(subject: Subject) -> bool:
    return "slices" in subject.runs["command"]


def description(row: Row, separator: str) -> str:
    """`region is EU and age is [18, 30)`."""
    columns = row["segment_by"].split(",")
    if len(columns) > len(SEGMENT_VALUES):
        return f"{row['segment_by']} is {row['segment']}"
    values = (NULL_LABEL if row[name] is None else row[name] for name in SEGMENT_VALUES)
    return separator.join(map("{} is {}".format, columns, values))
