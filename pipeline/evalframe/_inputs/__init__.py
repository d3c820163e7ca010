"""Reads prediction tables from files, folders, S3 and data frames."""

from evalframe._inputs.source import TableSource, convert_batch, open_source, target_types

__all__ = ["TableSource", "convert_batch", "open_source", "target_types"]
