"""Reads prediction tables from files, folders, S3 and data frames."""

from evalframe._inputs.opening import convert_batch, open_source
from evalframe._inputs.source import TableSource

__all__ = ["TableSource", "convert_batch", "open_source"]
