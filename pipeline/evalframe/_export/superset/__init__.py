"""A dashboard for Apache Superset over an export's tables and views."""
