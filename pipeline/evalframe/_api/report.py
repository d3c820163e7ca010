"""`evalframe.report`."""

import os
from pathlib import Path

from evalframe._api.paths import local_path
from evalframe._api.result import Result
from evalframe._errors import InputError
from evalframe._interface import option
from evalframe._report import page_html
from evalframe._storage.files import AnyPath, write_text
from evalframe._storage.reading import read_folder
from evalframe._storage.transaction import at_rest
from evalframe._tables import TABLES


def report(source: AnyPath | Result, *, out: AnyPath) -> Path:
    """Write one offline HTML page of conclusions and charts, and return its path.

    `source` is an output folder, a nightly store, or what `evaluate`, `slices` or `run` returned.
    Needs the `report` extra.
    """
    out = local_path(out, "the path of an .html file to write")
    if out.suffix.lower() not in (".html", ".htm"):
        raise InputError(
            f"{option('out')} cannot be {str(out)!r}. Give a file name that ends in .html."
        )
    if isinstance(source, Result):
        page = page_html({name: getattr(source, name) for name in TABLES}, source._descriptions)
    else:
        try:
            folder = Path(os.path.expanduser(source))
        except TypeError:
            raise InputError(
                f"A report cannot be made from a {type(source).__name__}. Give an output folder, "
                "or what evalframe.evaluate returned."
            ) from None
        with at_rest(folder):
            page = page_html(read_folder(folder))
    write_text(page, out)
    return out
