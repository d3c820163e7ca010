"""Warnings and progress. The library only announces them; the command line shows them."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from evalframe._errors import EvalframeWarning

Listener = Callable[[str], None]
_listener: ContextVar[Listener | None] = ContextVar("progress_listener", default=None)


def warn(message: str) -> None:
    warnings.warn(message, EvalframeWarning, stacklevel=2)


def progress(message: str) -> None:
    """Say what is being worked on now."""
    if listener := _listener.get():
        listener(message)


@contextmanager
def listening(listener: Listener | None) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)
