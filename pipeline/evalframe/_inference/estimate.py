"""An estimate: a metric's value, with what is known about its sampling error."""

# `constant` returns a dataclass field, so no default is shared.

from collections.abc import Callable, Sequence
from dataclasses import field, fields
from enum import IntEnum
from typing import Any, Self

import numpy as np
import numpy.typing as npt

from evalframe._records import record

Array = npt.NDArray[Any]
Floats = npt.NDArray[np.float64]
Flags = npt.NDArray[np.bool]
Interval = tuple[Floats, Floats]
Index = Array | slice | int | tuple[Array | slice | int, int]


class ErrorMethod(IntEnum):
    """Where a standard error comes from. The tables show these names, in lower case."""

    NONE = 0
    WILSON = 1
    DELONG = 2
    BINOMIAL = 3
    T = 4
    SLOPE = 5
    CLUSTER_SLOPE = 6
    BOOTSTRAP = 7
    CLUSTER_BOOTSTRAP = 8


class Scale(IntEnum):
    """The scale on which an interval is built."""

    PROPORTION = 0
    F1 = 1
    LOGIT = 2
    LOG = 3
    ROOT = 4
    COUNT = 5
    PLAIN = 6
    ORDER = 7


class Better(IntEnum):
    """Which values of a metric are the good ones."""

    NEITHER = 0
    HIGHER = 1
    LOWER = 2
    ZERO = 3

    @classmethod
    def named(cls, name: str | None) -> Array:
        return np.array(cls[(name or "neither").upper()], np.int8)


def constant(default: float) -> Any:
    """A field that has one value for every element unless it is given."""
    return field(default_factory=lambda: np.array(default))


@record(kw_only=True)
class Estimate:
    """Any number of estimates, as arrays of one shape. NaN means undefined or unknown.

    Fields are broadcast to the shape of `value`, so one that does not vary takes no memory.
    """

    value: Floats
    error: Floats = constant(np.nan)
    """The standard error."""
    method: Array = constant(ErrorMethod.NONE)
    size: Floats = constant(np.inf)
    """The effective number of independent units: rows, or the clusters that hold them."""
    rows: Floats = constant(np.inf)
    """The effective number of rows, clusters aside. Like `size`, it counts the scarcest kind."""
    inverse_df: Floats = constant(0.0)
    """Added to 1 / df for Student's t, where the error is less certain than `size` suggests."""
    bias: Floats = constant(0.0)
    """How far above the truth the value is expected to be."""
    binomial_error: Floats = constant(np.nan)
    """The error if the value were a share of the positives, for metrics that declare one."""
    share_below: Floats = constant(0.5)
    """For a quantile: how much of its interval lies below the value."""
    typical_error: Floats = constant(np.nan)
    """How far off one more row might be. It sets the interval when all the rows agree."""
    floor: Floats = constant(np.nan)
    ceiling: Floats = constant(np.nan)
    """The least and the most that this value could be, which may be tighter than the bounds."""
    low: Floats = constant(np.nan)
    high: Floats = constant(np.nan)
    """The metric's bounds."""
    scale: Array = constant(Scale.PLAIN)
    better: Array = constant(Better.NEITHER)
    is_mean: Flags = constant(False)

    def __post_init__(self) -> None:
        for one in fields(self):
            own = np.broadcast_to(getattr(self, one.name), np.shape(self.value))
            setattr(self, one.name, own)

    def __getitem__(self, some: Index) -> Self:
        return self.combine([self], lambda arrays: arrays[0][some])

    @classmethod
    def combine(cls, parts: Sequence[Self], join: Callable[[list[Array]], Array]) -> Self:
        """Joins the parts field by field, as `np.concatenate` would."""
        joined = {}
        for one in fields(cls):
            arrays = [getattr(part, one.name) for part in parts]
            is_constant = one.name != "value" and _is_constant(arrays)
            joined[one.name] = arrays[0].flat[0] if is_constant else join(arrays)
        return cls(**joined)

    @property
    def is_clustered(self) -> Flags:
        return np.isin(self.method, (ErrorMethod.CLUSTER_SLOPE, ErrorMethod.CLUSTER_BOOTSTRAP))

    @property
    def is_empirical(self) -> Flags:
        """Whether the error comes from slopes or replicates, which know only the rows seen."""
        return self.method >= ErrorMethod.SLOPE

    @property
    def is_unbounded_loss(self) -> Flags:
        return np.isin(self.scale, (Scale.LOG, Scale.ROOT))

    @property
    def badness(self) -> Floats:
        """The value, negated or made absolute as needed so that more is worse."""
        signed = np.where(self.better == Better.HIGHER, -self.value, self.value)
        return np.where(self.better == Better.ZERO, np.abs(self.value), signed)


def _is_constant(arrays: Sequence[Array]) -> bool:
    are_broadcast = all(array.size and not any(array.strides) for array in arrays)
    return are_broadcast and len({array.flat[0].tobytes() for array in arrays}) == 1
