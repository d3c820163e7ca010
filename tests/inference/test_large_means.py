"""A mean's standard error does not depend on how far the mean is from 0."""

import numpy as np
import polars as pl
import pytest

import evalframe
from evalframe.formula import IS_FLAGGED, mean
from inference.samples import row, table


def standard_error(values, weights):
    shares = weights / weights.sum()
    squares = (shares**2 * (values - shares @ values) ** 2).sum()
    return np.sqrt(squares / (1 - (shares**2).sum()))


@pytest.mark.parametrize("weight", [None, "w"])
@pytest.mark.parametrize("offset", [0, 1e5, 1e8, -1e10])
def test_means_of_errors(offset, weight):
    data = table("regression", (300, 700)).with_columns(pl.col("y_pred") + offset)
    asked = "bias,mae,mse,mape,pinball@0.5"
    found = evalframe.evaluate(data, metrics=asked, weight=weight, by="part").metrics
    for segment, rows in ((found["segment"][0], data), ("1", data.filter(part=1))):
        truth, error = rows["y_true"].to_numpy(), (rows["y_pred"] - rows["y_true"]).to_numpy()
        weights = rows["w"].to_numpy() if weight else np.ones(len(rows))
        terms = (error, abs(error), error**2, abs(error) / truth, abs(error) / 2)
        for name, term in zip(("bias", "mae", "mse", "mape", "pinball"), terms, strict=True):
            own = row(found, metric=name, segment=segment)["std_error"]
            assert own == pytest.approx(standard_error(term, weights), rel=1e-4), name


def test_a_mean_of_your_own_over_the_outcomes():
    @evalframe.metric(task="binary")
    def cost():
        return mean(1e8 + IS_FLAGGED.cast(pl.Float64))

    data = table("binary")
    found = row(evalframe.evaluate(data, metrics="cost", weight="w").metrics)
    wanted = standard_error(data["y_score"].to_numpy() >= 0.5, data["w"].to_numpy())
    assert found["std_error"] == pytest.approx(wanted)


def test_errors_that_differ_by_rounding_alone_have_no_spread():
    data = table("regression").with_columns(y_true=pl.col("y_pred"), y_pred=pl.col("y_pred") + 0.1)
    found = row(evalframe.evaluate(data, metrics="bias", weight="w").metrics)
    assert (found["std_error"], found["ci_method"]) == (0, "no_spread")
