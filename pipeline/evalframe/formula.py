"""What the formulas of your own metrics are made of. Declare them with `evalframe.metric`."""

from evalframe._metrics.catalogue import Parameter
from evalframe._metrics.formula import mean, ratio, share
from evalframe._metrics.totals import (
    ERROR,
    FN,
    FP,
    IS_CORRECT,
    IS_FLAGGED,
    IS_POSITIVE,
    PREDICTION,
    SCORE,
    TN,
    TP,
    TRUE_CLASS_SCORE,
    TRUTH,
    WEIGHT,
    Step,
    curve_sum,
    largest,
    spread,
    total,
)

__all__ = [
    "ERROR",
    "FN",
    "FP",
    "IS_CORRECT",
    "IS_FLAGGED",
    "IS_POSITIVE",
    "PREDICTION",
    "SCORE",
    "TN",
    "TP",
    "TRUE_CLASS_SCORE",
    "TRUTH",
    "WEIGHT",
    "Parameter",
    "Step",
    "curve_sum",
    "largest",
    "mean",
    "ratio",
    "share",
    "spread",
    "total",
]
