"""The command line. Nothing here loads Polars until a command runs."""
