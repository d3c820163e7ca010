"""The tables that are joined to the predictions, as a job file describes them."""

from typing import Annotated

from msgspec import Meta, Struct


class Lookup(Struct, frozen=True, kw_only=True):
    inputs: tuple[str, ...]
    table: str | None = None
    on: tuple[str, ...]
    """Each is a column of both tables, or `ours=theirs`."""
    latest: str | None = None


class Labels(Lookup, frozen=True, kw_only=True):
    absent: bool | int | float | str | None = None
    wait: Annotated[int, Meta(ge=0)] | None = None
