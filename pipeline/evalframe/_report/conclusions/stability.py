"""How much the result depends on the fold or the period."""

from collections.abc import Iterator

import polars as pl

from evalframe._inference.multiplicity import Family
from evalframe._interface import command
from evalframe._report.conclusions.conclusion import Conclusion
from evalframe._report.content import HAS_VALUE, IS_OVERALL, Content
from evalframe._report.contrasts import against_values, on_other_rows
from evalframe._report.gaps import past_gaps
from evalframe._tables import PERIOD_UNITS
from evalframe._wording.markup import code, html, join, name, series
from evalframe._wording.names import during, period_name, span_name
from evalframe._wording.numbers import Row, apart, bracketed_interval, counted, number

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
    """Models whose newest period is worse than the median of their earlier ones.

    This is only a hint, so it gives way to the test that `past` makes.
    """
    if not content.metric_names or not content.standing["better"][0] or past_gaps(content).height:
        return
    rows = content.history.filter(HAS_VALUE, metric_name=content.metric_names[0])
    rows = rows.filter(pl.col("period") <= (content.period or pl.col("period").max()))
    is_newest = pl.col("period") == (content.period or pl.col("period").max())
    usual = (
        rows.filter(~is_newest).group_by("model").agg(usual=pl.median("value"), periods=pl.len())
    )
    newest = rows.filter(is_newest).join(usual, on="model", maintain_order="left")
    newest = newest.filter(pl.col("periods") >= FEWEST_EARLIER_PERIODS)
    if newest.is_empty():
        return
    family = Family(content.confidence, newest.height)
    fallen = newest.filter(
        against_values(newest, newest["usual"].to_numpy(), family).verdict == "worse"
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


def sharpest_fall(content: Content) -> Iterator[Conclusion]:
    """The best model's largest fall from one period to the next, if the rows' noise cannot be it.

    A fall that has passed leaves no trace in the newest period, nor in the pooled value.
    """
    if not content.metric_names or not content.standing["better"][0] or not content.grains:
        return
    history = content.history.filter(HAS_VALUE, model=content.models[0])
    history = history.filter(pl.col("period") <= (content.period or pl.col("period").max()))
    after, before = _steps(history.filter(metric_name=content.metric_names[0]))
    if after.is_empty():
        return
    contrast = on_other_rows(after, before, Family(content.confidence, after.height))
    falls = after.with_columns(before=before["value"], fall=contrast.shortfall)
    falls = falls.filter(contrast.verdict == "worse").sort("fall", descending=True)
    if falls.is_empty():
        return
    row = falls.row(0, named=True)
    following = after.filter(before["period"] == row["period"])["value"]
    evidence = (
        html("Its {} went from {} to {}", row["metric_name"], *apart(row["before"], row["value"])),
        f", and was {number(following[0])} the next {row['grain']}" if len(following) else "",
        f". That is more than the noise of its {content.units(row['n'])}.",
        _data_change(content, history, row),
        _against_the_past(content, row),
    )
    yield Conclusion(
        "caution",
        html(
            "The sharpest drop in the results of {} was{}.",
            *(name(row["model"]), during(row["grain"], row["period"])),
        ),
        join(evidence),
        html("{} says where such a change sits.", code(command("explain"))),
    )


def _steps(rows: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """One metric's periods that directly follow another, and those others."""
    if rows.is_empty():
        return rows, rows
    after, before = rows[1:], rows[:-1]
    step = f"1{PERIOD_UNITS[rows['grain'][0]]}"
    follows = before["period"].dt.offset_by(step) == after["period"]
    return after.filter(follows), before.filter(follows)


def _data_change(content: Content, history: pl.DataFrame, fall: Row) -> str:
    after, before = _steps(history.filter(metric_name="prevalence"))
    then = after["period"] == fall["period"]
    after, before = after.filter(then), before.filter(then)
    if after.is_empty():
        return ""
    if on_other_rows(after, before, Family(content.confidence)).verdict[0] == "unclear":
        return ""
    shares = apart(before["value"][0], after["value"][0])
    return " The share of positives changed too, from {} to {}.".format(*shares)


def _against_the_past(content: Content, fall: Row) -> str:
    same = {key: fall[key] for key in ("model", "grain", "period", "metric_name")}
    tests = past_gaps(content).filter(verdict="unclear", **same)
    if tests.is_empty():
        return ""
    span = span_name(tests["reference"][0])
    return f" But the {span} before it varied too much for it to be clearly unusual."
