"""How much the result depends on the fold or the period."""

from collections.abc import Iterator

import polars as pl

from evalframe._report.conclusions.conclusion import Conclusion
from evalframe._report.content import BEST_CASE, HAS_VALUE, IS_OVERALL, Content, badness
from evalframe._wording.markup import html, name, series
from evalframe._wording.names import period_name
from evalframe._wording.numbers import apart, bracketed_interval, counted, number

FEWEST_EARLIER_PERIODS = 4


def fold_spread(content: Content) -> Iterator[Conclusion]:
    if not content.metric_names:
        return
    summary = content.rows("fold_summary", IS_OVERALL, pl.col("mean").is_not_null())
    of_leader = summary.filter(metric_name=content.metric_names[0], model=content.models[0])
    for row in of_leader.filter(n_folds=1).drop_nulls("train_mean").iter_rows(named=True):
        test, train = apart(row["mean"], row["train_mean"])
        claim = html(
            "On its training rows, the {} of {} is {}.",
            row["metric_name"],
            name(row["model"]),
            train,
        )
        yield Conclusion("plain", claim, html("On the test rows it is {}.", test))
    for row in of_leader.filter(pl.col("n_folds") > 1).iter_rows(named=True):
        claim = html(
            "Over {}, the {} of {} runs from {} to {}.",
            *(counted(row["n_folds"], "fold"), row["metric_name"], name(row["model"])),
            *apart(row["min"], row["max"]),
        )
        evidence = f"Its mean is {number(row['mean'])}{bracketed_interval(row)}"
        if row["train_mean"] is not None:
            evidence += f", against {number(row['train_mean'])} on the training rows"
        if row["n_undefined"]:
            evidence += f"; it has no value in {counted(row['n_undefined'], 'more fold')}"
        yield Conclusion("plain", claim, html("{}.", evidence))


def drift(content: Content) -> Iterator[Conclusion]:
    """Models whose newest interval is wholly worse than the median of their earlier periods."""
    if not content.metric_names or not content.standing["better"][0]:
        return
    rows = content.history.filter(HAS_VALUE, metric_name=content.metric_names[0])
    rows = rows.filter(pl.col("period") <= (content.period or pl.col("period").max()))
    is_newest = pl.col("period") == (content.period or pl.col("period").max())
    usual = (
        rows.filter(~is_newest).group_by("model").agg(usual=pl.median("value"), periods=pl.len())
    )
    fallen = (
        rows.filter(is_newest)
        .join(usual, on="model", maintain_order="left")
        .filter(
            pl.col("periods") >= FEWEST_EARLIER_PERIODS,
            badness(pl.col("usual"), pl.col("better")) < BEST_CASE,
        )
    )
    if fallen.is_empty():
        return
    row = fallen.row(0, named=True)
    claim = html(
        "Results for {} are worse than usual for {}.",
        *(
            period_name(row["grain"], row["period"]),
            series([name(model) for model in fallen["model"]]),
        ),
    )
    value, median = apart(row["value"], row["usual"])
    evidence = html(
        "The {} of {} is {}{}, against a median of {} over the {} before.",
        *(row["metric_name"], name(row["model"]), value, bracketed_interval(row), median),
        counted(row["periods"], row["grain"]),
    )
    yield Conclusion("caution", claim, evidence)
