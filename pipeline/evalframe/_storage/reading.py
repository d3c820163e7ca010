"""Reads any output folder: the flat layout or a nightly store."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from evalframe._errors import EnvironmentFailure, InputError
from evalframe._interface import option
from evalframe._notices import progress
from evalframe._storage import identity, layout
from evalframe._storage.backend import LOCK, Folder
from evalframe._storage.local import LocalFolder, writing
from evalframe._storage.remote import in_parallel
from evalframe._storage.transaction import refuse_half_published, settled


@contextmanager
def at_rest(folder: Folder) -> Iterator[LocalFolder]:
    """The folder's files on disk, with no run half published, for as long as the block lasts."""
    if not isinstance(folder, LocalFolder):
        with _downloaded(folder) as copy:
            yield copy
    elif folder.may_lock() and _is_output(folder):
        with settled(folder):
            yield folder
    else:
        refuse_half_published(folder)
        yield folder


def read_folder(folder: LocalFolder) -> dict[str, pl.LazyFrame]:
    """The tables that are there, by name."""
    return {
        table: pl.scan_parquet(
            [folder.path / name for name in names], glob=False, hive_partitioning=False
        )
        for table, names in _table_files(folder).items()
    }


def _is_output(folder: Folder) -> bool:
    """A folder that was named by mistake must get no lock file."""
    # A copy of a folder often lacks the lock file, so the tables count too.
    is_begun = LOCK in folder.names() or folder.last_commit().is_pending
    return bool(is_begun or layout.flat_files(folder) or layout.period_files(folder))


@contextmanager
def _downloaded(folder: Folder) -> Iterator[LocalFolder]:
    """Takes no lock, so it needs no right to write. If a run commits meanwhile, it starts again."""
    while True:
        if (commit := folder.last_commit()).is_pending:
            _finish_publishing(folder)
            continue
        progress(f"Downloading {folder}")
        with TemporaryDirectory(prefix="evalframe-") as path:
            _copy(folder, Path(path))
            if folder.last_commit() == commit:
                yield LocalFolder(Path(path), copy_of=folder)
                return


def _finish_publishing(folder: Folder) -> None:
    try:
        with settled(folder):
            pass
    except EnvironmentFailure as error:
        # A reader that may not write has still waited for the writer, which may be done by now.
        if folder.last_commit().is_pending:
            raise EnvironmentFailure(
                f"A run has published only part of its files in {folder}, and its work could not "
                f"be finished. {error}"
            ) from None


def _copy(folder: Folder, target: Path) -> None:
    def fetch(name: str) -> None:
        if (content := folder.read(name)) is not None:
            with writing(path := target / name):
                path.parent.mkdir(exist_ok=True)
                path.write_bytes(content)

    periods = chain.from_iterable(layout.period_files(folder).values())
    in_parallel(fetch, [identity.NAME, *layout.flat_files(folder).values(), *periods])


def _table_files(folder: LocalFolder) -> dict[str, list[str]]:
    if not folder.path.is_dir():
        problem = "is a file" if folder.exists() else "does not exist"
        raise InputError(f"{folder} {problem}. Give a folder that evalframe wrote its tables to.")
    found = layout.period_files(folder) or _flat_tables(folder)
    if not found:
        raise InputError(
            f"{folder} holds no evalframe tables. Give the {option('out')} folder of `evalframe "
            "evaluate` or `evalframe slices`, or the `out` folder of a nightly job."
        )
    for name in chain.from_iterable(found.values()):
        layout.own_footer(folder, name)
    return found


def _flat_tables(folder: Folder) -> dict[str, list[str]]:
    """Someone else's Parquet file is passed over; a damaged one is kept, to be reported."""
    return {
        table: [name]
        for table, name in layout.flat_files(folder).items()
        if layout.footer(folder, name) or layout.any_footer(folder, name) is None
    }
