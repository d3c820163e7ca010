"""A job's two inputs, and which of them each column comes from."""

from collections.abc import Mapping
from datetime import date
from functools import partial
from pathlib import Path, PurePath

import polars as pl
from msgspec.structs import replace

from evalframe._dataset.conditions import Condition
from evalframe._inputs import TableSource, open_source
from evalframe._inputs.listing import is_hidden, list_local
from evalframe._jobs.definition import Job, Labels
from evalframe._source import Engine, Kind, Want, as_text, find_column, require_column


class Feed:
    def __init__(self, job: Job) -> None:
        self.predictions = open_source(job.inputs, job)
        self.columns = list(self.predictions.columns)
        self.description = list(self.predictions.description)
        self.time = Want(require_column(self.columns, job.time, "time"), Kind.TIME, job.timezone)
        self.labels: TableSource | None = None
        self.keys: dict[str, Want] = {}
        """What the two are joined on, as the predictions spell it; `label_keys` is its twin."""
        self.label_keys: dict[str, Want] = {}
        self._from_labels: set[str] = set()
        self._truths: dict[str, Want] = {}
        self.job = job
        """The job as it is evaluated."""
        if job.labels:
            self._add_labels(job, job.labels)

    def _add_labels(self, job: Job, given: Labels) -> None:
        truths = job.truth or ("y_true",)
        self.labels = _open_labels(job, given, truths)
        self.description += self.labels.description
        theirs = self.labels.columns
        for number, name in enumerate(given.on):
            ours = require_column(self.columns, name, "on", "the predictions")
            its = require_column(theirs, name, "on", "the labels")
            kind = Kind.TIME if ours == self.time.column else Kind.ID
            self.keys[f"job_key_{number}"] = Want(ours, kind, job.timezone)
            self.label_keys[f"job_key_{number}"] = Want(its, kind, job.timezone)
        # The labels' truth outranks a placeholder in the predictions; any other column does not.
        for truth in truths:
            column = require_column(theirs, truth, "truth", "the labels")
            self._from_labels.add(column)
            self._truths[f"job_truth_{len(self._truths)}"] = Want(column, Kind.VALUE)
            self.columns = [name for name in self.columns if not find_column([name], truth)]
        self._from_labels |= {name for name in theirs if not find_column(self.columns, name)}
        self.columns += [name for name in theirs if name in self._from_labels]
        if job.where and self._reads_labels(job.where):
            # A row that cannot be filtered until its label comes is still waiting, not unwanted.
            truth = require_column(theirs, truths[0], "truth").replace('"', '""')
            self.job = replace(job, where=f'COALESCE(({job.where}\n), "{truth}" IS NULL)')

    def _reads_labels(self, where: str) -> bool:
        wants = Condition.parse(where, "where").wants(self.columns)
        return bool(self.divide(wants)[1])

    def divide(self, wants: Mapping[str, Want]) -> tuple[dict[str, Want], dict[str, Want]]:
        """What to read from the predictions, and what from the labels."""
        theirs = {
            key: want
            for key, want in wants.items()
            if want.kind is not Kind.POSITION and want.column in self._from_labels
        }
        return {key: want for key, want in wants.items() if key not in theirs}, theirs

    def example_keys(self, engine: Engine, start: date, end: date) -> tuple[str, str] | None:
        """A key of the predictions and one of the labels, or None where there is no label."""
        if self.labels is None:
            return None
        least = partial(_least_key, list(self.keys))
        labels = self.labels.load(engine, self.label_keys | self._truths)
        if not (theirs := labels.reduce(least, _least_of_all)):
            return None
        predictions = self.predictions.within(self.time.column, self.time.timezone, start, end)
        return predictions.load(engine, self.keys).reduce(least, _least_of_all) or "null", theirs


def _least_key(keys: list[str], batch: pl.DataFrame) -> str:
    least = batch.drop_nulls().select(keys).bottom_k(1, by=keys)
    return ", ".join(repr(cell) for column in least for cell in as_text(column))


def _least_of_all(keys: list[str]) -> str:
    return min(filter(None, keys), default="")


def _open_labels(job: Job, labels: Labels, truths: tuple[str, ...]) -> TableSource:
    """On a job's first nights, the labels' folder may well be empty."""
    if inputs := [name for name in labels.inputs if not _is_empty_folder(Path(name))]:
        return open_source(inputs, job)
    return open_source(pl.DataFrame(schema=dict.fromkeys((*labels.on, *truths), pl.Null)), job)


def _is_empty_folder(path: Path) -> bool:
    """Of all but what is hidden, such as _SUCCESS or a writer's _temporary folder."""
    if not path.is_dir():
        return False
    _, names = list_local(str(path))
    return all(any(map(is_hidden, PurePath(name).parts)) for name in names or ())
