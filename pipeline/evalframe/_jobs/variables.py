"""`${VAR}` in a job's paths and addresses."""

import os
import re

from evalframe._errors import InputError

_VARIABLE = re.compile(r"\$(?P<escape>\$?)\{(?P<name>[^}]*)\}")


def expand(text: str, key: str) -> str:
    """Puts in each environment variable's value. `$${` stands for a plain `${`."""

    def value(found: re.Match[str]) -> str:
        name = found["name"]
        if found["escape"]:
            return found[0][1:]
        if not name.isidentifier():
            # Not quoted, since a shell's ${PASSWORD:-default} would show the password.
            raise InputError(f"`{key}` has a ${{...}} that is not a plain name. Write ${{NAME}}.")
        # CI systems pass a missing secret as empty text, and "${LAKE}/x" must not become "/x".
        if not os.environ.get(name):
            state = "empty" if name in os.environ else "not set"
            raise InputError(f"`{key}` uses the environment variable {name}, which is {state}.")
        return os.environ[name]

    return _VARIABLE.sub(value, text)


def escape(text: str) -> str:
    """The text that `expand` turns into this one."""
    return re.sub(r"\$\{[^}]*\}", r"$\g<0>", text)
