"""One number, or a pivot, from the long `metrics` table."""

from collections.abc import Mapping
from datetime import date, datetime
from typing import Any

import polars as pl

from evalframe._errors import InputError, listing, suggestion
from evalframe._metrics.selection import label_column
from evalframe._source import as_text
from evalframe._tables import GROUP_COLUMNS, OVERALL, PERIOD_UNITS, SEGMENT_VALUES
from evalframe._wording.names import period_name, plain_label


def one_value(
    metrics: pl.DataFrame, metric: str, chosen: Mapping[str, Any], segment: Mapping[str, Any]
) -> float | None:
    """`chosen` has the model, target, fold, grain and period, each None if it was left out."""
    rows = _of_metric(metrics, metric)
    # A segment's column may itself be called `period` or `target`.
    columns = {column for by in rows["segment_by"].unique() for column in by.split(",")} - {"model"}
    given = {name: value for name, value in chosen.items() if value is not None}
    rows = _of_segment(rows, {**segment, **{k: v for k, v in given.items() if k in columns}})
    given = {name: value for name, value in given.items() if name not in columns}

    if "period" in given:
        given["period"] = _period(rows, given["period"])
    for name, value in given.items():
        rows = _matching(rows, name, name, value)
    defaults = {
        "target": pl.col("target").is_null(),
        "fold": pl.col("fold").is_null(),
        "period": pl.col("period").is_null(),
        "grain": pl.col("grain").is_in(["all", *PERIOD_UNITS]),
    }
    for name, is_default in defaults.items():
        if name not in given and (usual := rows.filter(is_default)).height:
            rows = usual
    for name in chosen:
        if len(values := rows[name].cast(pl.String).unique(maintain_order=True)) > 1:
            raise InputError(
                f"{metric} has a value for each {name}: {listing(values)}. "
                f"Pick one, as in {name}={values[0]!r}."
            )
    found: float | None = rows["value"].item()
    return found


def _of_metric(metrics: pl.DataFrame, metric: str) -> pl.DataFrame:
    """A parameter may be left out where the metric was computed with only one."""
    if metrics.is_empty():
        raise InputError("This result has no metrics table. Its numbers are in its other tables.")
    if not isinstance(metric, str):
        raise InputError('Name one metric, as in value("roc_auc").')
    name, has_parameter, number = metric.partition("@")
    rows = metrics.filter(metric=name).with_columns(label=label_column())
    parameter = pl.lit(number).cast(pl.Float64, strict=False)
    exact = rows.filter(
        pl.col("parameter") == parameter if has_parameter else pl.col("label") == name
    )
    rows = exact if exact.height or has_parameter else rows
    if rows.is_empty():
        known = metrics.select(label_column().unique(maintain_order=True)).to_series()
        raise InputError(
            f"{metric!r} was not computed: this result has {listing(known, most=20)}. "
            "Ask for it with metrics=."
        )
    if len(labels := rows["label"].unique(maintain_order=True)) > 1:
        raise InputError(f"{metric!r} could be {listing(labels)}. Name one.")
    return rows


def _of_segment(rows: pl.DataFrame, segment: Mapping[str, Any]) -> pl.DataFrame:
    groupings = rows["segment_by"].unique(maintain_order=True).to_list()
    if not segment:
        return rows.filter(segment_by=OVERALL)
    for grouping in groupings:
        columns = [grouping] if grouping in segment else grouping.split(",")
        if set(columns) == set(segment):
            rows = rows.filter(segment_by=grouping)
            for column, holder in zip(columns, SEGMENT_VALUES, strict=False):
                rows = _matching(rows, holder, column, segment[column])
            return rows
    wanted = ",".join(segment)
    others = [grouping for grouping in groupings if grouping != OVERALL]
    known = f" It has those by {listing(others)}." if others else ""
    raise InputError(f"This result has no segments by {wanted!r}.{known} Add by={wanted!r}.")


def _matching(rows: pl.DataFrame, holder: str, keyword: str, value: Any) -> pl.DataFrame:
    """The tables hold every key as text, so 3, 3.0 and True are found by their spelling there."""
    held = rows[holder].cast(pl.String)
    known = held.unique(maintain_order=True).to_list()
    text = None if value is None else _spelt(keyword, value)
    if text is not None and text not in known:
        alike = [one for one in known if one and plain_label(one) == plain_label(text)]
        text = alike[0] if len(alike) == 1 and not isinstance(value, str) else text
    if text not in known:
        choices = [one for one in known if one is not None]
        fix = suggestion(str(text), choices) if choices else f"Leave out {keyword}=."
        raise InputError(f"There is no value for {keyword}={text!r}. {fix}")
    return rows.filter(held.eq_missing(text))


def _spelt(keyword: str, value: Any) -> str | None:
    if hasattr(value, "__len__") and not isinstance(value, str):
        raise InputError(
            f"{keyword}= takes one value. For several, use wide() or the metrics table."
        )
    text: str | None = as_text(pl.Series([value]))[0]
    return text


def _period(rows: pl.DataFrame, given: Any) -> Any:
    """A month may be named as the summary names it, `2025-03`."""
    if isinstance(given, datetime):
        return given.date()
    months: list[date] = rows.filter(grain="month")["period"].unique().to_list()
    return next((month for month in months if period_name("month", month) == given), given)


def pivoted(metrics: pl.DataFrame) -> pl.DataFrame:
    keys = [*GROUP_COLUMNS, "target"]
    rows = metrics.select(*keys, "value", label=label_column())
    if rows.is_empty():
        return rows.select(keys)
    return rows.pivot("label", index=keys, values="value", sort_columns=True)
