"""Weak segments: the findings of a search, or else leads from the segments that were evaluated."""

from collections.abc import Iterator, Sequence
from statistics import NormalDist

import polars as pl

from evalframe._interface import flag
from evalframe._report.conclusions.conclusion import Conclusion
from evalframe._report.content import HAS_VALUE, IS_OVERALL, IS_POOLED, Content
from evalframe._report.findings import findings_of, what_was_tried
from evalframe._wording.findings import UNSEEN, finding_claim, finding_evidence, nothing_found
from evalframe._wording.markup import Html, code, html, join, name, series
from evalframe._wording.numbers import Row, apart, bracketed_interval, counted
from evalframe._wording.segments import places, terms

MOST_FINDINGS_TOLD = 3
MOST_CAUTIONS_TOLD = 5
SEARCH = code("evalframe slices")


def findings(content: Content) -> Iterator[Conclusion]:
    found = findings_of(content)
    scope = content.search.get("searched", {})
    if found.is_empty() and scope.get("segments"):
        yield Conclusion(
            "plain",
            nothing_found(scope["metric"], content.search["baseline"]),
            html("{} {}", what_was_tried(content), UNSEEN),
        )
    if _searched_other_rows(content):
        yield Conclusion(
            "caution",
            Html("The search for weak segments read other rows than the evaluation."),
            Html("The foot of the page names the inputs and filter of each."),
        )
    # Models tend to be weak in the same places, and each place is told once.
    # Every model's clearest comes before any model's second, or a poor one would fill the list.
    in_turn = found.sort(pl.col("rank").rank().over("model"), "rank")
    by_place = in_turn.partition_by("predicate", "target")
    for rows in by_place[:MOST_FINDINGS_TOLD]:
        yield _finding(*rows.to_dicts())
    if more := len(by_place[MOST_FINDINGS_TOLD:]):
        yield Conclusion(
            "caution", html("The search found {}.", counted(more, "more weak segment"))
        )
    cautions = scope.get("cautions", [])
    for caution in cautions[:MOST_CAUTIONS_TOLD]:
        yield Conclusion("caution", html("{}", caution["claim"]), caution["advice"])
    if more := len(cautions[MOST_CAUTIONS_TOLD:]):
        yield Conclusion("caution", html("The search gave {}.", counted(more, "more warning")))


def _searched_other_rows(content: Content) -> bool:
    """Two commands can share a folder without sharing an input."""
    where = pl.col("settings").str.json_path_match("$.where")
    return bool(content.search) and content.runs.select("inputs", where).n_unique() > 1


def _finding(row: Row, *others: Row) -> Conclusion:
    evidence = join([finding_evidence(row, row["measure"]), _likewise(others, "rest_value")])
    return Conclusion("bad", finding_claim(row), evidence)


def _likewise(rows: Sequence[Row], other: str) -> Html:
    """With each model's own values, since a slight weakness must not pass for a grave one."""
    models = [
        html("{} ({} against {})", name(row["model"]), *apart(row["value"], row[other]))
        for row in rows
    ]
    return html(" Also weak there: {}.", series(models)) if models else Html()


def suspect_segments(content: Content) -> Iterator[Conclusion]:
    """Sorting by value finds small, noisy segments, so intervals are widened for their number."""
    if not content.measures or not content.standing["better"][0]:
        return
    measure = content.measures[0]
    rows = content.rows("metrics", ~IS_OVERALL, IS_POOLED, HAS_VALUE, pl.col("measure") == measure)
    whole = content.standing.select("model", whole="value")
    rows = rows.drop_nulls(["ci_low", "ci_high"]).join(whole, on="model", maintain_order="left")
    if rows.is_empty():
        return
    tail, quantile = (1 - content.confidence) / 2, NormalDist().inv_cdf
    widening = quantile(tail / rows.height) / quantile(tail)
    suspects = rows.with_columns(gap=_gap_in_intervals(rows["better"][0]))
    suspects = suspects.filter(pl.col("gap") > widening).sort("gap", descending=True)
    if content.search:
        suspects = _beyond_the_search(content, suspects)
        if suspects.is_empty():
            return
    if suspects.is_empty():
        yield Conclusion(
            "plain",
            html("No segment stands out from the noise on {}{}.", measure, content.when),
            html("{} searches other columns too, with a stronger test.", SEARCH),
        )
        return
    worst = suspects.row(0, named=True)
    value, overall = apart(worst["value"], worst["whole"])
    same = pl.col("segment_by") == worst["segment_by"], pl.col("segment") == worst["segment"]
    others = suspects.unique(["segment_by", "segment"], keep="first", maintain_order=True)[1:]
    yield Conclusion(
        "caution",
        html("{} looks weak {}{}.", name(worst["model"]), places([worst]), content.when),
        html(
            "Its {} is {}{} in those {}, against {} overall.{}{} {} tests such leads.",
            *(measure, value, bracketed_interval(worst), counted(worst["n"], "row"), overall),
            _likewise(suspects.filter(same)[1:].to_dicts(), "whole"),
            html(" There are also signs {}.", places(others.to_dicts())) if others.height else "",
            code(f"evalframe slices {flag('metrics')} {worst['label']}")
            if content.search
            else SEARCH,
        ),
    )


def _beyond_the_search(content: Content, suspects: pl.DataFrame) -> pl.DataFrame:
    """A search by another metric, of other columns or against a baseline settles no lead."""
    scope = content.search["searched"]
    if content.search["baseline"]:
        return suspects
    found = [set(terms(row)) for row in findings_of(content).iter_rows(named=True)]

    def is_open(row: Row) -> bool:
        own = set(terms(row))
        was_tried = (
            row["label"] == scope["metric"]
            and len(own) <= content.search["depth"]
            and all(column in scope["columns"] for column, _ in own)
        )
        return not was_tried and not any(own <= other or other <= own for other in found)

    return suspects.filter(pl.Series(map(is_open, suspects.to_dicts()), dtype=pl.Boolean))


def _gap_in_intervals(better: str) -> pl.Expr:
    """How much worse than overall a value is, in units of its interval's reach towards better."""
    value, whole = pl.col("value"), pl.col("whole")
    up, down = pl.col("ci_high") - value, value - pl.col("ci_low")
    if better == "zero":
        gap = (value.abs() - whole.abs()) / pl.when(value < 0).then(up).otherwise(down)
    else:
        gap = (whole - value) / up if better == "higher" else (value - whole) / down
    return gap.fill_nan(None)
