"""Loads the Python files and modules in which users declare their own metrics."""

import runpy
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

from evalframe._errors import InputError
from evalframe._interface import option
from evalframe._metrics.registry import declaring_for_call

# Loading changes sys.modules for a while, and all threads share that.
_LOADING = threading.RLock()


def load_plugins(plugins: Iterable[str]) -> None:
    """Their metrics last as long as the `plugin_scope` around this call."""
    for plugin in plugins:
        try:
            with _LOADING, _forgetting_declarers():
                if plugin.endswith(".py") or Path(plugin).is_file():
                    runpy.run_path(plugin)
                else:
                    import_module(plugin)
        except Exception as error:  # Users' code can raise anything.
            raise InputError(
                f"{option('plugin', plugin)} could not be loaded: {type(error).__name__}: {error}"
            ) from error


@contextmanager
def _forgetting_declarers() -> Iterator[None]:
    """Python runs a module once, so one that stayed imported would declare nothing next time."""
    before = set(sys.modules)
    declarers: set[str] = set()
    try:
        with declaring_for_call(declarers):
            yield
    finally:
        # A package's submodules go with it, or the package would come back without them.
        prefixes = tuple(f"{name}." for name in declarers - before)
        for name in set(sys.modules) - before:
            if f"{name}.".startswith(prefixes):
                module = sys.modules.pop(name)
                package, _, attribute = name.rpartition(".")
                if getattr(sys.modules.get(package), attribute, None) is module:
                    delattr(sys.modules[package], attribute)
