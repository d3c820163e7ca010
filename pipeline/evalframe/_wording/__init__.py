"""Numbers, periods, segments and findings in words, for the terminal, jobs and the report."""
