"""What every command shares: errors, warnings and progress on standard error, and exit codes."""

import sys
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import typer

from evalframe._errors import EnvironmentFailure, EvalframeWarning, InputError
from evalframe._interface import Interface, using
from evalframe._metrics.registry import plugin_scope
from evalframe._notices import listening
from evalframe._wording.names import printable

QUIET_SECONDS = 2.0
ENVIRONMENT_FAILED, BAD_INPUT, GATE_FAILED = 1, 2, 3


def tell(kind: str, message: object) -> None:
    lines = "\n".join(printable(line) for line in str(message).split("\n"))
    print(f"{kind}: {lines}", file=sys.stderr)


class _Progress:
    """A line now and then, so that short work is silent and a scheduler's log stays small."""

    def __init__(self) -> None:
        self._started = self._last_told = time.monotonic()

    def __call__(self, message: str) -> None:
        now = time.monotonic()
        if now - self._last_told >= QUIET_SECONDS:
            self._last_told = now
            tell(f"[{now - self._started:.0f}s]", message)


@contextmanager
def session() -> Iterator[None]:
    told: set[str] = set()

    def show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
        if str(message) not in told:
            told.add(str(message))
            tell("warning", message)

    try:
        # A summary is printed after the library's call, and still needs the plugins' metrics.
        with (
            using(Interface(is_command=True)),
            warnings.catch_warnings(),
            listening(_Progress()),
            plugin_scope(),
        ):
            warnings.simplefilter("always", EvalframeWarning)
            warnings.showwarning = show_warning
            yield
    except InputError as error:
        tell("error", error)
        raise typer.Exit(BAD_INPUT) from None
    except (EnvironmentFailure, OSError) as error:
        tell("error", error)
        raise typer.Exit(ENVIRONMENT_FAILED) from None


def given(context: typer.Context, *but: str) -> dict[str, Any]:
    """The flags that were given, as keyword arguments of the command's Python function."""
    return {
        name: value
        for name, value in context.params.items()
        if name not in but and value != () and value is not False
    }
