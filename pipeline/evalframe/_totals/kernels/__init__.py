"""The NumPy operations that are kept because Polars is slower at them, or not exact.

A docstring's cost is the CPU time of a whole evaluation with Polars in that one place, as a ratio
to the time without. It is the median of three alternating runs with Polars 2.2, on 2M rows of two
classifiers in 652 groups, with the default metrics. Below about 1.05, use Polars.
"""
