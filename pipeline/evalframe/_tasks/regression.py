"""Regression: a model predicts a number, or one for each of several outputs."""

from collections.abc import Iterator, Mapping, Sequence

import polars as pl

from evalframe._dataset.dataset import Dataset, Thresholds
from evalframe._dataset.profile import Profile
from evalframe._dataset.roles import Roles, TaskColumn
from evalframe._dataset.task import Encoded, Task, listed
from evalframe._errors import InputError, listing
from evalframe._interface import option
from evalframe._metrics.selection import Metric, is_psi, split_names
from evalframe._metrics.totals import quantile_name
from evalframe._notices import warn
from evalframe._options import ColumnOptions
from evalframe._records import record
from evalframe._source import Kind
from evalframe._tasks import quantiles
from evalframe._tasks.calibration import calibration
from evalframe._tasks.columns import usual_columns, warn_of_crossed_pairs
from evalframe._totals.accumulate import Accumulated
from evalframe._totals.kernels.arrays import Array
from evalframe._totals.views import View, ViewMetrics, target_number


class Regression(Task):
    name = "regression"
    own_options = ("quantile",)
    title = "Regression"
    segments_title = "Error by segment"
    target_nouns = ("output", "outputs")
    leading_metrics = ("wis", "mae", "rmse", "r2", "bias")
    predicts_numbers = True
    segment_metrics = ("wis", "mae")

    @staticmethod
    def is_implied(options: ColumnOptions) -> bool:
        return len(options.truth) > 1 or bool(options.quantile)

    @staticmethod
    def columns(available: Sequence[str], options: ColumnOptions) -> list[TaskColumn]:
        if options.quantile:
            return quantiles.forecast_columns(available, options)
        return usual_columns(available, options, Kind.NUMBER)

    @staticmethod
    def count(rows: pl.DataFrame, roles: Roles) -> Mapping[str, int]:
        truths = (rows[column.key] for column in roles.of("truth") if roles.truths[1:])
        not_flags = any(((truth != 0) & (truth != 1)).any() for truth in truths)
        return {"not_flags": not_flags, **quantiles.count_crossed(rows, roles)}

    def __init__(self, roles: Roles, options: ColumnOptions, profile: Profile) -> None:
        warn_of_crossed_pairs(roles)
        self.outputs = roles.truths
        places = range(max(len(self.outputs), 1))
        self.truth_columns = [f"truth{place}" for place in places]
        self.levels = quantiles.levels_of(roles)
        points = [f"prediction{place}" for place in places]
        if self.levels and not roles.predictions:
            points = [quantiles.MEDIAN] * (0.5 in self.levels)
        self.view = Outputs(len(places), tuple(points), self.levels)
        self.output_columns = list(dict.fromkeys([*points, *map(quantile_name, self.levels)]))
        if self.outputs[1:] and options.task is None and not profile.counts["not_flags"]:
            warn(
                f"{listing(roles.truths)} hold only 0 and 1, but several truths are taken as "
                "regression. If each is a label that a row has or lacks, set "
                f"{option('task', 'multilabel')}; otherwise set {option('task', 'regression')}."
            )

    def metrics(self, names: Sequence[str], roles: Roles) -> list[Metric]:
        chosen = super().metrics(names, roles)
        if self.levels and not split_names(names):
            own = [one for one in chosen if not one.built_in]
            chosen = super().metrics(quantiles.default_names(self.levels), roles) + own
        if self.levels:
            chosen = list(map(quantiles.on_own_quantile, chosen))
        lacks = [quantiles.lack_of(one, self.levels, bool(self.view.points)) for one in chosen]
        if split_names(names) and (lack := next(filter(None, lacks), None)):
            raise InputError(lack)
        return [one for one, lack in zip(chosen, lacks, strict=True) if not lack]

    def encode(self, units: pl.DataFrame, thresholds: Thresholds, model_codes: Array) -> Encoded:
        truths = (name if name in units else pl.lit(0).alias(name) for name in self.truth_columns)
        return units.select(*truths, *self.output_columns).cast(pl.Float64).to_dict()

    def warn(self, dataset: Dataset, options: ColumnOptions) -> None:
        if self.levels:
            quantiles.warn_of_crossing(dataset.roles, dataset.profile.counts)
        else:
            quantiles.warn_of_rivals(dataset.models, options)

    def views(self, metrics: Sequence[Metric]) -> list[ViewMetrics]:
        if len(self.outputs) <= 1:
            return [ViewMetrics(self.view, [None], metrics)]
        means = [metric.over_outputs() for metric in metrics if not is_psi(metric)]
        return [ViewMetrics(self.view, self.outputs, [*metrics, *means])]

    def side_tables(
        self, dataset: Dataset, accumulated: Mapping[View, Accumulated], shown: Array
    ) -> dict[str, pl.DataFrame]:
        if not self.view.points:
            return {}
        return {"calibration": calibration(dataset, self.views([])[0], shown)}

    def mistakes(self, dataset: Dataset) -> Mapping[str, pl.Expr] | None:
        if not self.levels:
            return super().mistakes(dataset)
        # With no point forecast, the outermost quantiles show best what was expected.
        shown = self.view.points or [self.output_columns[0], *self.output_columns[1:][-1:]]
        loss = quantiles.interval_score(self.levels)
        return {"truth": listed(self.truth_columns), "prediction": listed(shown), "loss": loss}

    def search_metric(self, dataset: Dataset) -> str:
        return "wis" if self.levels else "mae"


@record
class Outputs(View):
    """Each output in turn. The `score` is the absolute error, by which a median sorts the rows."""

    points: tuple[str, ...] = ()
    """The column with each output's point forecast. Quantiles without a median have none."""
    levels: tuple[float, ...] = ()

    def __call__(self, batch: pl.DataFrame) -> Iterator[pl.DataFrame]:
        if self.levels:
            batch = batch.with_columns(interval_score=quantiles.interval_score(self.levels))
        for index in range(self.size):
            truth = pl.col(f"truth{index}")
            columns = {"target": target_number(index), "truth": truth}
            if self.points:
                prediction = pl.col(self.points[index])
                columns |= {"prediction": prediction, "score": (prediction - truth).abs()}
            yield batch.with_columns(**columns)
