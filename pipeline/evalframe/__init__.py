"""Exact ML metrics with intervals, per model and segment, from prediction tables."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from evalframe._errors import EnvironmentFailure, EvalframeError, EvalframeWarning, InputError
from evalframe._version import __version__

if TYPE_CHECKING:
    from evalframe._api.evaluate import evaluate
    from evalframe._api.explain import explain
    from evalframe._api.export import export
    from evalframe._api.listing import metrics
    from evalframe._api.report import report
    from evalframe._api.result import Result
    from evalframe._api.run import run
    from evalframe._api.slices import slices
    from evalframe._api.split import split
    from evalframe._api.training import cross_predict, cv
    from evalframe._metrics.catalogue import metric

# Loaded on first use, so that `evalframe --help` never waits for Polars.
_HOMES = {
    "Result": "_api.result",
    "cross_predict": "_api.training",
    "cv": "_api.training",
    "evaluate": "_api.evaluate",
    "explain": "_api.explain",
    "export": "_api.export",
    "metric": "_metrics.catalogue",
    "metrics": "_api.listing",
    "report": "_api.report",
    "run": "_api.run",
    "slices": "_api.slices",
    "split": "_api.split",
}

__all__ = [
    "EnvironmentFailure",
    "EvalframeError",
    "EvalframeWarning",
    "InputError",
    "Result",
    "__version__",
    "cross_predict",
    "cv",
    "evaluate",
    "explain",
    "export",
    "metric",
    "metrics",
    "report",
    "run",
    "slices",
    "split",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'evalframe' has no attribute {name!r}")
    return getattr(import_module(f"evalframe.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
