"""The rows of largest loss, as the terminal and the chart both show them."""

import polars as pl

from evalframe._report.content import IS_OVERALL, IS_POOLED, Content


def worst_rows(content: Content, models: list[str]) -> pl.DataFrame:
    rows = content.rows("worst", IS_OVERALL, IS_POOLED, pl.col("model").is_in(models)).sort("rank")
    if content.task.predicts_numbers:
        return rows.with_columns(_as_numbers(rows[name]) for name in ("truth", "prediction"))
    return rows


def facts_of(content: Content, rows: pl.DataFrame) -> dict[str, str]:
    """The columns that have something to show, each with its heading."""
    facts = {"truth": "truth", "prediction": "prediction", "score": content.task.score_name}
    # With no truth, the loss only restates the score.
    if rows["truth"].count():
        facts["loss"] = "loss"
    return {name: heading for name, heading in facts.items() if rows[name].count()}


def _as_numbers(texts: pl.Series) -> pl.Series:
    """So that they are rounded and sorted as numbers. A list of several outputs stays text."""
    numbers = texts.cast(pl.Float64, strict=False)
    return numbers if numbers.count() == texts.count() else texts
