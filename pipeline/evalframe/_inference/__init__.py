"""Estimates, their intervals, and contrasts between them. Nothing here reads a metric's formula."""
