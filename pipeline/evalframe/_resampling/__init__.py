"""Splits as index columns, drawn from a hash of each row's key. Nothing here knows a metric."""
