"""Writes the SQL that a message suggests."""


def sql_name(column: str) -> str:
    """Always quoted, since a name such as `true` or `end` is also a word of SQL."""
    return '"' + column.replace('"', '""') + '"'


def sql_text(value: str) -> str:
    return "'" + value.replace("'", "''") + "'"
