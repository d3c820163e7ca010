"""`evalframe.slices`."""

from typing import Any, Unpack

from msgspec.structs import asdict, replace

from evalframe._api.arrays import with_table
from evalframe._api.inputs import open_input
from evalframe._api.keywords import SlicesKeywords
from evalframe._api.paths import out_folder
from evalframe._api.result import Result
from evalframe._engines import open_engine
from evalframe._metrics.registry import plugin_scope
from evalframe._notices import progress
from evalframe._search import (
    SearchOptions,
    SearchSettings,
    check_search_options,
    search_source,
)
from evalframe._storage.files import AnyPath
from evalframe._storage.folder import check_writable
from evalframe._storage.runs import Run

OWNED_TABLES = ("slices",)


@plugin_scope()
def slices(
    data: Any = None, *, out: AnyPath | None = None, **options: Unpack[SlicesKeywords]
) -> Result:
    """Find the segments where a model is really worse than in the rest, or than a baseline.

    Args:
        data: Any input that `evaluate` takes, but a Spark table. With none, the options take
            arrays, as there.
        out: Also write the tables to this folder.
        **options: The command's flags, with `_` for `-`: `metrics="fpr"`, `column=["region"]`,
            `depth=1`. A repeatable one takes a list or one value.

    Returns:
        A result whose `.slices` has a row for each finding, the strongest evidence first.

    Raises:
        InputError: The options or the data cannot be used; the message says why.
    """
    run = Run.start("slices")
    if out is not None:
        check_writable(out_folder(out), OWNED_TABLES)
    data, named = with_table(data, options)
    source, checked = open_input(data, SearchOptions, named, check_search_options)
    with open_engine(None, checked.memory_limit) as engine:
        found = search_source(source, checked, engine)
    tables = run.stamp(
        {"slices": found.findings},
        settings=SearchSettings(**asdict(replace(checked, task=found.task)), searched=found.scope),
        inputs=source.description,
        counts=found.counts,
    )
    result = Result(tables, OWNED_TABLES)
    if out is not None:
        progress(f"Writing {out}")
        result.write(out)
    return result
