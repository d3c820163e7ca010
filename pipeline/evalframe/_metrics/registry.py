"""Keeps what a call's plugins declare apart from what the whole process has declared."""

import traceback
from collections.abc import Iterator, MutableMapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

K = TypeVar("K")
V = TypeVar("V")

_of_call: ContextVar[dict[Any, Any] | None] = ContextVar("plugin_metrics", default=None)
_declarers: ContextVar[set[str] | None] = ContextVar("declaring_modules", default=None)


class Registry(MutableMapping[K, V]):
    """The process's entries, overlaid with those of the present call's plugins."""

    def __init__(self) -> None:
        self._of_process: dict[K, V] = {}

    def __getitem__(self, key: K) -> V:
        return self._visible()[key]

    def __iter__(self) -> Iterator[K]:
        return iter(self._visible())

    def __len__(self) -> int:
        return len(self._visible())

    def __setitem__(self, key: K, value: V) -> None:
        of_call, declarers = _of_call.get(), _declarers.get()
        if of_call is None or declarers is None:
            self._of_process[key] = value
        else:
            of_call[key] = value
            declarers.update(_modules_being_imported())

    def __delitem__(self, key: K) -> None:
        del self._of_process[key]

    def _visible(self) -> dict[K, V]:
        return self._of_process | (_of_call.get() or {})


@contextmanager
def plugin_scope() -> Iterator[None]:
    """Plugins that are loaded inside last until the outermost scope ends. Also a decorator."""
    outer = _of_call.get()
    token = _of_call.set({} if outer is None else outer)
    try:
        yield
    finally:
        _of_call.reset(token)


@contextmanager
def declaring_for_call(declarers: set[str]) -> Iterator[None]:
    """Declarations inside go to the scope; `declarers` gains the modules that led to them."""
    token = _declarers.set(declarers)
    try:
        yield
    finally:
        _declarers.reset(token)


def _modules_being_imported() -> Iterator[str]:
    for frame, _ in traceback.walk_stack(None):
        if frame.f_code.co_name == "<module>":
            yield frame.f_globals.get("__name__", "")
