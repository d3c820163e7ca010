"""Predictions that are too high or too low on the whole, which a ranking metric cannot show."""

from collections.abc import Iterator

import polars as pl

from evalframe._inference.distributions import normal_quantile
from evalframe._inference.multiplicity import Family
from evalframe._metrics.catalogue import CATALOGUE
from evalframe._report.conclusions.conclusion import Conclusion
from evalframe._report.content import HAS_VALUE, IS_OVERALL, IS_POOLED, Content
from evalframe._report.contrasts import against_values
from evalframe._report.quantiles import coverages
from evalframe._wording.markup import Html, html, name, series
from evalframe._wording.numbers import Row, bracketed_interval, number, percent

# With many rows nearly any model is measurably off, so an offset must also be large enough to
# matter: this share of the scores' mean, of the mean absolute error, or of the misses promised.
SMALLEST_OFFSET = 0.1
_KEY = ["model", "target"]


def miscalibrated(content: Content) -> Iterator[Conclusion]:
    """Scores whose mean is clearly not the share of positives."""
    if (content.task.name, "log_loss") not in CATALOGUE:
        return  # Its predictions are not probabilities.
    expected = pl.col("expected")
    offset = (pl.col("value") - expected).abs() / pl.min_horizontal(expected, 1 - expected)
    # Rows of only one class are seldom a fair sample: the others' labels may still be to come.
    has_both_classes = pl.col("value").is_between(0, 1, closed="none")
    rows = _observed_shares(content).filter(has_both_classes).with_columns(size=offset)
    for side, others in _clearly_off(content, rows, expected):
        too = "high" if side["value"] < side["expected"] else "low"
        ratio = side["value"] and side["expected"] / side["value"]
        evidence = html(
            "They average {}, but {} of the {} are positive.{}{}",
            *(percent(side["expected"]), percent(side["value"]), content.task.unit_nouns[1]),
            f" Read as probabilities, they promise {number(ratio, 2)} times the positives."
            * (ratio >= 1.5),
            others,
        )
        claim = html("The scores of {} are clearly too {}{}.", _whose(side), too, content.when)
        yield Conclusion("caution", claim, evidence)


def biased(content: Content) -> Iterator[Conclusion]:
    """Predictions whose mean error is clearly not 0."""
    rows = content.overall.filter(HAS_VALUE, metric="bias")
    if rows["target"].count():
        rows = rows.drop_nulls("target")
    errors = content.overall.filter(metric="mae").select(*_KEY, mae="value")
    rows = rows.join(errors, on=_KEY, how="left", nulls_equal=True)
    rows = rows.with_columns(size=(pl.col("value").abs() / pl.col("mae")).fill_null(1))
    for side, others in _clearly_off(content, rows, pl.lit(0.0)):
        too = "much" if side["value"] > 0 else "little"
        claim = html("{} is biased{}: it predicts too {}.", _whose(side), content.when, too)
        evidence = html(
            "On average, prediction minus truth is {}{}{}.{}",
            *(number(side["value"]), bracketed_interval(side)),
            f", beside a mean absolute error of {number(side['mae'])}" if side["mae"] else "",
            others,
        )
        yield Conclusion("caution", claim, evidence)


def broken_promises(content: Content) -> Iterator[Conclusion]:
    """Forecast intervals that hold the truth clearly less, or more, often than their level."""
    promised = pl.col("promised")
    size = (pl.col("value") - promised).abs() / pl.min_horizontal(promised, 1 - promised)
    for side, others in _clearly_off(content, coverages(content).with_columns(size=size), promised):
        often = "seldom" if side["value"] < side["promised"] else "often"
        claim = html(
            "The forecast intervals of {} hold the truth too {}{}.",
            *(_whose(side), often, content.when),
        )
        evidence = html(
            "Those that promise {} cover {} of the {}.{}",
            *(percent(side["promised"]), percent(side["value"]), content.task.unit_nouns[1]),
            others,
        )
        yield Conclusion("caution", claim, evidence)


def _clearly_off(
    content: Content, rows: pl.DataFrame, reference: pl.Expr
) -> Iterator[tuple[Row, Html]]:
    """For each direction, the best model's row that is furthest off, and words for the others."""
    if rows.is_empty():
        return
    rows = rows.with_columns(reference=reference, better=None)
    family = Family(content.confidence, rows.height)
    verdict = against_values(rows, rows["reference"].to_numpy(), family).verdict
    off = rows.with_columns(verdict=verdict).filter(
        pl.col("verdict") != "unclear", pl.col("size") >= SMALLEST_OFFSET
    )
    place = pl.col("model").replace_strict(content.models, range(len(content.models)))
    for side in off.sort(place, -pl.col("size"), "target").partition_by("verdict"):
        first, *rest = side.unique(_KEY, keep="first", maintain_order=True).to_dicts()
        others = series(list(map(_whose, rest)))
        yield first, html(" The same holds for {}.", others) if rest else Html()


def _whose(row: Row) -> Html:
    target = html(" for {}", name(row["target"])) if row["target"] is not None else ""
    return html("{}{}", name(row["model"]), target)


def _observed_shares(content: Content) -> pl.DataFrame:
    """Each model's share of positives with an interval, and the share that its scores `expected`.

    The bins count rows, so with weights the two shares must come from the metrics.
    """
    ends = ["value", "ci_low", "ci_high"]
    n = pl.col("n")
    shares = (
        content.rows("calibration", IS_OVERALL, IS_POOLED)
        .group_by(_KEY, maintain_order=True)
        .agg(
            n.sum(),
            value=(pl.col("observed") * n).sum() / n.sum(),
            expected=(pl.col("mean_score") * n).sum() / n.sum(),
        )
    )
    stored = content.overall.filter(HAS_VALUE, metric="prevalence").select(*_KEY, *ends)
    if content.settings.get("weight"):
        ratios = content.overall.filter(pl.col("value") > 0, metric="observed_expected")
        both = stored.join(ratios.select(*_KEY, ratio="value"), on=_KEY, nulls_equal=True)
        return both.with_columns(expected=pl.col("value") / pl.col("ratio"))
    if content.settings.get("cluster") or content.settings.get("fold"):
        # Only the stored interval knows that rows are not independent.
        return stored.join(shares.drop("value"), on=_KEY, nulls_equal=True)
    variance = pl.max_horizontal(one * (1 - one) for one in map(pl.col, ("value", "expected")))
    margin = normal_quantile(1 - content.confidence) * (variance / n).sqrt()
    return shares.with_columns(ci_low=pl.col("value") - margin, ci_high=pl.col("value") + margin)
