"""The catalogue: each metric is a formula over totals that add."""
