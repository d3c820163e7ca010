"""HTML in which every value is escaped unless it is already HTML."""

from collections.abc import Iterable
from html import escape
from importlib.resources import files


class Html(str):
    def __html__(self) -> str:
        """Tells Jinja not to escape it again."""
        return self


def html(template: str, *values: object) -> Html:
    """`template.format(*values)`. The template must be our own text, never a user's."""
    return Html(template.format(*map(_escaped, values)))


def join(parts: Iterable[object], separator: str = "") -> Html:
    return Html(separator.join(map(_escaped, parts)))


def asset(name: str) -> Html:
    return Html((files("evalframe._report") / "assets" / name).read_text(encoding="utf-8"))


def _escaped(value: object) -> str:
    return value if isinstance(value, Html) else escape(str(value))
