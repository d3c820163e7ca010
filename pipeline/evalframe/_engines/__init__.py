"""Where batches of rows live and run: in this process, or on Spark."""
