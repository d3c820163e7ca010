"""Accumulates the totals that formulas ask for, over rows that are seen a batch at a time."""
