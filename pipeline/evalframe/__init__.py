"""Exact ML metrics with intervals, per model and segment, from prediction tables."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from evalframe._errors import EnvironmentFailure, EvalframeError, EvalframeWarning, InputError
from evalframe._version import __version__

if TYPE_CHECKING:
    from evalframe._api.evaluate import evaluate
    from evalframe._api.result import Result

# Loaded on first use, so that `evalframe --help` never waits for Polars.
_HOMES = {
    "Result": "_api.result",
    "evaluate": "_api.evaluate",
}

__all__ = [
    "EnvironmentFailure",
    "EvalframeError",
    "EvalframeWarning",
    "InputError",
    "Result",
    "__version__",
    "evaluate",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'evalframe' has no attribute {name!r}")
    return getattr(import_module(f"evalframe.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
