"""From a table of predictions to the output tables."""
