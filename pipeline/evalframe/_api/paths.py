"""The local paths that users give to the public functions."""

import os
from pathlib import Path
from typing import Any

from evalframe._errors import InputError


def local_path(given: Any, wanted: str) -> Path:
    """With `~` as the home folder: no shell expands it in Python, or in `--out=~/results`."""
    if not isinstance(given, str | os.PathLike):
        raise InputError(f"Give {wanted}, not a {type(given).__name__}.")
    return Path(os.path.expanduser(given))


def out_folder(given: Any) -> Path:
    return local_path(given, "the path of a folder to write the tables to")
