"""Predictions, labels, lookups and derived columns, offered to an evaluation as one source."""

from evalframe._joining.absent import Waiting
from evalframe._joining.definition import Labels, Lookup
from evalframe._joining.opening import open_joined
from evalframe._joining.source import JoinedSource

__all__ = ["JoinedSource", "Labels", "Lookup", "Waiting", "open_joined"]
