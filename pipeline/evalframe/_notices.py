"""Warnings and progress. The library only announces them; the command line shows them."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from evalframe._errors import EvalframeWarning

Listener = Callable[[str], None]
_listener: ContextVar[Listener | None] = ContextVar("progress_listener", default=None)
_held: ContextVar[list[str] | None] = ContextVar("held_warnings", default=None)


def warn(message: str) -> None:
    if (held := _held.get()) is None:
        warnings.warn(message, EvalframeWarning, stacklevel=2)
    else:
        held.append(message)


@contextmanager
def holding_warnings() -> Iterator[list[str]]:
    """Collect this call's warnings instead of issuing them.

    `warnings.catch_warnings` would not do: it changes the whole process, so two threads that use
    it can leave every later warning silenced.
    """
    held: list[str] = []
    token = _held.set(held)
    try:
        yield held
    finally:
        _held.reset(token)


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
