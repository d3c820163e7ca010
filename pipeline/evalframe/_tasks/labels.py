"""The labels of a classification, which the columns may spell in different ways."""

from collections.abc import Collection, Iterable, Mapping

import numpy as np
import polars as pl

from evalframe._dataset.keys import Key, distinct
from evalframe._dataset.limits import MOST_CLASSES
from evalframe._dataset.profile import ColumnProfile, Profile
from evalframe._dataset.roles import Roles
from evalframe._errors import InputError, listing
from evalframe._interface import option
from evalframe._records import record
from evalframe._totals.kernels.arrays import Array
from evalframe._wording.names import plain_label

CONVENTIONS = ({"0", "1"}, {"-1", "1"})
"""The pairs of labels in which 1 is understood to be the positive one."""


@record
class ClassLabels:
    names: tuple[str, ...]
    """The classes, as the tables show them. Of two, the positive one is second."""
    codes: Mapping[str, int]
    """Each label's index in `names`, under every spelling that the columns have."""

    def encode(self, column: pl.Series) -> Array:
        """For a column with no nulls, of whatever type."""
        key = Key.of(distinct(column))
        codes = np.array([self.codes[label] for label in key.labels], np.int32)
        places = key.codes(column)
        is_same = (codes == np.arange(codes.size)).all()
        return places.astype(np.int32) if is_same else codes.take(places)

    def decode(self, codes: pl.Expr) -> pl.Expr:
        return pl.lit(pl.Series(self.names, dtype=pl.String)).gather(codes.cast(pl.Int32))


def true_codes(labels: ClassLabels, units: pl.DataFrame) -> Array:
    """All 0 for units that come without their truth."""
    if "truth0" not in units.columns:
        return np.zeros(units.height, np.int32)
    return labels.encode(units["truth0"])


def as_spelt_in(known: Collection[str], labels: Iterable[str]) -> dict[str, str]:
    """For each label, the known label that means the same, or else one spelling of its own."""
    alike = {plain_label(label): label for label in sorted(known)}
    return {
        label: label if label in known else alike.setdefault(plain_label(label), label)
        for label in sorted(labels)
    }


def share_a_label(truths: Collection[str], predictions: Collection[str]) -> bool:
    return not set(map(plain_label, truths)).isdisjoint(map(plain_label, predictions))


def named_differently(
    roles: Roles, truths: Collection[str], predictions: Collection[str]
) -> InputError:
    recoded = "label=CASE WHEN COL = 1 THEN 'yes' WHEN COL = 0 THEN 'no' END"
    return InputError(
        f"{roles.truths[0]!r} holds {listing(sorted(truths))}, but {listing(roles.predictions)} "
        f"holds {listing(sorted(predictions))}. The truth and the prediction must name the two "
        f"classes alike. Recode one of them, as in {option('derive', recoded)} and "
        f"{option('prediction', 'label')}. If there are more than two classes, set "
        f"{option('task', 'multiclass')}."
    )


def labels_held(roles: Roles, profile: Profile, task: str) -> tuple[frozenset[str], frozenset[str]]:
    """The true labels and the predicted ones."""
    if roles.truths[1:]:
        raise InputError(
            f"A second {option('truth')} is for regression tasks, and this one is {task}. Drop it, "
            f"or set {option('task')}."
        )
    truths = _labels(profile.truth, roles.truths, task)
    return truths, _labels(profile.prediction, roles.predictions, task)


def _labels(values: ColumnProfile, columns: Collection[str], task: str) -> frozenset[str]:
    if values.labels is not None:
        return values.labels
    held = "fractions" if "fraction" in values.kinds else f"over {MOST_CLASSES:,} distinct values"
    raise InputError(
        f"{listing(columns)} holds {held}, which cannot be the labels of a {task} task. For "
        f"continuous values set {option('task', 'regression')} and name the model's column with "
        f"{option('prediction')}; for a model's probabilities use {option('score')} or "
        f"{option('class_score')}."
    )
