"""The classes of a multiclass task as numbers, for the metrics that ask how far off a row is."""

from collections.abc import Iterator, Sequence

import polars as pl

from evalframe._errors import InputError, listing
from evalframe._interface import option
from evalframe._metrics.selection import Metric
from evalframe._records import record
from evalframe._totals.views import View, target_number


def class_numbers(classes: Sequence[str], metrics: Sequence[Metric]) -> tuple[float, ...]:
    """Each class's number, or none at all if no metric needs them."""
    needing = [one for one in metrics if one.row_columns & {"truth", "prediction", "class_gap"}]
    if not needing:
        return ()
    numbers = pl.Series(classes, dtype=pl.String).cast(pl.Float64, strict=False)
    if others := [name for name, n in zip(classes, numbers % 1, strict=True) if n != 0]:
        recoded = "grade=CASE COL WHEN 'low' THEN 1 WHEN 'high' THEN 2 END"
        raise InputError(
            f"{needing[0].label} measures the distance between classes, so they must be whole "
            f"numbers, and not {listing(others)}. Number the truth and the prediction, as in "
            f"{option('derive', recoded)}."
        )
    return tuple(numbers) or (0.0,)


def as_numbers(numbers: Sequence[float]) -> dict[str, pl.Expr]:
    of_class = pl.lit(pl.Series(numbers, dtype=pl.Float64))
    return {
        "truth": of_class.gather(pl.col("true_class")),
        "prediction": of_class.gather(pl.col("predicted_class")),
    }


@record
class ClassCuts(View):
    """For each class in rising order, the classes above it against the rest."""

    numbers: tuple[float, ...] = ()

    def __call__(self, batch: pl.DataFrame) -> Iterator[pl.DataFrame]:
        batch, rising = batch.with_columns(**as_numbers(self.numbers)), sorted(self.numbers)
        for index in range(self.size):
            low, high = rising[index], rising[min(index + 1, len(rising) - 1)]
            yield batch.with_columns(
                target=target_number(index),
                positive=pl.col("truth") > low,
                flagged=pl.col("prediction") > low,
                class_gap=high - low,
            )
