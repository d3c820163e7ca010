"""What a job holds: `evaluate`'s options, with the store, the labels and the gates."""

from collections.abc import Iterable
from typing import Annotated, Literal, Self, TypeVar

from msgspec import Meta, Struct
from msgspec.structs import replace

from evalframe._dataset.windows import window_grain
from evalframe._evaluation.references import MODEL, split_reference
from evalframe._joining import Labels, Lookup
from evalframe._metrics.selection import need_truth, parse_metric, select, split_names
from evalframe._options import Grain, Length, Options, TaskName
from evalframe._source import find_column
from evalframe._tables import OVERALL

Count = Annotated[int, Meta(ge=0)]
Text = Annotated[str, Meta(min_length=1)]
Escalation = Literal["warn", "fail"]
BOUNDS = ("min", "max", "max_drop", "max_change")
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
    max_change: float | None = None
    against: Literal["baseline", "past", "reference"] = "baseline"
    lag: Count | None = None
    rolling: Length | None = None
    min_rows: Count = 0
    min_coverage: Annotated[float, Meta(ge=0, le=1)] | None = None
    on_inconclusive: Escalation | None = None

    @property
    def bound(self) -> float:
        bounds: list[float | None] = [getattr(self, key) for key in BOUNDS]
        return next(bound for bound in bounds if bound is not None)

    @property
    def bounds_a_difference(self) -> bool:
        return self.max_drop is not None or self.max_change is not None

    @property
    def lag_key(self) -> str:
        """The key that sets this gate's lag."""
        return "gate_lag" if self.lag is None else "lag"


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

    @property
    def reach(self) -> int:
        """How many periods before a period its windows and their pasts hold."""
        return max(self.rolling, default=1) - 1 + (self.past or 0)

    def grain_of(self, gate: Gate) -> str:
        if gate.rolling and self.period:
            return window_grain(gate.rolling, self.period)
        return self.period or "all"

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
        has_baseline = gate.against == "baseline" and gate.bounds_a_difference
        is_closed = parse_metric(gate.metric, self.task).has_closed_form and self.cluster is None
        return replace(
            self,
            bootstrap=0 if is_closed else max(self.bootstrap, GATE_REPLICATES),
            exact_bootstrap=self.exact_bootstrap and not is_closed,
            metrics=(gate.metric, *self._metrics_for_coverage(gate)),
            by=() if gate.segment_by == OVERALL else (gate.segment_by,),
            bin=self.bins_for([gate.segment_by]),
            baseline=self.baseline if has_baseline else None,
            reference=self._references_of(gate) if gate.against == "reference" else (),
            rolling=(gate.rolling,) if gate.rolling else (),
            past=self.past if gate.against == "past" else None,
            no_intervals=False,
            keep_replicates=False,
            curves=0,
        )

    def _references_of(self, gate: Gate) -> tuple[str, ...]:
        """Those of the gate's segments if they have any, and else the model's."""
        of_model = self.references_for([])
        found = self.references_for([gate.segment_by])
        return tuple(text for text in found if text not in of_model) or of_model

    def _metrics_for_coverage(self, gate: Gate) -> list[str]:
        """A metric that needs no truth covers every row, so another must count the labels."""
        if gate.min_coverage is None or need_truth([gate.metric], self.task):
            return []
        own = [name for name in split_names(self.metrics) if need_truth([name], self.task)]
        return own[:1] or [select((), self.task, has_scores=False)[0].label]


class NightlyJob(Job, frozen=True, kw_only=True):
    out: Text
    time: str
    period: Grain
    lookback: Count = 0
    gate_lag: Count = 0

    def lag_of(self, gate: Gate) -> int:
        return self.gate_lag if gate.lag is None else gate.lag


JobT = TypeVar("JobT", bound=Job)
