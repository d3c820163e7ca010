"""Writes the SQL that a message suggests, so that it can be pasted into a shell."""

import re


def sql_name(column: str) -> str:
    """Always quoted, since a name such as `true` or `end` is also a word of SQL."""
    return '"' + column.replace('"', '""') + '"'


def sql_text(value: str) -> str:
    return "'" + value.replace("'", "''") + "'"


def argument(text: str) -> str:
    """`shlex.quote` would turn each of SQL's single quotes into five characters."""
    if "'" not in text:
        return f"'{text}'"
    return '"' + re.sub(r'(["$`\\])', r"\\\1", text) + '"'
