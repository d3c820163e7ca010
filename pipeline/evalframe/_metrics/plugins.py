"""Loads the Python files and modules in which users declare their own metrics."""

import runpy
from collections.abc import Iterable
from importlib import import_module
from pathlib import Path

from evalframe._errors import InputError


def load_plugins(plugins: Iterable[str]) -> None:
    for plugin in plugins:
        try:
            if plugin.endswith(".py") or Path(plugin).is_file():
                runpy.run_path(plugin)
            else:
                import_module(plugin)
        except Exception as error:  # Users' code can raise anything.
            raise InputError(
                f"--plugin {plugin} could not be loaded: {type(error).__name__}: {error}"
            ) from error
