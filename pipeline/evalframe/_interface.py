"""How a message names an option: as a flag, a keyword argument or a job file's key.

Each interface says which it is for as long as its call lasts, and Python is the default. A message
is spelt when it is made, so it is plain text from then on and users' own text is never rewritten.
"""

import json
import re
import shlex
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import field, replace

from evalframe._records import record


@record
class Interface:
    is_command: bool = False
    keys: Mapping[str, str] = field(default_factory=dict)
    """The options that a job file sets, each with its key there."""


_PYTHON = Interface()
INTERFACE = ContextVar("interface", default=_PYTHON)
"""Code that hands work to another thread or process must set this there too."""


@contextmanager
def using(interface: Interface) -> Iterator[Interface]:
    token = INTERFACE.set(interface)
    try:
        yield interface
    finally:
        INTERFACE.reset(token)


def job_keys(*same: str, **renamed: str) -> AbstractContextManager[Interface]:
    """Name these options as a job file's keys. The others, such as `date`, stay as they were."""
    outer = INTERFACE.get()
    return using(replace(outer, keys={**outer.keys, **{key: key for key in same}, **renamed}))


def option(name: str, value: object = None) -> str:
    """An option as the user would write it: `--by region`, `by="region"` or `by = "region"`.

    The value is True for a switch, and a list for an option that is repeated.
    """
    interface = INTERFACE.get()
    if key := interface.keys.get(name):
        return f"`{key}`" if value is None else f"{key} = {_literal(value)}"
    if not interface.is_command:
        if value is None:
            return f"{name}="
        return f"{name}={value if isinstance(value, bool) else _literal(value)}"
    if value is None or value is True:
        return flag(name)
    values = value if isinstance(value, list | tuple) else [value]
    return " ".join(f"{flag(name)} {_argument(str(each))}" for each in values)


def command(name: str, **options: object) -> str:
    """A command as the user would run it: `evalframe slices -m mae`, or the call in Python."""
    # A job file's keys are no arguments of another command.
    with using(Interface(INTERFACE.get().is_command)) as interface:
        given = [option(key, value) for key, value in options.items()]
    if interface.is_command:
        return " ".join(["evalframe", name, *given])
    return f"evalframe.{name}({', '.join(given)})"


def flag(name: str) -> str:
    """For a report's page or a quoted command, which read the same whoever asked for them."""
    return "-m" if name == "metrics" else "--" + name.replace("_", "-")


def _literal(value: object) -> str:
    """Python and TOML both write text, numbers and lists as JSON does."""
    return json.dumps(value, ensure_ascii=False, default=str)


def _argument(text: str) -> str:
    """`shlex.quote` alone would turn each of SQL's single quotes into five characters."""
    # Inside double quotes a shell expands these, and no backslash protects a `!`.
    if "'" not in text or re.search(r"[$`!]", text):
        return shlex.quote(text)
    return '"' + re.sub(r'(["\\])', r"\\\1", text) + '"'
