"""Weak segments: the findings of a search, or else leads from the segments that were evaluated."""

from collections.abc import Iterator, Sequence

import polars as pl

from evalframe._inference.multiplicity import Family
from evalframe._interface import command
from evalframe._report.conclusions.conclusion import Conclusion
from evalframe._report.content import HAS_VALUE, IS_OVERALL, IS_POOLED, Content, weakest_first
from evalframe._report.contrasts import against_values
from evalframe._report.findings import findings_of, what_was_tried
from evalframe._wording.findings import UNSEEN, finding_claim, finding_evidence, nothing_found
from evalframe._wording.markup import Html, code, html, join, name, series
from evalframe._wording.names import in_plain_words
from evalframe._wording.numbers import Row, apart, bracketed_interval, counted
from evalframe._wording.segments import places, terms

MOST_FINDINGS_TOLD = 3
MOST_CAUTIONS_TOLD = 5
# A model can rank equally well in two segments, and still err far more often in one at its cut-off.
_ERROR_RATES = ("fpr", "fnr", "recall")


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
        yield _finding(content, *rows.to_dicts())
    if more := len(by_place[MOST_FINDINGS_TOLD:]):
        yield Conclusion(
            "caution", html("The search found {}.", counted(more, "more weak segment"))
        )
    cautions = scope.get("cautions", [])
    for caution in cautions[:MOST_CAUTIONS_TOLD]:
        yield Conclusion(
            "caution", html("{}", caution["claim"]), advice=html("{}", caution["advice"])
        )
    if more := len(cautions[MOST_CAUTIONS_TOLD:]):
        yield Conclusion("caution", html("The search gave {}.", counted(more, "more warning")))


def _searched_other_rows(content: Content) -> bool:
    """Two commands can share a folder without sharing an input."""
    where = pl.col("settings").str.json_path_match("$.where")
    return bool(content.search) and content.runs.select("inputs", where).n_unique() > 1


def _finding(content: Content, row: Row, *others: Row) -> Conclusion:
    evidence = join(
        [
            finding_evidence(row, row["metric_name"], content.task.unit_nouns),
            _likewise(others, "rest_value"),
        ]
    )
    return Conclusion("bad", finding_claim(row), evidence)


def _likewise(rows: Sequence[Row], other: str) -> Html:
    """With each model's own values, since a slight weakness must not pass for a grave one."""
    models = [
        html("{} ({} against {})", name(row["model"]), *apart(row["value"], row[other]))
        for row in rows
    ]
    return html(" Also weak there: {}.", series(models)) if models else Html()


def suspect_segments(content: Content) -> Iterator[Conclusion]:
    """The evaluated segments that are worse than overall, allowing for how many there are.

    The main metric comes first. Then come the others that were asked for, or else the error rates.
    """
    if not content.metric_names or not content.standing["better"][0]:
        return
    main = content.metric_names[0]
    is_telling = pl.col("metric").is_in(content.asked or _ERROR_RATES)
    wholes = content.summary.filter(
        HAS_VALUE, pl.col("better").is_not_null(), is_telling | (pl.col("metric_name") == main)
    ).select("model", "metric_name", whole="value")
    is_wanted = pl.col("metric_name").is_in(wholes["metric_name"].to_list())
    rows = content.rows("metrics", ~IS_OVERALL, IS_POOLED, HAS_VALUE, is_wanted)
    # A grouping that has a reference is told by its gaps.
    compared = content.rows("gaps", pl.col("against") == "segment")
    rows = rows.drop_nulls(["ci_low", "ci_high"]).join(compared, on="segment_by", how="anti")
    rows = rows.join(wholes, on=["model", "metric_name"]).sort("model", "segment_by", "segment")
    on_main = rows.filter(metric_name=main)
    suspects = weakest_first(_clearly_weak(content, on_main))
    others = _clearly_weak(content, rows.filter(pl.col("metric_name") != main))
    others = others.join(suspects, on=["segment_by", "segment"], how="anti")
    others = others.sort(-pl.col("statistic"), "metric_name", "model", "segment")
    if suspects.height:
        yield _suspect(content, suspects)
    if others.height:
        yield _suspect(content, others.filter(metric_name=others["metric_name"][0]))
    if on_main.height and not (suspects.height or others.height or content.search):
        groupings = series([name(one) for one in on_main["segment_by"].unique().sort()])
        among = html(" of {}", groupings) if compared.height else ""
        yield Conclusion(
            "plain",
            html("No segment{} stands out from the noise on {}{}.", among, main, content.when),
            advice=html(
                "{} searches other columns too, with a stronger test.", code(command("slices"))
            ),
        )


def _suspect(content: Content, suspects: pl.DataFrame) -> Conclusion:
    # Of the models that are weak in the weakest segment, the clearest case is told first.
    there = suspects.partition_by("segment_by", "segment")[0].sort("statistic", descending=True)
    worst = there.row(0, named=True)
    value, overall = apart(worst["value"], worst["whole"])
    others = suspects.unique(["segment_by", "segment"], keep="first", maintain_order=True)[1:]
    return Conclusion(
        "caution",
        html("{} looks weak {}{}.", name(worst["model"]), places([worst]), content.when),
        html(
            "Its {} is {}{} in those {}, against {} overall.{}{}",
            *(in_plain_words(worst["metric_name"]), value, bracketed_interval(worst)),
            *(content.units(worst["n"]), overall),
            _likewise(there[1:].to_dicts(), "whole"),
            html(" There are also signs {}.", places(others.to_dicts())) if others.height else "",
        ),
        html("{} tests such leads.", code(command("slices", metrics=worst["label"]))),
    )


def _beyond_the_search(content: Content, suspects: pl.DataFrame) -> pl.DataFrame:
    """The suspects that the search neither tried with the same metric nor already found."""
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


def _clearly_weak(content: Content, rows: pl.DataFrame) -> pl.DataFrame:
    """The rows that are worse than their model's overall value, each with its `statistic`."""
    if rows.is_empty():
        return rows.with_columns(statistic=pl.lit(None, pl.Float64))
    family = Family(content.confidence, rows.height)
    contrast = against_values(rows, rows["whole"].to_numpy(), family)
    statistic = contrast.statistic()
    weak = rows.with_columns(statistic=statistic).filter(contrast.p_worse(statistic) < family.level)
    return _beyond_the_search(content, weak) if content.search else weak
