"""The page's template, styles and script."""

from importlib.resources import files

from evalframe._wording.markup import Html


def asset(name: str) -> Html:
    return Html((files("evalframe._report") / "assets" / name).read_text(encoding="utf-8"))
