"""A first job file for an input, with comments on what was assumed and what is left to decide."""

import json
import re
import textwrap
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from evalframe._dataset.roles import Roles
from evalframe._errors import listing
from evalframe._evaluation import Evaluation
from evalframe._interface import flag
from evalframe._jobs.job_file import parse_job
from evalframe._jobs.variables import escape
from evalframe._metrics.selection import label_column, parse_metric
from evalframe._records import record
from evalframe._tables import OVERALL
from evalframe._tasks import TASKS
from evalframe._wording.names import printable

_PASSWORD = re.compile(r"(://[^:/@]*:)[^/]*(?=@)|([?&]password=)[^&]*")
_PLACED = ("out", "task", "time", "period", "timezone", "labels")
"""The given options that are written with a section of their own, and not with the rest."""


@record
class Starter:
    inputs: Sequence[str]
    given: Mapping[str, Any]
    """The options that the user gave, which are `evaluate`'s."""
    columns: Sequence[str]
    roles: Roles
    evaluation: Evaluation
    """Of the input, with those options."""

    def text(self) -> str:
        """The file. Raises where the options suit an evaluation, but not a job."""
        sections = (self._paths, self._columns, self._periods, self._rest, self._labels, self._gate)
        blocks = ("\n".join(section()) for section in sections)
        text = "\n\n".join(filter(None, blocks)) + "\n"
        keys = tomllib.loads(text) | {"inputs": list(map(escape, self.inputs))}
        keys.pop("labels", None)  # Their address may need a variable that is not set yet.
        parse_job(keys, Path())
        return text

    def _paths(self) -> Iterator[str]:
        newest = self.evaluation.tables["metrics"]["period"].max()
        date = f" {flag('date')} {newest!s}" if newest else ""
        yield _comment(f"Try this job with: evalframe run job.toml{date} {flag('dry_run')}")
        yield ""
        yield _comment("Paths start from this file's folder. ${NAME} is an environment variable.")
        yield from _inputs(self.inputs, "INPUT_PASSWORD")
        if "out" not in self.given:
            yield _comment("Decide: where the tables go. It may be an s3:// address.")
        yield _key("out", escape(self.given.get("out", "store" if newest else "results")))

    def _columns(self) -> Iterator[str]:
        if "task" not in self.given:
            yield _comment("Assumed from the values in the input.")
        yield _key("task", self.evaluation.task)
        roles = self.roles
        found = {
            "truth": roles.truths,
            "score": roles.scores,
            "prediction": roles.predictions,
            "model": roles.model,
        }
        if assumed := {key: name for key, name in found.items() if name and key not in self.given}:
            yield _comment("Assumed from the columns' names.")
            yield from (_key(key, name) for key, name in assumed.items())
        if TASKS[self.evaluation.task].has_cutoff and "positive" not in self.given:
            yield _comment("Assumed: the positive label is 1 or true. If not, set `positive`.")
        if self._lacks_threshold:
            yield _comment(
                "Decide: the score from which a row is flagged. Unset, it is 0.5 for scores in "
                "[0, 1], and gates cannot use a metric such as recall."
            )
            yield _offer("threshold", 0.5)

    @property
    def _lacks_threshold(self) -> bool:
        is_decided = "threshold" in self.given or self.roles.predictions
        return "threshold" in TASKS[self.evaluation.task].own_options and not is_decided

    def _periods(self) -> Iterator[str]:
        if "time" not in self.given:
            yield _comment(
                "Assumed: a one-off check of all the input, as in CI. For a nightly job, set "
                "`time` to the column that dates each row, and `period` to day, week or month."
            )
            if "timezone" in self.given:
                yield _key("timezone", self.given["timezone"])
            return
        period = self.given.get("period", "day")
        yield _key("time", self.given["time"])
        for key, default, advice in (
            ("period", "day", "It may also be week or month."),
            ("timezone", "UTC", "Days begin at midnight in this zone, such as Europe/Berlin."),
        ):
            if key not in self.given:
                yield _comment(f"Assumed. {advice}")
            yield _key(key, self.given.get(key, default))
        yield _comment(f"Decide: how many earlier {period}s each run restates, for late labels.")
        yield _key("lookback", 7 if period == "day" else 1)
        yield _comment(f"Decide: how many {period}s it takes until most labels are in. Gates wait.")
        yield _offer("gate_lag", 3 if period == "day" else 1)

    def _rest(self) -> Iterator[str]:
        yield from (_key(key, value) for key, value in self.given.items() if key not in _PLACED)
        roles = self.roles
        used = {column.name for column in roles.columns.values()}
        used |= {roles.model or "", roles.weight or "", self.given.get("time", ""), *roles.ids}
        used.add(roles.query or "")
        if "by" not in self.given and (free := [one for one in self.columns if one not in used]):
            yield _comment(
                f"Decide: set `by` to the columns to segment by, of {listing(free, 20)}."
            )
        models = self.evaluation.tables["metrics"]["model"].unique(maintain_order=True)
        if "baseline" not in self.given and len(models) > 1:
            lacks_id = roles.model and not roles.of_units.ids
            pairing = ", and `id` to what names an example" if lacks_id else ""
            yield _comment(
                f"Decide: to compare models, set `baseline` to one of {listing(models)}{pairing}."
            )

    def _labels(self) -> Iterator[str]:
        if "labels" not in self.given:
            if not self.given.get("value"):
                yield _comment("Assumed: the truth is in the input. If it is not, add [labels].")
            return
        yield "[labels]"
        yield from _inputs([self.given["labels"]], "LABELS_PASSWORD")
        if self.roles.query:
            yield _key("on", list(self.roles.row_names.values()))
            yield _comment(
                "Assumed: a key has one label. For corrections, set `latest` to the column that "
                "orders them."
            )
            return
        yield _key("on", self.given["id"])
        yield _comment(
            "Assumed: a key has one label, and a row without one is left out. For corrections, set "
            "`latest` to the column that orders them. If only positives get a label, set `absent`"
            + (" and `wait`." if "time" in self.given else ".")
        )

    def _gate(self) -> Iterator[str]:
        rows = self.evaluation.tables["metrics"].filter(
            pl.col("better").is_in(["higher", "lower"]),
            pl.col("value").is_finite(),
            pl.col("fold").is_null(),
            pl.col("target").is_null(),
            grain="all",
            segment_by=OVERALL,
        )
        rows = rows.with_columns(label=label_column())
        usable = (
            label
            for label in rows["label"]
            if not (
                self._lacks_threshold and parse_metric(label, self.evaluation.task).needs_threshold
            )
        )
        if (metric := next(usable, None)) is None:
            yield _comment("Decide: what must hold. Until you add a [[gate]], no run fails.")
            return
        rows = rows.filter(label=metric)
        is_floor = rows["better"][0] == "higher"
        worst = float(f"{min(rows['value']) if is_floor else max(rows['value']):.3g}")
        yield _comment(
            "Decide: what must hold. Until there is a gate, no run fails. On all of this input, "
            f"the worst model's {metric} is {worst}; leave some room from that."
        )
        yield "# [[gate]]"
        yield _offer("name", f"{metric}-holds")
        yield _offer("metric", metric)
        yield _offer("min" if is_floor else "max", worst)


def _inputs(names: Sequence[str], variable: str) -> Iterator[str]:
    """A job file gets committed, so a variable takes the place of an address's password."""
    plain = list(map(escape, names))
    hidden = [_PASSWORD.sub(rf"\1\2${{{variable}}}", one) if "://" in one else one for one in plain]
    if hidden != plain:
        yield _comment(f"Set {variable} to the password, as it was written in the address.")
    yield _key("inputs", hidden)


def _key(name: str, value: object) -> str:
    """TOML writes text, numbers and lists as JSON does, but it also escapes the DEL character."""
    return f"{name} = " + json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")


def _offer(name: str, value: object) -> str:
    """A key that works once its # is removed."""
    return f"# {_key(name, value)}"


def _comment(text: str) -> str:
    return textwrap.fill(printable(text), 100, initial_indent="# ", subsequent_indent="# ")
