"""The NumPy loops that accumulation spends its time in."""
