"""Intervals, tests and fold summaries, from estimates and their standard errors."""
