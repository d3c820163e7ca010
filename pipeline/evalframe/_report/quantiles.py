"""What a quantile forecast's intervals promised, beside what they covered."""

import polars as pl

from evalframe._report.content import HAS_VALUE, Content


def coverages(content: Content) -> pl.DataFrame:
    """The overall rows of `interval_coverage`, with the `promised` share and the mean `width`."""
    rows = content.overall.filter(HAS_VALUE, pl.col("parameter").is_not_null())
    widths = rows.filter(metric="interval_width").select("model", "parameter", width="value")
    return (
        rows.filter(metric="interval_coverage")
        .join(widths, on=["model", "parameter"], how="left")
        .with_columns(promised="parameter")
        .sort("model", "promised")
    )
