"""Totals that are taken along a curve, in the order of the scores."""
