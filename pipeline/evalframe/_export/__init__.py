"""Loads an output folder's tables, and the views in sql/, into a database."""
