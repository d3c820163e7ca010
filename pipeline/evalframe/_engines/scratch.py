"""Temporary folders that a later run removes if their own run was killed.

A run holds its folder's lock, which the operating system releases however the process ends.
"""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

_PREFIX = "evalframe-spill-"
# This subfolder is made after locking, so a folder without it is still new and is left alone.
_CONTENTS = "rows"


@contextmanager
def scratch_folder() -> Iterator[Path]:
    # Once the lock is released, another run's sweep can take it and make the removal here fail.
    # That sweep then removes the folder itself.
    folder = tempfile.TemporaryDirectory(prefix=_PREFIX, ignore_cleanup_errors=True)
    with folder as name, _locked(Path(name), wait=True):
        contents = Path(name, _CONTENTS)
        contents.mkdir()
        yield contents


def sweep_dead_folders() -> None:
    """Best effort: a run that never spills must not fail for the state of TMPDIR."""
    with suppress(OSError):
        for folder in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
            # A live run's lock raises a timeout, which is an OSError too.
            with suppress(OSError):
                if _is_ours(folder) and (folder / _CONTENTS).is_dir():
                    with _locked(folder, wait=False):
                        shutil.rmtree(folder)


def _is_ours(folder: Path) -> bool:
    is_users = os.name != "posix" or folder.lstat().st_uid == os.getuid()
    return is_users and not folder.is_symlink()


def _locked(folder: Path, wait: bool) -> AbstractContextManager[object]:
    from filelock import FileLock  # Slow to import, and most runs never spill.

    # A worker thread takes the lock, and the caller's thread releases it.
    return FileLock(folder / "lock", blocking=wait, thread_local=False)
