"""Clear differences from the baseline, overall and by segment."""

from collections.abc import Iterator

import polars as pl

from evalframe._report.conclusions.conclusion import Conclusion
from evalframe._report.content import IS_OVERALL, IS_POOLED, Content
from evalframe._report.contrasts import holds_among
from evalframe._wording.markup import Html, html, name, series
from evalframe._wording.names import in_plain_words
from evalframe._wording.numbers import Row, apart, counted, number
from evalframe._wording.segments import places

MOST_WORSE_MODELS = 3


def against_baseline(content: Content) -> Iterator[Conclusion]:
    """Clear differences on the main metric, except that of the top two, which `leader` gives."""
    if not content.metric_names:
        return
    metric_name = content.metric_names[0]
    tests = content.rows("comparisons", IS_POOLED, pl.col("metric_name") == metric_name)
    top_pair = content.standing["model"].head(2).to_list()
    untold = ~(pl.col("model").is_in(top_pair) & pl.col("baseline").is_in(top_pair))
    overall = tests.filter(IS_OVERALL, untold)
    for verdict in ("better", "worse"):
        if rows := overall.filter(verdict=verdict).to_dicts():
            claim = html(
                "{} {} clearly {} than the baseline, {}, on {}.",
                series([name(row["model"]) for row in rows]),
                *(
                    "is" if len(rows) == 1 else "are",
                    verdict,
                    name(rows[0]["baseline"]),
                    metric_name,
                ),
            )
            yield Conclusion("plain", claim, _values(content, rows))
    # Segments are listed only for models that are not already worse overall.
    losers = tests.filter(IS_OVERALL, verdict="worse")["model"].to_list()
    local = tests.filter(~IS_OVERALL, ~pl.col("model").is_in(losers), verdict="worse")
    by_model = local.sort("p_adjusted").partition_by("model")
    for segments in by_model[:MOST_WORSE_MODELS]:
        worst = segments.row(0, named=True)
        claim = html(
            "{} is clearly worse than {} {}.",
            *(name(worst["model"]), name(worst["baseline"])),
            places([worst]),
        )
        pair = apart(worst["value"], worst["baseline_value"])
        also = html(" It is also worse {}.", places(segments[1:].to_dicts()))
        evidence = html(
            "Its {} there is {}, against {}.{}",
            metric_name,
            *pair,
            also if segments.height > 1 else "",
        )
        yield Conclusion("bad", claim, evidence)
    if rest := [name(segments["model"][0]) for segments in by_model[MOST_WORSE_MODELS:]]:
        yield Conclusion(
            "bad", html("Also worse than the baseline in some segment: {}.", series(rest))
        )


def _values(content: Content, tests: list[Row]) -> Html:
    """The baseline has a value of its own for each model that shares other rows with it."""
    values, others = ([number(row[side]) for row in tests] for side in ("value", "baseline_value"))
    whole = content.standing.filter(model=tests[0]["baseline"])["n"].to_list()
    if all([row["n"]] == whole for row in tests):
        return html("That is {}, against {}.", series(values), others[0])
    return html(
        "On the {} shared with it, that is {}.",
        content.task.unit_nouns[1],
        series([f"{value} against {other}" for value, other in zip(values, others, strict=True)]),
    )


def leaders_losses(content: Content) -> Iterator[Conclusion]:
    """Where the best model is clearly worse than the baseline on a metric other than the main."""
    if len(content.metric_names) < 2:
        return
    is_other = pl.col("metric_name").is_in(content.metric_names[1:])
    tests = content.rows("comparisons", IS_POOLED, is_other, pl.col("model") == content.models[0])
    tried = tests.filter(pl.col("verdict").is_not_null())["metric_name"].n_unique()
    worse = tests.filter(verdict="worse").sort("p_adjusted", maintain_order=True)
    worse = worse.with_columns(is_sure=holds_among(tried, content.confidence))
    overall = worse.filter(IS_OVERALL)
    # A loss over all the rows is no news in a segment.
    local = worse.filter(~IS_OVERALL).join(
        overall, on="metric_name", how="anti", maintain_order="left"
    )
    for rows in (overall, local):
        if rows.height:
            yield _loss(rows, tried)


def _loss(rows: pl.DataFrame, tried: int) -> Conclusion:
    worst: Row = rows.row(0, named=True)
    where = Html() if rows.filter(IS_OVERALL).height else html(" {}", places([worst]))
    claim = html(
        "{} is {} worse than {} on {}{}.",
        *(name(worst["model"]), "clearly" if worst["is_sure"] else "probably"),
        *(name(worst["baseline"]), in_plain_words(worst["metric_name"]), where),
    )
    there, *elsewhere = rows.partition_by("segment_by", "segment")
    metrics = there["metric_name"][1:].to_list()
    evidence = html(
        "It has {}, against {}.{}{}{}",
        *apart(worst["value"], worst["baseline_value"]),
        html(" It is also worse{} on {}.", " there" * bool(where), series(metrics))
        if metrics
        else "",
        html(" It loses on some metric {}.", places([one.row(0, named=True) for one in elsewhere]))
        if elsewhere
        else "",
        f" With {counted(tried, 'other metric')} tested, one such result may be chance."
        * (not worst["is_sure"]),
    )
    return Conclusion("bad" if worst["is_sure"] else "caution", claim, evidence)
