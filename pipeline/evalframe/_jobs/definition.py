"""What a job holds: `evaluate`'s options, with the store, the labels and the gates."""

from typing import Annotated, Literal

from msgspec import Meta, Struct
from msgspec.structs import replace

from evalframe._metrics.selection import parse_metric
from evalframe._options import Grain, Options, Task
from evalframe._source import find_column
from evalframe._tables import OVERALL

Count = Annotated[int, Meta(ge=0)]
Text = Annotated[str, Meta(min_length=1)]
Escalation = Literal["warn", "fail"]
BOUNDS = ("min", "max", "max_drop")
GATE_REPLICATES = 1000


class Labels(Struct, frozen=True, kw_only=True):
    inputs: tuple[str, ...]
    on: tuple[str, ...]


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
    inputs: tuple[str, ...]
    out: Text
    task: Task
    time: str
    period: Grain
    lookback: Count = 0
    gate_lag: Count = 0
    on_inconclusive: Escalation = "warn"
    labels: Labels | None = None
    gate: tuple[Gate, ...] = ()

    def for_gate(self, gate: Gate) -> "Job":
        """The options that give just the rows that a gate judges."""
        is_closed = parse_metric(gate.metric, self.task).has_closed_form and self.cluster is None
        columns = [gate.segment_by, *gate.segment_by.split(",")]
        bins = [
            bands
            for bands in self.bin
            if any(find_column([column], bands.rpartition("=")[0]) for column in columns)
        ]
        return replace(
            self,
            bootstrap=0 if is_closed else max(self.bootstrap, GATE_REPLICATES),
            exact_bootstrap=self.exact_bootstrap and not is_closed,
            metrics=(gate.metric,),
            by=() if gate.segment_by == OVERALL else (gate.segment_by,),
            bin=tuple(bins),
            baseline=None if gate.max_drop is None else self.baseline,
            no_intervals=False,
            keep_replicates=False,
            curves=0,
        )
