"""A registry in which a plugin's metrics last for one call, and all others for the process."""

import sys
import traceback
from collections.abc import Iterable, Iterator, MutableMapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from evalframe._metrics.catalogue import Declaration

K = TypeVar("K")
V = TypeVar("V", bound="Declaration")

_of_call: ContextVar[dict[Any, Any] | None] = ContextVar("plugin_metrics", default=None)
# The plugin that is being loaded, and the modules that were imported before it.
_loading: ContextVar[tuple[str, set[str]] | None] = ContextVar("loading_plugin", default=None)


class Registry(MutableMapping[K, V]):
    """The process's entries, overlaid with those of the present call's plugins.

    Python runs a module once, so the entries of a module that a plugin imports are remembered. A
    later plugin gets them by `recall`. In any other call they are dormant: no defaults, but there
    to be named, since the program's own later import of that module cannot declare them again.
    """

    def __init__(self) -> None:
        self._of_process: dict[K, V] = {}
        self._dormant: dict[K, V] = {}
        self._remembered: dict[str, dict[K, V]] = {}

    def __getitem__(self, key: K) -> V:
        own = self._of_process.get(key)
        # A dormant entry replaces a built-in, but not one that the program declared itself.
        declared = {} if own is None or own.built_in else self._of_process
        for entries in (_of_call.get() or {}, declared, self._dormant):
            if key in entries:
                return entries[key]
        return self._of_process[key]

    def __iter__(self) -> Iterator[K]:
        return iter(self._keys())

    def __len__(self) -> int:
        return len(self._keys())

    def __setitem__(self, key: K, value: V) -> None:
        of_call, loading = _of_call.get(), _loading.get()
        if of_call is None or loading is None:
            self._of_process[key] = value
            # What was remembered is out of date, as when the program reloads the module.
            for entries in list(self._remembered.values()):
                entries.pop(key, None)
            return
        of_call[key] = value
        plugin, before = loading
        if modules := set(_modules_being_run()) - before:
            self._dormant[key] = replace(value, default=False)
            for name in (plugin, *modules):
                self._remembered.setdefault(name, {})[key] = value

    def __delitem__(self, key: K) -> None:
        if key not in self._of_process and key not in self._dormant:
            raise KeyError(key)
        for entries in (self._of_process, self._dormant, *self._remembered.values()):
            entries.pop(key, None)

    @contextmanager
    def declaring_for_call(self, plugin: str) -> Iterator[None]:
        """Declarations inside go to the `plugin_scope` around it."""
        # runpy gives a plugin's file this name while it runs, and that is no module to remember.
        token = _loading.set((plugin, {*sys.modules, "<run_path>"}))
        try:
            yield
        finally:
            _loading.reset(token)

    def recall(self, names: Iterable[str]) -> None:
        """Give the present call what was declared on importing these plugins or modules."""
        if (of_call := _of_call.get()) is not None:
            for name in names:
                for key, value in self._remembered.get(name, {}).items():
                    of_call.setdefault(key, value)

    def _keys(self) -> list[K]:
        return list(self._of_process | self._dormant | (_of_call.get() or {}))


@contextmanager
def plugin_scope() -> Iterator[None]:
    """Plugins that are loaded inside last until the outermost scope ends. Also a decorator."""
    outer = _of_call.get()
    token = _of_call.set({} if outer is None else outer)
    try:
        yield
    finally:
        _of_call.reset(token)


def _modules_being_run() -> Iterator[str]:
    for frame, _ in traceback.walk_stack(None):
        if frame.f_code.co_name == "<module>" and frame.f_globals.get("__name__") in sys.modules:
            yield frame.f_globals["__name__"]
