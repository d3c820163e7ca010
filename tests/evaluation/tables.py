"""Small inputs, and short ways to read a result."""

from pathlib import Path

import polars as pl
import pytest

import evalframe

DATA = Path(__file__).parents[2] / "data"


def scored(**columns):
    """Six rows with an AUC of 7/9; at 0.5 there are 2 TP, 1 FP, 1 FN and 2 TN."""
    base = {"y_true": [1, 1, 0, 0, 1, 0], "y_score": [0.9, 0.7, 0.6, 0.4, 0.3, 0.1]}
    return pl.DataFrame({name: v for name, v in (base | columns).items() if v is not None})


def values(rows, metric, *, key="model", column="value", **options):
    metrics = evalframe.evaluate(rows, metrics=metric, **options).metrics
    found = dict(metrics.select(key, column).rows())
    assert len(found) == len(metrics)
    return found


def value(rows, metric, **options):
    (only,) = values(rows, metric, **options).values()
    return only


def sizes(rows, **options):
    """Each segment's `n`, without the overall one."""
    found = values(rows, "accuracy", key="segment", column="n", **options)
    del found["(all)"]
    return found


def warns(text):
    return pytest.warns(evalframe.EvalframeWarning, match=text)


def refuses(text):
    return pytest.raises(evalframe.InputError, match=text)
