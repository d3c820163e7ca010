"""Metrics of the predictions alone. They need no truth, so they cover unlabelled rows too."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import polars as pl

from evalframe._metrics.catalogue import Declaration, register
from evalframe._metrics.formula import Formula, mean, share
from evalframe._metrics.totals import IS_FLAGGED, PREDICTION, SCORE, WEIGHT
from evalframe._options import TaskName


def volume() -> Formula:
    """The number of predictions, labelled or not; with weights, their weight.

    To see that traffic has changed or rows have gone missing. It needs no truth.
    """
    return Formula(WEIGHT, scale="count")


def flag_rate() -> Formula:
    """The share of all predictions that are flagged, or of a class: the selection rate.

    For demographic parity, or to watch the load on reviewers. It needs no truth.
    """
    return share(IS_FLAGGED)


def mean_score() -> Formula:
    """The mean score of all predictions, labelled or not.

    For an early sign that the model or its traffic has changed. It needs no truth.
    """
    return mean(SCORE)


def mean_prediction() -> Formula:
    """The mean of all predictions, labelled or not.

    For an early sign that the model or its traffic has changed. It needs no truth.
    """
    formula = mean(PREDICTION)
    return replace(formula, typical_error=formula.value.abs())


def psi(term: pl.Expr) -> Formula:
    """The population stability index: how far the scores' distribution is from a reference's.

    For a shift in the predictions that leaves their mean alone. It needs no truth, but does need
    `--past` or `--reference`, and has rows in `gaps` alone.
    """
    # One group has no index. This mean names the column, and tells `_evaluation/shifts` how many
    # independent rows the group is worth.
    return mean(term)


def _declare(define: Callable[..., Formula], task: TaskName, *given: Any, **traits: Any) -> None:
    description = inspect.getdoc(define) or ""
    own = partial(define, *given)
    register(Declaration(define.__name__, task, own, description, needs_truth=False, **traits))


_declare(volume, "binary", bounds=(0, None))
_declare(volume, "multiclass", bounds=(0, None))
_declare(volume, "regression", bounds=(0, None))
_declare(volume, "multilabel", bounds=(0, None))
_declare(flag_rate, "binary", bounds=(0, 1))
_declare(flag_rate, "multiclass", bounds=(0, 1), scope="classes")
_declare(flag_rate, "multilabel", bounds=(0, 1), scope="classes")
_declare(mean_score, "binary")
_declare(mean_score, "multiclass", scope="classes")
_declare(mean_score, "multilabel", scope="classes")
_declare(mean_prediction, "regression")
_declare(psi, "binary", SCORE, bounds=(0, None))
_declare(psi, "multiclass", SCORE, bounds=(0, None), scope="classes")
_declare(psi, "regression", PREDICTION, bounds=(0, None))
_declare(psi, "multilabel", SCORE, bounds=(0, None), scope="classes")
