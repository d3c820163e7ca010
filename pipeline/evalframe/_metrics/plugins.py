"""Loads the Python files and modules in which users declare their own metrics."""

import runpy
import sys
import threading
from collections.abc import Iterable, Iterator, Mapping
from importlib import import_module
from pathlib import Path
from types import FunctionType, ModuleType

from evalframe._errors import InputError
from evalframe._interface import option
from evalframe._metrics.catalogue import CATALOGUE

# A thread must not ask what a module declared while another is still importing it.
_LOADING = threading.RLock()


def load_plugins(plugins: Iterable[str]) -> None:
    """Their metrics are in force as long as the `plugin_scope` around this call."""
    for plugin in plugins:
        try:
            with _LOADING, CATALOGUE.declaring_for_call(plugin):
                if plugin.endswith(".py") or Path(plugin).is_file():
                    namespace = runpy.run_path(plugin)
                else:
                    namespace = vars(import_module(plugin))
                CATALOGUE.recall([plugin, *_modules_in(namespace)])
        except Exception as error:  # Users' code can raise anything.
            raise InputError(
                f"{option('plugin', plugin)} could not be loaded: {type(error).__name__}: {error}"
            ) from error


def _modules_in(namespace: Mapping[str, object]) -> Iterator[str]:
    """Those that a plugin imports, or takes a function from."""
    for value in namespace.values():
        if isinstance(value, ModuleType):
            # `import package.module` binds only the package's name.
            prefix = f"{value.__name__}."
            yield from (name for name in list(sys.modules) if f"{name}.".startswith(prefix))
        elif isinstance(value, FunctionType):
            yield value.__module__
