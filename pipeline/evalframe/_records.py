"""Frozen dataclasses that are quick to define.

`dataclass(frozen=True)` compiles six methods for each class. For our two hundred, that took a tenth
of a short command's time. A record compiles only `__init__`, and mypy keeps it frozen.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from operator import attrgetter
from typing import Any, TypeVar, dataclass_transform, overload

T = TypeVar("T")


@overload
def record(kind: type[T], /) -> type[T]: ...
@overload
def record(*, eq: bool = True, kw_only: bool = False) -> Callable[[type[T]], type[T]]: ...
@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def record(kind: Any = None, /, *, eq: bool = True, kw_only: bool = False) -> Any:
    """With `eq`, records of one class are equal, and hash alike, if their fields do."""
    if kind is None:
        return lambda kind: record(kind, eq=eq, kw_only=kw_only)  # type: ignore[call-overload]
    kind.__doc__ = kind.__doc__ or kind.__name__  # Or `dataclass` would work one out.
    dataclass(kind, eq=False, repr=False, kw_only=kw_only)
    kind.__repr__ = _repr
    if eq:
        key = attrgetter("__class__", *(one.name for one in fields(kind)))
        kind.__eq__ = lambda self, other: type(other) is type(self) and key(self) == key(other)
        kind.__hash__ = lambda self: hash(key(self))
    return kind


def _repr(self: Any) -> str:
    shown = ", ".join(f"{one.name}={getattr(self, one.name)!r}" for one in fields(self))
    return f"{type(self).__name__}({shown})"
