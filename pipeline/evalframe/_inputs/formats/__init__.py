"""The readers of every format but Parquet and CSV. Each imports its library when it is used."""
