"""Weak segments: the findings of a search, or else leads from the segments that were evaluated."""

from collections.abc import Iterator
from statistics import NormalDist

import polars as pl

from evalframe._report.conclusions.conclusion import Conclusion
from evalframe._report.findings import findings_of, was_searched
from evalframe._report.markup import Html, html
from evalframe._report.subject import HAS_VALUE, IS_OVERALL, IS_POOLED, Subject
from evalframe._report.wording import (
    Row,
    apart,
    bracketed_interval,
    code,
    counted,
    description,
    name,
    p_value,
    places,
    series,
)

MOST_FINDINGS_TOLD = 3
SEARCH = code("evalframe slices")


def findings(subject: Subject) -> Iterator[Conclusion]:
    found = findings_of(subject)
    if found.is_empty() and was_searched(subject):
        yield Conclusion(
            "good",
            Html("The search found no segment that is clearly worse than the rest."),
            Html("A small or slight weakness can still go unseen."),
        )
    if _searched_other_rows(subject):
        yield Conclusion(
            "caution",
            Html("The search for weak segments read other rows than the evaluation."),
            Html("The foot of the page names the inputs and filter of each."),
        )
    # Models tend to be weak in the same places, and each place is told once.
    by_place = found.partition_by("predicate", "target")
    for rows in by_place[:MOST_FINDINGS_TOLD]:
        yield _finding(rows.row(0, named=True), rows["model"][1:].to_list())
    if more := len(by_place[MOST_FINDINGS_TOLD:]):
        yield Conclusion(
            "caution", html("The search found {}.", counted(more, "more weak segment"))
        )


def _searched_other_rows(subject: Subject) -> bool:
    """Two commands can share a folder without sharing an input."""
    where = pl.col("settings").str.json_path_match("$.where")
    return was_searched(subject) and subject.runs.select("inputs", where).n_unique() > 1


def _finding(row: Row, other_models: list[str]) -> Conclusion:
    model, where = name(row["model"]), name(description(row))
    if row["baseline"] is None:
        claim, rest = html("{} does worse where {}.", model, where), "in the rest"
    else:
        claim = html("{} does worse than {} where {}.", model, name(row["baseline"]), where)
        rest = "for the baseline"
    value, rest_value = apart(row["value"], row["rest_value"])
    evidence = html(
        "Its {} is {} in those {}, against {} {} (adjusted {}).{}",
        *(row["measure"], value, counted(row["n"], "row"), rest_value, rest),
        p_value(row["p_adjusted"]),
        html(" The same holds for {}.", series([name(other) for other in other_models]))
        if other_models
        else "",
    )
    return Conclusion("bad", claim, evidence)


def suspect_segments(subject: Subject) -> Iterator[Conclusion]:
    """Sorting by value finds small, noisy segments, so intervals are widened for their number."""
    if was_searched(subject) or not subject.measures or not subject.standing["better"][0]:
        return
    measure = subject.measures[0]
    rows = subject.rows("metrics", ~IS_OVERALL, IS_POOLED, HAS_VALUE, pl.col("measure") == measure)
    whole = subject.standing.select("model", whole="value")
    rows = rows.drop_nulls(["ci_low", "ci_high"]).join(whole, on="model", maintain_order="left")
    if rows.is_empty():
        return
    tail, quantile = (1 - subject.confidence) / 2, NormalDist().inv_cdf
    widening = quantile(tail / rows.height) / quantile(tail)
    suspects = rows.with_columns(gap=_gap_in_intervals(rows["better"][0]))
    suspects = suspects.filter(pl.col("gap") > widening).sort("gap", descending=True)
    if suspects.is_empty():
        yield Conclusion(
            "plain",
            html("No segment stands out from the noise on {}{}.", measure, subject.when),
            html("{} searches other columns too, with a stronger test.", SEARCH),
        )
        return
    worst = suspects.row(0, named=True)
    value, overall = apart(worst["value"], worst["whole"])
    same = pl.col("segment_by") == worst["segment_by"], pl.col("segment") == worst["segment"]
    models = [name(model) for model in suspects.filter(same)["model"][1:]]
    others = suspects.unique(["segment_by", "segment"], keep="first", maintain_order=True)[1:]
    yield Conclusion(
        "caution",
        html("{} looks weak {}{}.", name(worst["model"]), places([worst]), subject.when),
        html(
            "Its {} is {}{} in those {}, against {} overall.{}{} {} tests such leads.",
            *(measure, value, bracketed_interval(worst), counted(worst["n"], "row"), overall),
            html(" The same holds for {}.", series(models)) if models else "",
            html(" There are also signs {}.", places(others.to_dicts())) if others.height else "",
            SEARCH,
        ),
    )


def _gap_in_intervals(better: str) -> pl.Expr:
    """How much worse than overall a value is, in units of its interval's reach towards better."""
    value, whole = pl.col("value"), pl.col("whole")
    up, down = pl.col("ci_high") - value, value - pl.col("ci_low")
    if better == "zero":
        gap = (value.abs() - whole.abs()) / pl.when(value < 0).then(up).otherwise(down)
    else:
        gap = (whole - value) / up if better == "higher" else (value - whole) / down
    return gap.fill_nan(None)
