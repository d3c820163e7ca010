"""What a report is about: the rows in focus, the task, and the models and metrics in order."""

from collections.abc import Mapping
from datetime import date
from functools import cached_property
from typing import Any

import msgspec
import polars as pl

from evalframe._dataset.task import Task
from evalframe._metrics.catalogue import CATALOGUE
from evalframe._metrics.selection import label_column, split_names
from evalframe._tables import OVERALL, PERIOD_UNITS, TABLES
from evalframe._tasks import TASKS
from evalframe._tasks.stored import task_of_tables
from evalframe._wording.names import during, is_window, window_parts
from evalframe._wording.numbers import Row, counted

Tables = Mapping[str, pl.DataFrame | pl.LazyFrame]
Descriptions = Mapping[tuple[str | None, str], str]
"""Of users' own metrics, by task and name."""

MOST_MODELS = 7
MOST_METRICS = 12

IS_OVERALL = pl.col("segment_by") == OVERALL
IS_POOLED = pl.col("fold").is_null()
HAS_VALUE = pl.col("value").is_not_null()
IS_OF_THE_DATA = pl.col("metric").is_in(["prevalence", "volume"])
"""Metrics that describe the rows, and so are the same for any model that is given them."""


def badness(value: pl.Expr, better: pl.Expr) -> pl.Expr:
    """Rises as the value gets worse."""
    return (
        pl.when(better == "higher").then(-value).when(better == "zero").then(value.abs())
    ).otherwise(value)


BADNESS = badness(pl.col("value"), pl.col("better"))
BEST_CASE = (
    pl.when(pl.col("better") == "higher")
    .then(-pl.col("ci_high"))
    .when(pl.col("better") == "zero")
    .then(pl.max_horizontal("ci_low", -pl.col("ci_high")))
    .otherwise("ci_low")
)
"""The badness at the better end of the interval."""


def weakest_first(rows: pl.DataFrame) -> pl.DataFrame:
    """Ranks one metric's segments by the better end of their intervals, and then by value.

    Ranking by value alone would put small, noisy segments first.
    """
    return rows.sort(BEST_CASE, BADNESS, descending=True, nulls_last=True, maintain_order=True)


