"""The failures that users see, and the wording that their messages share."""

from collections.abc import Iterable
from difflib import get_close_matches
from importlib import import_module
from types import ModuleType

LONGEST_MESSAGE = 1500


class EvalframeError(Exception):
    """The base of evalframe's own errors."""


class InputError(EvalframeError, ValueError):
    """Bad usage or bad input; the command exits with 2."""

    def __str__(self) -> str:
        # Messages quote what was passed, which may be a whole array or file.
        text = super().__str__()
        return text if len(text) <= LONGEST_MESSAGE else f"{text[:400]} [...] {text[-400:]}"


class EnvironmentFailure(EvalframeError):
    """The disk, the network or an installation failed; the command exits with 1."""


class EvalframeWarning(UserWarning):
    """The result is sound, but there is something to know about it."""


def listing(values: Iterable[object], most: int = 8) -> str:
    """`'a', 'b', 'c' and 4 more`."""
    shown = [repr(value) for value in values]
    more = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + more


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence with the nearest known name, or else the choices."""
    by_folded = {choice.casefold(): choice for choice in known}
    close = get_close_matches(name.casefold(), by_folded, n=1)
    if close:
        return f"Did you mean {by_folded[close[0]]!r}?"
    return f"Choose from {listing(by_folded.values(), most=20)}."


def require_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise EnvironmentFailure(
            f"This needs {module}, which is not installed. Install evalframe with its "
            f'{extra!r} extra: pip install ".[{extra}]" in its checkout.'
        ) from error
