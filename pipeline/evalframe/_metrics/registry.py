"""The metrics that are declared, and how long each lasts.

A metric that the program declares lasts for the process. One from `--plugin` lasts only for the
call that named the plugin, so that it cannot change the results of a later call or another thread.

A plugin may import a module that declares metrics. Python runs that module only once, so its
metrics would be missing from the next call that loads the plugin, or if the program later imported
the module itself. They are therefore kept in two more places: `_by_module` and `_imported`.
"""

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

# The metrics of the present call's plugins. None outside any `plugin_scope`.
_of_call: ContextVar[dict[Any, Any] | None] = ContextVar("plugin_metrics", default=None)
# The plugin that is being loaded, and the modules that were imported before it.
_loading: ContextVar[tuple[str, set[str]] | None] = ContextVar("loading_plugin", default=None)


class Registry(MutableMapping[K, V]):
    """Looks in the call's plugins, the program's own metrics, `_imported`, then the built-ins."""

    def __init__(self) -> None:
        self._of_process: dict[K, V] = {}
        """The built-in metrics, and those that the program declared itself."""
        self._imported: dict[K, V] = {}
        """From modules that a plugin imported. Any call may name them, but none is a default."""
        self._by_module: dict[str, dict[K, V]] = {}
        """The same metrics as they were declared, by module and by plugin, for `recall`."""

    def __getitem__(self, key: K) -> V:
        own = self._of_process.get(key)
        declared = {} if own is None or own.built_in else self._of_process
        for entries in (_of_call.get() or {}, declared, self._imported):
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
            # The program has declared it anew, as by reloading a module, so forget the old one.
            for entries in list(self._by_module.values()):
                entries.pop(key, None)
            return
        of_call[key] = value
        plugin, before = loading
        if modules := set(_modules_being_run()) - before:
            self._imported[key] = replace(value, default=False)
            for name in (plugin, *modules):
                self._by_module.setdefault(name, {})[key] = value

    def __delitem__(self, key: K) -> None:
        if key not in self._of_process and key not in self._imported:
            raise KeyError(key)
        for entries in (self._of_process, self._imported, *self._by_module.values()):
            entries.pop(key, None)

    @contextmanager
    def declaring_for_call(self, plugin: str) -> Iterator[None]:
        """While this lasts, a declared metric belongs to the present call, not to the process."""
        # A plugin's file runs as the module <run_path>. It runs on every load, so it is not kept.
        token = _loading.set((plugin, {*sys.modules, "<run_path>"}))
        try:
            yield
        finally:
            _loading.reset(token)

    def recall(self, names: Iterable[str]) -> None:
        """Gives the present call the metrics that these declared when they were first imported."""
        if (of_call := _of_call.get()) is not None:
            for name in names:
                for key, value in self._by_module.get(name, {}).items():
                    of_call.setdefault(key, value)

    def _keys(self) -> list[K]:
        return list(self._of_process | self._imported | (_of_call.get() or {}))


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
    """The modules whose import is under way in this thread."""
    for frame, _ in traceback.walk_stack(None):
        if frame.f_code.co_name == "<module>" and frame.f_globals.get("__name__") in sys.modules:
            yield frame.f_globals["__name__"]
