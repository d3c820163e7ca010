"""How a memory limit is shared out between batches, kept rows and results."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import polars as pl

from evalframe._errors import InputError
from evalframe._interface import option
from evalframe._notices import warn
from evalframe._records import record

MB = 10**6
SMALLEST_LIMIT = 64 * MB
# Python and its libraries, including the free pages that their allocators keep.
INTERPRETER_BYTES = 300 * MB
DEFAULT_SHARE = 0.5
# Larger batches fall out of the processor's cache and get slower.
MOST_BATCH_ROWS = 600_000
WORKING_BYTES_PER_ROW = 400

_UNITS = {"": 0, "k": 1, "m": 2, "g": 3, "t": 4}
_OWN_CGROUPS = Path("/proc/self/cgroup")
_CGROUPS = Path("/sys/fs/cgroup")


@record
class Budget:
    batch_rows: int
    workers: int
    kept_bytes: int
    """Kept rows beyond this go to disk."""
    result_bytes: int


def budget_for(memory_limit: str | int | None) -> Budget:
    limit = _default_limit() if memory_limit is None else _checked_limit(memory_limit)
    usable = max(limit - INTERPRETER_BYTES, SMALLEST_LIMIT)
    working_rows = int(0.35 * usable / WORKING_BYTES_PER_ROW)
    workers = max(1, min(pl.thread_pool_size(), working_rows // 100_000))
    if 1 < workers < working_rows // MOST_BATCH_ROWS:
        workers += 1  # It keeps a core busy while another worker waits for Python's lock.
    return Budget(
        batch_rows=min(MOST_BATCH_ROWS, working_rows // workers),
        workers=workers,
        kept_bytes=int(0.3 * usable),
        result_bytes=int(0.6 * usable),
    )


def _checked_limit(given: str | int) -> int:
    size = re.fullmatch(r"\s*(\d+(?:\.\d+)?)\s*([kmgt]?)(i?)b?\s*", str(given), re.IGNORECASE)
    if not size:
        raise InputError(
            f"{option('memory_limit')} cannot be {given!r}. Write a size such as 2GB or 512MB."
        )
    limit = int(float(size[1]) * (1024 if size[3] else 1000) ** _UNITS[size[2].lower()])
    if limit < SMALLEST_LIMIT:
        raise InputError(
            f"{option('memory_limit', given)} is too small to work in. Give 500MB or more."
        )
    if limit < INTERPRETER_BYTES + SMALLEST_LIMIT:
        warn(
            f"{option('memory_limit', given)} bounds the work only: Python and its libraries take "
            f"about {INTERPRETER_BYTES // MB}MB besides."
        )
    return limit


def _default_limit() -> int:
    import psutil

    return int(DEFAULT_SHARE * min([psutil.virtual_memory().total, *_cgroup_limits()]))


def _cgroup_limits() -> Iterator[int]:
    """The memory limits of this cgroup and its ancestors, as containers, systemd or Slurm set."""
    listed = ""
    with suppress(OSError):
        listed = _OWN_CGROUPS.read_text(errors="surrogateescape")
    own = dict(line.split(":", 2)[1:] for line in listed.splitlines())
    # Version 2 has one hierarchy, with no name. Version 1 has one for each controller.
    for hierarchy, file in (("", "memory.max"), ("memory", "memory.limit_in_bytes")):
        group = Path(own.get(hierarchy, "").lstrip("/"))
        for folder in (group, *group.parents):
            # No limit reads "max", and a container sees only its own part of the hierarchy.
            with suppress(OSError, ValueError):
                yield int((_CGROUPS / hierarchy / folder / file).read_text())