class Content:
    """The tables stay lazy, since a store can be far larger than the part that is shown."""

    def __init__(self, tables: Tables, descriptions: Descriptions | None = None) -> None:
        self._tables = tables
        self._named: dict[str, pl.LazyFrame] = {}
        declared: Descriptions = {key: one.description for key, one in CATALOGUE.items()}
        self.descriptions = {**declared, **(descriptions or {})}

    def table(self, name: str) -> pl.LazyFrame:
        """Every row, with a `label` (`fbeta@2`) and a `metric_name` (`fbeta@2 of bug`)."""
        # The conclusions ask for each table many times, and even an empty one is slow to build.
        if name not in self._named:
            self._named[name] = self._with_names(name)
        return self._named[name]

    def _with_names(self, name: str) -> pl.LazyFrame:
        stored = self._tables.get(name)
        rows = (TABLES[name].empty() if stored is None else stored).lazy()
        if "metric" not in TABLES[name].schema:
            return rows
        metric_name = pl.concat_str("label", "target", separator=" of ", ignore_nulls=True)
        return rows.with_columns(label=label_column()).with_columns(metric_name=metric_name)

    def rows(self, name: str, *conditions: pl.Expr) -> pl.DataFrame:
        """The rows of all the data or, in a store, of the period or window in focus."""
        in_focus = (pl.col("grain") == self.grain) & pl.col("period").eq_missing(self.period)
        return self.table(name).filter(in_focus, *conditions).collect()

    @cached_property
    def runs(self) -> pl.DataFrame:
        """The newest run of each command and period. A store also keeps those it replaced."""
        latest = self.table("runs").unique(TABLES["runs"].key, keep="last", maintain_order=True)
        return latest.sort("finished_at").collect()

    @cached_property
    def main_run(self) -> Row:
        """The newest run that wrote metrics, or else the newest."""
        ordered = self.runs.sort(pl.col("command").is_in(["evaluate", "run"]), maintain_order=True)
        return ordered.row(-1, named=True) if ordered.height else {}

    @cached_property
    def settings(self) -> dict[str, Any]:
        return msgspec.json.decode(self.main_run.get("settings", "{}"), type=dict)

    @cached_property
    def search(self) -> dict[str, Any]:
        """The settings of `slices`, if it ran. Those under `searched` say what it tried."""
        texts = self.runs.filter(command="slices")["settings"]
        settings = msgspec.json.decode(texts[-1], type=dict) if len(texts) else {}
        return settings if "searched" in settings else {}

    @cached_property
    def timeline(self) -> pl.DataFrame:
        """The overall rows of each period and window, where the period is the newest run's."""
        rows = self._over_time("metrics")
        if rows.is_empty():
            # With `psi` alone, only `gaps` has rows.
            rows = pl.concat([rows, self._over_time("gaps")], how="diagonal").select(rows.columns)
        if rows.is_empty():
            return rows
        newest = window_parts(rows["grain"].gather(rows["run_id"].arg_max() or 0)[0])[1]
        grains = [grain for grain in rows["grain"].unique() if window_parts(grain)[1] == newest]
        return rows.filter(pl.col("grain").is_in(grains)).sort("period", maintain_order=True)

    def _over_time(self, name: str) -> pl.DataFrame:
        has_period = pl.col("period").is_not_null()
        return self.table(name).filter(IS_OVERALL, IS_POOLED, has_period).collect()

    @cached_property
    def grains(self) -> list[str]:
        """The single period's, and then the windows' from the shortest to the longest."""
        grains = self.timeline["grain"].unique()
        return sorted(grains, key=lambda grain: (is_window(grain), window_parts(grain)))

    @cached_property
    def history(self) -> pl.DataFrame:
        """The timeline's single periods."""
        return self.timeline.filter(pl.col("grain").is_in(self.grains[:1]))

    @cached_property
    def grain(self) -> str:
        """In a store, the longest window that is as complete as the period in focus.

        One period seldom has the rows to tell two models apart.
        """
        if self.period is None:
            return "all"
        rows = self.timeline.filter(period=self.period)
        own = rows.filter(grain=self.grains[0])["value"].count()
        whole = (
            one for one in self.grains[:0:-1] if rows.filter(grain=one)["value"].count() >= own
        )
        return next(whole, self.grains[0]) if own else self.grains[0]

    @cached_property
    def period(self) -> date | None:
        """In a store, the newest period that has labels and is at least `gate_lag` old."""
        is_store = self.main_run.get("grain", "all") != "all"
        pooled = self.table("metrics").filter(grain="all").head(1).collect()
        if self.history.is_empty() or pooled.height or (self.main_run and not is_store):
            return None
        lag = f"-{self.settings.get('gate_lag') or 0}{PERIOD_UNITS[self.grains[0]]}"
        is_due = pl.col("period") <= pl.col("period").max().dt.offset_by(lag)
        # A metric that needs no truth has rows even where there is no label.
        has_labels = pl.col("n").min().over("period", "model") > 0
        has_labels &= (pl.col("status") != "no_labels").all().over("period", "model")
        newest: date = self.history.sort(has_labels, is_due, "period")["period"][-1]
        return newest

    @property
    def when(self) -> str:
        """` on 2025-03-04` or ` in the 7 days to 2025-03-04` for a store, and else nothing."""
        return during(self.grain, self.period)

    def units(self, count: int, kind: str = "") -> str:
        """`12 rows`, or `12 shared queries`."""
        return counted(count, *(f"{kind} {noun}".lstrip() for noun in self.task.unit_nouns))

    @property
    def size_heading(self) -> str:
        """Of a table's column of `n`."""
        return self.task.unit_nouns[1].capitalize()

    @cached_property
    def overall(self) -> pl.DataFrame:
        return self.rows("metrics", IS_OVERALL, IS_POOLED)

    @cached_property
    def task(self) -> type[Task]:
        if self.settings.get("task") in TASKS:
            return TASKS[self.settings["task"]]
        return task_of_tables(self.overall, self.table("confusion"))

    @cached_property
    def summary(self) -> pl.DataFrame:
        """The overall rows that sum up the classes or outputs, in the order of `by_interest`."""
        whole = self.overall.filter(pl.col("target").is_null())
        return self.by_interest(whole if whole.height else self.overall)

    @cached_property
    def asked(self) -> list[str]:
        """The metrics that the run named, without their parameters. The defaults are not named."""
        return [text.partition("@")[0] for text in split_names(self.settings.get("metrics", ()))]

    def by_interest(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Metrics that can rank the models come first, in the order that they were asked for."""
        order = list(dict.fromkeys([*self.asked, *self.task.leading_metrics]))
        place = pl.col("metric").replace_strict(order, range(len(order)), default=len(order))
        unusable = (~HAS_VALUE.any().over("metric_name"), pl.col("better").is_null())
        return rows.sort(*unusable, place, "metric_name", "model", maintain_order=True)

    @cached_property
    def metric_names(self) -> list[str]:
        """The summary's metrics that have a value for some model."""
        return self.summary.filter(HAS_VALUE)["metric_name"].unique(maintain_order=True).to_list()

    @cached_property
    def standing(self) -> pl.DataFrame:
        """Each model's row for the first metric, the best first."""
        first = self.summary.filter(pl.col("metric_name") == pl.col("metric_name").first())
        return first.sort(BADNESS, "model", nulls_last=True)

    @cached_property
    def baseline(self) -> str | None:
        named = self.table("comparisons").select("baseline").tail(1).collect()["baseline"]
        return self.settings.get("baseline") or (named[0] if len(named) else None)

    @cached_property
    def models(self) -> list[str]:
        """The best first, and then any that a store holds only for other periods."""
        known = [*self.standing["model"], *self.history["model"].reverse()]
        return list(dict.fromkeys(known or self.rows("gaps")["model"]))

    def best_models(self, most: int = MOST_MODELS) -> list[str]:
        """The best few, with the baseline always among them."""
        kept = sorted(self.models, key=lambda model: model != self.baseline)[:most]
        return [model for model in self.models if model in kept]

    @cached_property
    def needs_truth(self) -> pl.Expr:
        free = {name for (_, name), one in CATALOGUE.items() if not one.needs_truth}
        return ~pl.col("metric").is_in(free)

    @property
    def is_drawn(self) -> pl.Expr:
        return pl.col("model").is_in(self.best_models())

    @property
    def confidence(self) -> float:
        return float(self.settings.get("confidence", 0.95))
