"""Sentences as HTML, which a terminal can show too. Every value is escaped unless it is HTML."""

import re
from collections.abc import Iterable, Sequence
from html import escape, unescape


class Html(str):
    def __html__(self) -> str:
        """Tells Jinja not to escape it again."""
        return self

    @property
    def text(self) -> str:
        """Without the tags. Users' text was escaped, so none of it is taken for one."""
        return unescape(re.sub("<[^>]*>", "", self))


def html(template: str, *values: object) -> Html:
    """`template.format(*values)`. The template must be our own text, never a user's."""
    return Html(template.format(*map(_escaped, values)))


def join(parts: Iterable[object], separator: str = "") -> Html:
    return Html(separator.join(map(_escaped, parts)))


def name(text: object) -> Html:
    """Isolated, so that a right-to-left name does not reorder the sentence around it."""
    return html("<bdi>{}</bdi>", text)


def code(text: object) -> Html:
    return html("<code>{}</code>", text)


def series(items: Sequence[object], most: int = 4) -> Html:
    """`a, b, c and 4 more`."""
    shown = [*items[:most], *([f"{len(items) - most:,} more"] if len(items) > most else [])]
    return join(filter(None, (join(shown[:-1], ", "), join(shown[-1:]))), " and ")


def _escaped(value: object) -> str:
    return value if isinstance(value, Html) else escape(str(value))
