"""From a source and options to checked, encoded rows and their groups."""
