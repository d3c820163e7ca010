"""What reading from a database and exporting to one share: names and PostgreSQL addresses."""

import os
import re
from collections.abc import Mapping, Sequence
from typing import Any

from evalframe._errors import InputError, require_extra

CONNECT_SECONDS = 20


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def postgres_settings(address: str, given_as: str) -> dict[str, Any]:
    """The keywords for `psycopg.connect`. An error says `given_as`, and never the address."""
    psycopg = require_extra("psycopg", "postgres")
    malformed = InputError(
        f"{given_as} is not a valid address. Write postgresql://USER@HOST:PORT/DATABASE, and put "
        "the password in PGPASSWORD. Within an address, write @ as %40, / as %2F and % as %25."
    )
    keywords = [option.keyword.decode() for option in psycopg.pq.Conninfo.get_defaults()]
    address = _with_query_escaped(address, keywords)
    try:
        settings = psycopg.conninfo.conninfo_to_dict(address)
    except (psycopg.Error, UnicodeError):
        raise malformed from None
    if _misplaces_password(address, settings):
        raise malformed
    timeout = os.environ.get("PGCONNECT_TIMEOUT", CONNECT_SECONDS)
    return {"connect_timeout": timeout, **settings, "client_encoding": "utf8"}


def without_password(error: Exception, settings: Mapping[str, Any]) -> str:
    said, password = str(error).strip(), settings.get("password")
    return said.replace(password, "***") if password else said


def _with_query_escaped(address: str, keywords: Sequence[str]) -> str:
    """An @ in the query, as in ?user=me@example.com, must not pass for the end of a password."""
    query = rf"\?({'|'.join(keywords)})=.*"
    return re.sub(query, lambda found: found[0].replace("@", "%40"), address)


def _misplaces_password(address: str, settings: dict[str, str]) -> bool:
    """Would a part of the password be read, and later printed, as a user, host or port?"""
    credentials = address.partition("://")[2].rpartition("@")[0]
    port_is_numeric = re.fullmatch(r"[\d,]*", settings.get("port", ""))
    return bool(re.search(r"[@/]|\?.*password=", credentials)) or not port_is_numeric
