"""The paths and addresses that users give to the public functions."""

import os
from pathlib import Path
from typing import Any

from evalframe._errors import InputError
from evalframe._object_store import checked_address


def local_path(given: Any, wanted: str) -> Path:
    """With `~` as the home folder: no shell expands it in Python, or in `--out=~/results`."""
    if not isinstance(given, str | os.PathLike):
        raise InputError(f"Give {wanted}, not a {type(given).__name__}.")
    return Path(os.path.expanduser(given))


def path_or_address(given: Any, wanted: str) -> Path | str:
    """An object store's address stays text, since a Path would drop one of its two slashes."""
    if isinstance(given, str) and "://" in given:
        return checked_address(given)
    return local_path(given, wanted)


def out_folder(given: Any) -> Path | str:
    return path_or_address(given, "the path of a folder to write the tables to")
