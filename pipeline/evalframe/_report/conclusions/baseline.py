"""Clear differences from the baseline, overall and by segment."""

from collections.abc import Iterator

import polars as pl

from evalframe._report.conclusions.conclusion import Conclusion
from evalframe._report.content import IS_OVERALL, IS_POOLED, Content
from evalframe._wording.markup import html, name, series
from evalframe._wording.numbers import apart, number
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
            values = series([number(row["value"]) for row in rows])
            evidence = html("That is {}, against {}.", values, number(rows[0]["baseline_value"]))
            yield Conclusion("plain", claim, evidence)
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
