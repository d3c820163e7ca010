"""The totals of bootstrap replicates."""
