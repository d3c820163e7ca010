"""What a job holds: `evaluate`'s options, with the store, the labels and the gates."""

from collections.abc import Iterable
from typing import Annotated, Literal, Self, TypeVar

from msgspec import Meta, Struct
from msgspec.structs import replace

from evalframe._evaluation.references import MODEL, split_reference
from evalframe._joining import Labels, Lookup
from evalframe._metrics.selection import parse_metric
from evalframe._options import Grain, Options, TaskName
from evalframe._source import find_column
from evalframe._tables import OVERALL

Count = Annotated[int, Meta(ge=0)]
Text = Annotated[str, Meta(min_length=1)]
Escalation = Literal["warn", "fail"]
BOUNDS = ("min", "max", "max_drop")
GATE_REPLICATES = 1000


class Gate(Struct, frozen=True, kw_only=True):
    name: Text
    metric: str
    segment_by: str = OVERALL
    model: str | None = None
    target: str | None = None
    min: float | None = None
    max: float | None = None
    max_drop: float | None = None
    min_rows: Count = 0
    on_inconclusive: Escalation | None = None

    @property
    def bound(self) -> float:
        return next(bound for bound in (self.min, self.max, self.max_drop) if bound is not None)


class Job(Options, frozen=True, kw_only=True):
    """What every job has. One that is not a `NightlyJob` checks all its input at once."""

    inputs: tuple[str, ...]
    out: Text | None = None
    task: TaskName
    on_inconclusive: Escalation = "warn"
    labels: Labels | None = None
    lookup: tuple[Lookup, ...] = ()
    gate: tuple[Gate, ...] = ()

    @property
    def wait(self) -> int:
        """How many periods old a period must be before its missing labels mean `absent`."""
        return (self.labels and self.labels.wait) or 0

    def bins_for(self, groupings: Iterable[str]) -> tuple[str, ...]:
        """The job's bands for the columns of these groupings."""
        columns = [name for one in groupings for name in (one, *one.split(","))]
        return tuple(
            bands
            for bands in self.bin
            if any(find_column([column], bands.rpartition("=")[0]) for column in columns)
        )

    def references_for(self, groupings: Iterable[str]) -> tuple[str, ...]:
        """The job's references that compare something with just these groupings."""
        kept: set[str | None] = set()
        for one in (self.model or MODEL, *groupings):
            for columns in ([one], one.split(",")):
                found = {
                    next((text for text in self.reference if split_reference(text, [name])), None)
                    for name in columns
                }
                kept |= set() if None in found else found
        return tuple(text for text in self.reference if text in kept)

    def for_gate(self, gate: Gate) -> Self:
        """The options that give just the rows that a gate judges."""
        is_closed = parse_metric(gate.metric, self.task).has_closed_form and self.cluster is None
        return replace(
            self,
            bootstrap=0 if is_closed else max(self.bootstrap, GATE_REPLICATES),
            exact_bootstrap=self.exact_bootstrap and not is_closed,
            metrics=(gate.metric,),
            by=() if gate.segment_by == OVERALL else (gate.segment_by,),
            bin=self.bins_for([gate.segment_by]),
            baseline=None if gate.max_drop is None else self.baseline,
            reference=(),
            no_intervals=False,
            keep_replicates=False,
            curves=0,
        )


class NightlyJob(Job, frozen=True, kw_only=True):
    out: Text
    time: str
    period: Grain
    lookback: Count = 0
    gate_lag: Count = 0


JobT = TypeVar("JobT", bound=Job)
