"""What the numbers do not cover."""

from collections import Counter
from collections.abc import Iterator

import msgspec
import polars as pl

from evalframe._report.conclusions.conclusion import Conclusion
from evalframe._report.content import HAS_VALUE, Content
from evalframe._tables import PERIOD_UNITS
from evalframe._wording.markup import html, series
from evalframe._wording.names import period_name, spoken, window_parts
from evalframe._wording.numbers import counted, percent


def left_out_rows(content: Content) -> Iterator[Conclusion]:
    if not content.main_run:
        return
    # Windows have no runs of their own.
    length, grain = window_parts(content.grain)
    runs = content.runs.filter(command=content.main_run["command"], grain=grain)
    if content.period:
        first = pl.lit(content.period).dt.offset_by(f"{1 - length}{PERIOD_UNITS[grain]}")
        runs = runs.filter(pl.col("period").is_between(first, content.period))
    excluded, used = int(runs["n_excluded"].sum()), int(runs["n_used"].sum())
    if not excluded:
        return
    reasons = Counter[str]()
    for text in runs["exclusions"]:
        reasons.update(msgspec.json.decode(text, type=dict[str, int]))
    if content.settings.get("value"):
        # A row with no value is stored as one with no truth, since it may still get one.
        reasons["missing_value"] = reasons.pop("missing_truth", 0)
    # A long table has a row for each model, which a reader would take for more examples.
    noun = "row" if len(content.models) == 1 else "input row"
    claim = html(
        "{} ({}) {} left out{}.",
        *(counted(excluded, noun), percent(excluded / (excluded + used))),
        *("was" if excluded == 1 else "were", content.when),
    )
    if set(+reasons) == {"no_relevant_item"}:
        why = "They are in queries with no relevant item, which no ranking can get right or wrong."
        yield Conclusion("plain", claim, html(why))
        return
    causes = [f"{count:,} for {spoken(reason)}" for reason, count in reasons.most_common() if count]
    why = spoken(reasons.most_common()[0][0]) if len(causes) == 1 else series(causes, most=8)
    yield Conclusion("caution", claim, html("Why: {}.", why))


def unlabelled_periods(content: Content) -> Iterator[Conclusion]:
    # Only the metrics that need the truth have this status.
    is_waiting = (pl.col("status") == "no_labels").any().over("period", "model")
    history = content.history.with_columns(is_waiting=is_waiting)
    waiting = history.filter(pl.col("is_waiting").all().over("period"))
    periods = waiting.select("grain", "period").unique(maintain_order=True).reverse().rows()
    if periods:
        count = counted(len(periods), periods[0][0])
        claim = html("{} {} no labels yet.", count, "has" if len(periods) == 1 else "have")
        names = series([period_name(*period) for period in periods])
        has_values = waiting["value"].is_not_null().any()
        evidence = (
            "Only the predictions are known for {}." if has_values else "Nothing is known about {}."
        )
        yield Conclusion("caution", claim, html(evidence, names))


def undefined_metrics(content: Content) -> Iterator[Conclusion]:
    """Metrics that no model has a value for. The page then leads with another, so say why."""
    lacking = content.summary.filter(~HAS_VALUE.any().over("metric_name"))
    if content.metric_names and lacking.height:
        names = series(lacking["metric_name"].unique(maintain_order=True).to_list())
        reasons = series([spoken(each) for each in lacking["status"].unique().sort()])
        claim = html("There is no value{} for {}.", content.when, names)
        yield Conclusion("caution", claim, html("Why: {}.", reasons))
