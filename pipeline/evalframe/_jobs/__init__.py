"""The nightly job: its file, its periods and late labels, and its gates."""
