"""Output folders: writing them so that a crash loses nothing, and reading them back."""
