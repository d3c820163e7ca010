"""The `gaps` table: groups against a reference segment, a reference model, or their own past."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Self

import numpy as np
import polars as pl

from evalframe._dataset.dataset import Dataset
from evalframe._evaluation.long_form import Inferred, families_of, with_numbers
from evalframe._evaluation.metrics_table import MetricsTable
from evalframe._evaluation.past import FEWEST_PERIODS, Past
from evalframe._evaluation.references import Reference, reference_pairs
from evalframe._inference.estimate import Array, Estimate, Floats, Scale
from evalframe._inference.gap import Gap
from evalframe._inference.interval import error_method_names
from evalframe._inference.over_time import OverTime
from evalframe._records import record
from evalframe._tables import GROUP_COLUMNS, METRIC_COLUMNS

NO_REFERENCE = "no_reference"


@record
class Pairs:
    """Which groups are held against which."""

    table: pl.DataFrame
    """Each `group`, its `reference_group` (null if it has none), `against` and `reference`."""
    past: Past | None

    @classmethod
    def of(cls, dataset: Dataset, references: Sequence[Reference], periods_only: bool) -> Self:
        shown = dataset.groups.table.head(dataset.groups.n_shown).with_row_index("group")
        grain, length = dataset.roles.period, dataset.roles.past
        past = Past(dataset, grain, length) if grain and length else None
        tables = [*reference_pairs(references, dataset, shown, periods_only)]
        return cls(
            pl.concat([*tables, past.pairs] if past else tables).sort("group", "against"), past
        )

    @property
    def groups(self) -> Array:
        return self.table["group"].cast(pl.Int64).to_numpy()

    @property
    def reference_groups(self) -> Array:
        """A group that has no reference stands in for it."""
        return (
            self.table["reference_group"].fill_null(self.table["group"]).cast(pl.Int64).to_numpy()
        )

    @property
    def both_groups(self) -> Array:
        return np.column_stack([self.groups, self.reference_groups])

    @property
    def is_past(self) -> Array:
        return (self.table["against"] == "past").to_numpy()

    def places(self, each: int) -> list[Array]:
        """Both sides' rows in a table that has `each` rows for every group."""
        sides = self.groups, self.reference_groups
        return [(groups[:, None] * each + np.arange(each)).ravel() for groups in sides]

    def labelled(self, own: pl.DataFrame, theirs: pl.DataFrame, periods: Floats) -> pl.DataFrame:
        """The rows of `gaps` without their numbers, from the same number of rows for each pair.

        Both sides have `n` and `status`, and `own` has the key too.
        """
        pairs = self.table[
            np.repeat(np.arange(len(self.table)), len(own) // max(len(self.table), 1))
        ]
        has_reference = pairs["reference_group"].is_not_null()
        return own.select(*GROUP_COLUMNS, *METRIC_COLUMNS, "n", "status").with_columns(
            *pairs.select("against", "reference"),
            n_reference=theirs["n"] * has_reference,
            status=pl.when(pl.col("status") != "ok")
            .then("status")
            .when(pl.Series(periods < FEWEST_PERIODS))
            .then(pl.lit("too_few_periods"))
            .when(has_reference)
            .then(theirs["status"])
            .otherwise(pl.lit(NO_REFERENCE)),
        )


def find_gaps(
    pairs: Pairs, metrics: MetricsTable, every_group: Inferred[Estimate], is_wanted: pl.Expr
) -> Inferred[Gap] | None:
    """`every_group` is the table's `estimates`, and `is_wanted` chooses among its metrics."""
    estimates, n_groups = every_group.filter(is_wanted), len(metrics.dataset.groups.table)
    if not (each := estimates.rows.height // n_groups):
        return None
    wanted = (
        every_group.rows.head(every_group.rows.height // n_groups).select(is_wanted).to_series()
    )
    correlation = metrics.correlations()
    correlation = correlation.reshape(-1, len(wanted))[:, wanted.to_numpy()].ravel()
    own, other = pairs.places(each)
    over_time, factor = _variation(pairs, estimates.inference, each)
    periods = over_time.periods
    table = pairs.labelled(estimates.rows[own], estimates.rows["n", "status"][other], periods)
    has_reference = np.repeat(pairs.table["reference_group"].is_not_null().to_numpy(), each)
    has_reference &= ~(periods < FEWEST_PERIODS)
    factor = np.where(has_reference, factor, np.nan)
    estimate, reference = estimates.inference[own], _times(estimates.inference[other], factor)
    variance = estimate.error**2 + reference.error**2
    shared = 2 * correlation * estimate.error * reference.error
    gap = Gap(
        estimate,
        reference,
        families_of(table, metrics.options.confidence),
        difference_error=np.sqrt((variance - shared).clip(min=0)),
        sum_error=np.sqrt((variance + shared).clip(min=0)),
        is_paired=False,
        over_time=over_time.only((table["status"] == "ok").to_numpy()),
    )
    return Inferred(_with_tests(table, gap), gap)


def _variation(pairs: Pairs, estimate: Estimate, each: int) -> tuple[OverTime, Floats]:
    """For each row of the table, with the factor that makes its reference comparable."""
    found = np.full((5, len(pairs.table), each), np.nan)
    found[-1] = 1
    if pairs.past:
        values, is_count = estimate.value.reshape(-1, each), estimate.scale[:each] == Scale.COUNT
        found[:, pairs.is_past] = pairs.past.variation(
            pairs.groups[pairs.is_past], values, is_count
        )
    *variation, factor = found.reshape(5, -1)
    return OverTime.of(*variation), factor


def _times(estimate: Estimate, factor: Floats) -> Estimate:
    scaled = ("value", "error", "bias", "typical_error", "ceiling")
    return replace(estimate, **{name: getattr(estimate, name) * factor for name in scaled})


def _with_tests(table: pl.DataFrame, gap: Gap) -> pl.DataFrame:
    (low, high), (ratio_low, ratio_high) = gap.interval(), gap.ratio_interval()
    method = error_method_names(gap.estimate).set(pl.Series(gap.is_set_by_periods), "past_spread")
    return with_numbers(
        table,
        value=gap.estimate.value,
        reference_value=gap.reference.value,
        difference=gap.difference,
        std_error=gap.error,
        ci_low=low,
        ci_high=high,
        ratio=gap.ratio,
        ratio_low=ratio_low,
        ratio_high=ratio_high,
        p_value=gap.p_value,
        p_adjusted=gap.p_adjusted,
    ).with_columns(
        method=pl.when(pl.col("p_value").is_not_null()).then(method),
        verdict=pl.when(pl.col("status") == "ok").then(gap.verdict),
    )
