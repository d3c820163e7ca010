"""The `gaps` table, as the conclusions and the charts both need it."""

import polars as pl

from evalframe._report.content import HAS_VALUE, IS_OVERALL, IS_POOLED, Content
from evalframe._report.contrasts import holds_among
from evalframe._tables import SEGMENT_VALUES
from evalframe._wording.names import span_name
from evalframe._wording.numbers import Row

IS_CLEAR = pl.col("verdict") != "unclear"
IS_PSI = pl.col("metric") == "psi"
IS_AGAINST_PAST = pl.col("against") == "past"
# What is worse matters most, then what has merely moved, and then what is better.
_GRAVITY = pl.col("verdict").replace_strict({"worse": 0, "better": 2}, default=1)


def reference_gaps(content: Content) -> pl.DataFrame:
    """Segments and models against their references, in the period in focus."""
    return in_order(content, content.rows("gaps", IS_POOLED, ~IS_AGAINST_PAST))


def past_gaps(content: Content) -> pl.DataFrame:
    """Each period's and window's overall gap to its past."""
    rows = content.table("gaps").filter(
        IS_AGAINST_PAST, IS_POOLED, IS_OVERALL, pl.col("grain").is_in(content.grains)
    )
    return in_order(content, rows.collect().sort("period"))


def newest_gaps(content: Content) -> pl.DataFrame:
    """The gaps to the past, in segments too, of the newest period that each metric can speak of.

    That is the period in focus, or a later one for a metric that needs no truth.
    """
    judged = past_gaps(content).filter(pl.col("verdict").is_not_null())
    if content.period:
        judged = judged.filter(~content.needs_truth | (pl.col("period") <= content.period))
    newest = judged.group_by("metric_name").agg(pl.max("period")).lazy()
    rows = content.table("gaps").filter(
        IS_AGAINST_PAST, IS_POOLED, pl.col("grain").is_in(content.grains)
    )
    return in_order(content, rows.join(newest, on=["metric_name", "period"], how="semi").collect())


def in_order(content: Content, gaps: pl.DataFrame) -> pl.DataFrame:
    """With each metric's `better`, and the metrics in the order of the page."""
    directions = pl.concat([content.overall, content.history]).select("metric_name", "better")
    rows = gaps.join(directions.unique("metric_name"), on="metric_name", how="left")
    rows = content.by_interest(rows.sort("period", "grain", "segment_by", *SEGMENT_VALUES))
    return rows.sort(~HAS_VALUE.any().over("metric_name"), "target", maintain_order=True)


def clear_first(content: Content, gaps: pl.DataFrame) -> pl.DataFrame:
    """The clear gaps, the gravest first. Any metric but the main one must stand out among all."""
    is_main = pl.col("metric_name").is_in(content.metric_names[:1])
    windows = gaps["grain"].n_unique()
    holds = (
        pl.when(is_main)
        .then(holds_among(windows, content.confidence))
        .otherwise(holds_among(windows * gaps["metric_name"].n_unique(), content.confidence))
    )
    return gaps.filter(IS_CLEAR, holds).sort(_GRAVITY, ~is_main, "p_adjusted", maintain_order=True)


def reference_name(gap: Row) -> str:
    """`the 28 days before`, or the reference segment or model."""
    is_past = gap["against"] == "past"
    return f"the {span_name(gap['reference'])} before" if is_past else str(gap["reference"])
