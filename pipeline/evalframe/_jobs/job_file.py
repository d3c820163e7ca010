"""Reads a job from a file or a dict, and checks all that can be checked without its data."""

import glob
import math
import re
import tomllib
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from msgspec.structs import replace

from evalframe._errors import InputError
from evalframe._evaluation import check_options
from evalframe._evaluation.references import needs_a_value
from evalframe._interface import job_keys
from evalframe._jobs.definition import Gate, Job, NightlyJob
from evalframe._jobs.gate_rules import check_gate
from evalframe._jobs.variables import expand
from evalframe._joining import Labels, Lookup
from evalframe._object_store import redacted
from evalframe._options import S, parse

Joined = TypeVar("Joined", bound=Lookup)
_NIGHTLY_KEYS = ("time", "period", "lookback", "gate_lag")


def load_job(path: Path) -> Job:
    """The checked job, with its paths made relative to the working folder."""
    given = _read(path)
    with within(str(path)):
        return parse_job(given, path.parent)


def parse_job(keys: Mapping[str, Any], home: Path) -> Job:
    """The checked job. Its relative paths start from `home`."""
    given = {key: value for key, value in keys.items() if value is not None}
    is_nightly = any(key in given for key in _NIGHTLY_KEYS)
    if "labels" in given:
        with within("[labels]"):
            given["labels"] = _parse(Labels, _table(given["labels"]))
        if is_nightly:
            given.setdefault("gate_lag", given["labels"].wait)
    given["lookup"] = _sections(Lookup, "lookup", given.get("lookup", []))
    given["gate"] = _sections(Gate, "gate", given.get("gate", []))
    job = _anchored(_parse(NightlyJob if is_nightly else Job, given), home)
    check_job(job)
    return job


@contextmanager
def within(place: str) -> Iterator[None]:
    """Begin an error's message with where it arose."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


@contextmanager
def within_gate(gate: Gate) -> Iterator[None]:
    """A gate's own keys stand in for the job's `by` and `metrics`."""
    with within(f"gate {gate.name!r}"), job_keys(by="segment_by", metrics="metric"):
        yield


def _read(path: Path) -> dict[str, Any]:
    if not path.exists() and re.match(r"[\w+:]{2,}:/", path.as_posix()):
        # The address is not repeated, since it may hold a password.
        raise InputError("A job file cannot be read from an address. Give the path of a TOML file.")
    if not path.exists() or path.is_dir():
        raise InputError(f"There is no job file {path}. Give the path of a TOML file.")
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path} is not valid TOML in UTF-8: {error}.") from None


def _parse(kind: type[S], given: Mapping[str, Any]) -> S:
    """`parse`, in the words of a job file."""
    with job_keys(*kind.__struct_fields__):
        return parse(kind, given)


def _table(given: Any) -> Mapping[str, Any]:
    if not isinstance(given, Mapping):
        raise InputError(f"This must be a section with keys of its own, not {given!r}.")
    return given


def _sections(kind: type[S], name: str, given: Any) -> list[S]:
    parsed = []
    for number, section in enumerate(
        given if isinstance(given, list | tuple) else [given], start=1
    ):
        with within(f"[[{name}]] number {number}"):
            parsed.append(_parse(kind, _table(section)))
    return parsed


def _anchored(job: Job, home: Path) -> Job:
    def local(name: str) -> str:
        return name if "://" in name else str(home / Path(name).expanduser())

    def pattern(given: str) -> str:
        name = expand(given, "inputs")
        if re.search(r"[*?\[]", name) and "://" not in name and not Path(local(name)).exists():
            return str(Path(glob.escape(str(home))) / Path(name).expanduser())
        return local(name)

    def joined(table: Joined) -> Joined:
        return replace(table, inputs=tuple(map(pattern, table.inputs)))

    job = replace(
        job, labels=job.labels and joined(job.labels), lookup=tuple(map(joined, job.lookup))
    )
    plugins = tuple(local(name) if name.endswith(".py") else name for name in job.plugin)
    inputs = tuple(map(pattern, job.inputs))
    return replace(
        job, inputs=inputs, out=job.out and local(expand(job.out, "out")), plugin=plugins
    )


def check_job(job: Job) -> None:
    if not job.inputs:
        raise InputError('`inputs` is empty. Name the predictions: inputs = ["predictions/"].')
    if job.labels and not (job.labels.inputs and job.labels.on):
        raise InputError('[labels] needs both: inputs = ["labels/"] and on = ["id"].')
    if not all(lookup.inputs and lookup.on for lookup in job.lookup):
        raise InputError('Each [[lookup]] needs both: inputs = ["shops.csv"] and on = ["shop"].')
    if job.labels and isinstance(absent := job.labels.absent, float) and not math.isfinite(absent):
        raise InputError(f"[labels]: `absent` cannot be {absent}. Give a label or a finite number.")
    tables = (*filter(None, [job.labels]), *job.lookup)
    for name in (*job.inputs, *(name for table in tables for name in table.inputs)):
        if job.out and Path(job.out).resolve().is_relative_to(Path(name).resolve()):
            raise InputError(
                f"`out` is inside the input {redacted(name)}, where the next run would read its "
                "tables. Keep the two apart."
            )
    if isinstance(job, NightlyJob):
        _check_nightly(job)
    elif job.labels and job.labels.wait is not None:
        raise InputError(
            "[labels]: `wait` counts periods, and the job has none. Set `time` and `period`, or "
            "leave `wait` out, so that `absent` applies to every row."
        )
    check_options(job)
    for text in job.reference:
        if "=" not in text:
            raise needs_a_value(text)
    for name, count in Counter(gate.name for gate in job.gate).items():
        if count > 1:
            raise InputError(f"{count} gates are named {name!r}. Give each a name of its own.")
    for gate in job.gate:
        with within_gate(gate):
            check_gate(gate, job)


def _check_nightly(job: NightlyJob) -> None:
    if job.labels:
        with within("[labels]"):
            _check_waiting(job.labels, job)
    if job.gate_lag > job.lookback:
        raise InputError(
            f"gate_lag = {job.gate_lag} reaches further back than lookback = {job.lookback}. "
            "Gates judge a period that the run restates, so raise lookback."
        )
    if job.tune_where is not None:
        raise InputError(
            "A nightly job cannot use tune_where: the threshold would move from period to period. "
            "Tune it once with `evalframe evaluate`, and give that number as `threshold`."
        )
    for bands in job.bin:
        if re.search(r"=\s*q\d+\s*$", bands, re.IGNORECASE):
            raise InputError(
                f"A nightly job cannot use the quantile bands of bin = {bands!r}: they would move "
                'from period to period. Give fixed edges, such as "age=18,30,50".'
            )


def _check_waiting(labels: Labels, job: NightlyJob) -> None:
    if labels.absent is not None and labels.wait is None:
        raise InputError(
            f"`absent` needs `wait`: how many {job.period}s it takes until nearly every label has "
            "come. Until then, a missing label means nothing."
        )
    if labels.absent is None and labels.wait is not None:
        raise InputError(
            "`wait` says when a missing label starts to mean `absent`. Set that too, as in "
            "absent = 0. To hold back only the gates, use gate_lag."
        )
    if job.wait > job.lookback:
        raise InputError(
            f"wait = {job.wait} reaches further back than lookback = {job.lookback}, so no "
            f"{job.period} would be restated once it is old enough. Raise lookback."
        )
