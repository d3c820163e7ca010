"""Reads text: the layout of a CSV file, and the spelling of its values."""
