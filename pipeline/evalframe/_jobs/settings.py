"""The settings that a job's run records in `runs`, and how they differ from a later run's."""

from collections.abc import Iterator, Sequence
from datetime import date
from pathlib import PurePath
from typing import TypeVar

import msgspec
from msgspec.structs import asdict, replace

from evalframe._inputs.faults import redacted
from evalframe._jobs.definition import Job, JobT, NightlyJob
from evalframe._joining import Lookup
from evalframe._metrics.selection import need_truth

# These leave a period's metrics as they are. Most say when, where and how fast it is evaluated.
_HARMLESS = (
    *("out", "lookback", "gate_lag", "on_inconclusive", "gate"),
    *("engine", "memory_limit", "curves"),
)
_PATHS = ("inputs", "plugin")

WithInputs = TypeVar("WithInputs", bound=Job | Lookup)


class Settings(NightlyJob, frozen=True, kw_only=True):
    night: date | None = None
    """The period of --date. The first release did not record it."""
    through: date | None = None
    """A backfill's last night. The gate_status view reads this."""
    matched: float | None = None
    """With `absent` or a ranking, the share of the period's predictions that a label matched."""

    @classmethod
    def of(cls, job: NightlyJob, first: date, last: date, matched: float | None) -> "Settings":
        through = last if last > first else None
        return cls(**asdict(without_secrets(job)), night=first, through=through, matched=matched)


def without_secrets(job: JobT) -> JobT:
    def cleaned(table: WithInputs) -> WithInputs:
        return replace(table, inputs=tuple(map(redacted, table.inputs)))

    labels, lookups = job.labels and cleaned(job.labels), tuple(map(cleaned, job.lookup))
    return replace(cleaned(job), labels=labels, lookup=lookups)


def matched_share(stored: str) -> float | None:
    return _decode(stored).matched


def needed_truth(stored: str) -> bool:
    settings = _decode(stored)
    return need_truth(settings.metrics, settings.task)


def night_of(stored: str) -> date | None:
    return _decode(stored).night


def lags_in(stored: str) -> dict[str, int]:
    settings = _decode(stored)
    return {gate.name: settings.lag_of(gate) for gate in settings.gate}


def changed_settings(stored: str, job: NightlyJob) -> list[str]:
    """Such as `threshold was 0.5 and is now 0.7`."""
    return list(_differences(without_secrets(job), _decode(stored), ""))


def _decode(stored: str) -> Settings:
    return msgspec.json.decode(stored, type=Settings)


def _differences(now: msgspec.Struct, before: msgspec.Struct, section: str) -> Iterator[str]:
    for key, new in asdict(now).items():
        old = getattr(before, key)
        if key in _HARMLESS or old == new or (key in _PATHS and _are_same_paths(old, new)):
            continue
        if isinstance(old, msgspec.Struct) and isinstance(new, msgspec.Struct):
            yield from _differences(new, old, f"[{key}] ")
        elif key == "lookup" and len(old) == len(new):
            for ours, theirs in zip(new, old, strict=True):
                yield from _differences(ours, theirs, "[[lookup]] ")
        else:
            yield f"{section}{key} was {_shown(old)} and is now {_shown(new)}"


def _are_same_paths(old: Sequence[str], new: Sequence[str]) -> bool:
    """Paths are recorded from the working folder, which may differ, so only their ends count."""
    return len(old) == len(new) and all(
        ours == theirs or ".." in (ours, theirs)
        for paths in zip(old, new, strict=True)
        for ours, theirs in zip(*(PurePath(path).parts[::-1] for path in paths), strict=False)
    )


def _shown(value: object) -> str:
    if value is None or value == ():
        return "unset"
    if isinstance(value, tuple) and len(value) == 1:
        value = value[0]
    return msgspec.json.encode(value).decode()
