"""`evalframe.report`."""

import os
from pathlib import Path

from evalframe._api.paths import path_or_address
from evalframe._api.result import Result
from evalframe._errors import InputError
from evalframe._interface import option
from evalframe._report import page_html
from evalframe._storage.files import AnyPath, open_folder, write_text
from evalframe._storage.reading import at_rest, read_folder
from evalframe._tables import TABLES


def report(source: AnyPath | Result, *, out: AnyPath, title: str | None = None) -> Path | str:
    """Write one offline HTML page of conclusions and charts, and return its path.

    `source` is an output folder, a nightly store, or what `evaluate`, `slices` or `run` returned.
    The folder and `out` may be in an object store; such an `out` is returned as text.
    `title` heads the page; by default it names the input. Needs the `report` extra.
    """
    out = path_or_address(out, "the path of an .html file to write")
    if Path(out).suffix.lower() not in (".html", ".htm"):
        raise InputError(
            f"{option('out')} cannot be {str(out)!r}. Give a file name that ends in .html."
        )
    if not isinstance(title, str | None):
        raise InputError(f"{option('title')} must be text, not a {type(title).__name__}.")
    title = title and title.strip()
    if isinstance(source, Result):
        tables = {name: getattr(source, name) for name in TABLES}
        page = page_html(tables, source._descriptions, title)
    elif isinstance(source, str | os.PathLike):
        with at_rest(open_folder(path_or_address(source, "an output folder"))) as files:
            page = page_html(read_folder(files), title=title)
    else:
        raise InputError(
            f"A report cannot be made from a {type(source).__name__}. Give an output folder, "
            "or what evalframe.evaluate returned."
        )
    write_text(page, out)
    return out
