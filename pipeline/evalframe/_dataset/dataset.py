"""An input as it is being loaded, and once its rows are encoded and its groups are known."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import field, replace

import numpy as np

from evalframe._dataset.binning import Binning
from evalframe._dataset.bins import Edges
from evalframe._dataset.groups import Groups
from evalframe._dataset.keys import Key
from evalframe._dataset.profile import Profile
from evalframe._dataset.roles import Roles
from evalframe._dataset.task import Task
from evalframe._errors import InputError, listing, suggestion
from evalframe._interface import option
from evalframe._metrics.selection import Metric
from evalframe._notices import warn
from evalframe._records import record
from evalframe._source import Batches, Engine, Source
from evalframe._totals.group_index import GroupedRows
from evalframe._totals.kernels.arrays import Array
from evalframe._totals.views import ViewMetrics


@record
class CheckedRows:
    """The input with one row for each model and example, before it is encoded."""

    batches: Batches
    roles: Roles
    profile: Profile
    keys: Mapping[str, Key]
    """The values of each column that makes groups: the model, period, split, folds and segments."""
    source: Source
    engine: Engine
    periods_only: bool
    """Whether this is a job's night, which writes no rows of grain `all`."""

    @property
    def models(self) -> list[str]:
        return self.keys["model"].labels.to_list()

    @property
    def count(self) -> int:
        return self.profile.counts["rows"] * len(self.roles.column_models)

    @property
    def partitions(self) -> int:
        """Into how many parts the rows must be regrouped for each to fit in a batch."""
        return -(-self.count // self.engine.batch_rows)

    def check_models(self, option_name: str, named: Collection[str | None]) -> None:
        """A job only warns of an unknown model, since any one period may lack it."""
        for name in named:
            if name is not None and name not in self.models:
                message = f"{option(option_name)}: there is no model {name!r}"
                if not self.periods_only:
                    raise InputError(f"{message}. {suggestion(name, self.models)}")
                warn(f"{message} in a period that has {listing(self.models)}.")


@record
class Thresholds:
    """Arrays with a value for each model."""

    cutoffs: Array
    """NaN where there is none; infinite where it is best to flag nothing."""
    predicts: Array
    """Whether the model has a column of predicted labels, which is used in place of a cut-off."""

    @classmethod
    def unused(cls, models: int) -> "Thresholds":
        return cls(np.full(models, np.nan), np.ones(models, bool))

    @property
    def are_missing(self) -> Array:
        return np.isnan(self.cutoffs) & ~self.predicts

    @property
    def shown(self) -> Array:
        """The cut-offs as the tables give them."""
        return np.where(np.isfinite(self.cutoffs), self.cutoffs, np.nan)


@record
class Dataset:
    """The encoded rows, with all that is needed to turn their totals back into tables."""

    rows: GroupedRows
    groups: Groups
    roles: Roles
    task: Task
    metrics: Sequence[Metric]
    models: Sequence[str]
    """By model code."""
    thresholds: Thresholds
    profile: Profile
    edges: Mapping[str, Edges]
    ids_recur: bool
    """Whether repeated folds test an example more than once."""
    pairing_keys: Sequence[str]
    """The columns on which two models' rows of one example agree."""
    binning: Binning = field(default_factory=Binning)
    with_unlabelled: "Dataset | None" = None
    """If only some metrics need the truth: the same groups, with the unlabelled rows too."""

    def covering(self, needs_truth: bool) -> "Dataset":
        """The rows that a metric covers: the unlabelled ones too, if it needs no truth."""
        return self if needs_truth else self.with_unlabelled or self

    def views(self) -> list[ViewMetrics]:
        """The task's views, for the metrics that need the truth and then for the others."""
        labelled = [one for one in self.metrics if one.needs_truth]
        others = self.task.views([one for one in self.metrics if not one.needs_truth])
        return [
            *(self.task.views(labelled) if labelled else []),
            *(replace(one, needs_truth=False, has_classes=False) for one in others if one.metrics),
        ]

    def release(self) -> None:
        self.rows.batches.release()
        if self.with_unlabelled:
            self.with_unlabelled.release()

    @property
    def has_scores(self) -> bool:
        return self.roles.has_scores

    @property
    def improbable(self) -> np.ndarray[tuple[int], np.dtype[np.bool]]:
        """For each model, whether it has a score outside [0, 1]."""
        return np.array([model in self.profile.improbable for model in self.models])
