"""The `slices` table, as the conclusions and the charts both need it."""

import polars as pl

from evalframe._report.subject import Subject


def findings_of(subject: Subject) -> pl.DataFrame:
    return subject.table("slices").sort("rank").collect()


def was_searched(subject: Subject) -> bool:
    return "slices" in subject.runs["command"]
