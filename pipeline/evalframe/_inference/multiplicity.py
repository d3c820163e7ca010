"""Families of tests. The chance of any false verdict in a family is at most 1 - confidence."""

import numpy as np
import polars as pl

from evalframe._inference.estimate import Floats
from evalframe._records import record


@record
class Family:
    """`size` tests, adjusted by Bonferroni's method. They need not be made together."""

    confidence: float
    size: int = 1

    @property
    def alpha(self) -> float:
        return 1 - self.confidence

    @property
    def level(self) -> float:
        """The p-value that any one test must beat."""
        return self.alpha / self.size

    def adjust(self, p: Floats) -> Floats:
        return np.minimum(p * self.size, 1.0)


@record(kw_only=True)
class HolmFamilies(Family):
    """Tests that are made together, so that Holm's more powerful method can adjust them."""

    keys: pl.DataFrame
    """A row for each test. Tests with equal rows are one family."""

    def adjust(self, p: Floats) -> Floats:
        own = pl.col("p")
        scaled = (own.count().cast(pl.Int64) - own.cum_count() + 1) * own
        adjusted = scaled.cum_max().clip(upper_bound=1).over(self.keys.columns, order_by=own)
        tests = self.keys.with_columns(p=pl.Series(p, nan_to_null=True))
        return tests.select(adjusted).to_series().to_numpy()
