"""`evalframe.split`: a table's rows with resampling index columns."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Unpack

import polars as pl

from evalframe._api.keywords import SplitKeywords
from evalframe._api.paths import path_or_address
from evalframe._engines.budget import MB, Budget, budget_for
from evalframe._errors import InputError, listing
from evalframe._inputs import convert_batch, open_source
from evalframe._inputs.locate import locate
from evalframe._inputs.text import MISSING
from evalframe._interface import option
from evalframe._notices import progress, warn
from evalframe._object_store import is_remote
from evalframe._resampling.index import ROW, TEST, check_size, index_parts
from evalframe._resampling.options import INDEX_COLUMNS, SplitOptions, split_options
from evalframe._resampling.units import SplitColumns
from evalframe._source import Kind, Want, find_column, require_column
from evalframe._storage.files import AnyPath, open_parent, write_rows

_SEPARATORS = {".csv": ",", ".tsv": "\t"}
_PARTS_IN_FLIGHT = 4  # Polars' writer asks for the next parts while it compresses one.


def split(
    data: Any,
    *,
    out: AnyPath | None = None,
    index_only: bool = False,
    memory_limit: str | int | None = None,
    **options: Unpack[SplitKeywords],
) -> pl.DataFrame:
    """The rows of `data` with index columns that assign them to training and testing.

    Args:
        data: A path, a list of paths, or a Polars, Arrow or pandas table.
        out: Also write the result to this .parquet, .csv or .tsv file.
        index_only: Of the input's columns, keep only the id.
        memory_limit: Such as "2GB". A result that would not fit is refused.
        **options: The command's flags. `method` is one of `holdout` (with `test_size`),
            `subsample` (`test_size`, `repeats`), `kfold` (`folds`, `repeats`), `bootstrap`
            (`repeats`) or `time` (`time`, `folds`, `gap`). The others are `id`, `seed`,
            `stratify`, `cluster` and `stable`.
    """
    budget = budget_for(memory_limit)
    shown, written, parts = _prepare(data, out, index_only, options, budget, budget.result_bytes)
    index = list(parts)
    if out is not None:
        _write(written, iter(index), index_only, out)
    return pl.concat(_indexed(shown, part, index_only) for part in index)


def write_split(
    data: Any,
    *,
    out: AnyPath,
    index_only: bool = False,
    memory_limit: str | int | None = None,
    **options: Unpack[SplitKeywords],
) -> pl.DataFrame:
    """The command's `split`, which never holds the whole result.

    Returns a row for each split, with the numbers of `rows` written and of those `tested`.
    """
    budget = budget_for(memory_limit)
    room = max(budget.result_bytes, shutil.disk_usage(tempfile.gettempdir()).free)
    _, written, parts = _prepare(data, out, index_only, options, budget, room)
    if memory_limit is not None and written.estimated_size() > budget.kept_bytes:
        warn(
            f"A split holds its input, and this one takes {written.estimated_size() / MB:,.0f}MB, "
            f"so it may need more than {option('memory_limit', memory_limit)}."
        )
    return _write(written, parts, index_only, out)


def _prepare(
    data: Any,
    out: AnyPath | None,
    index_only: bool,
    options: SplitKeywords,
    budget: Budget,
    room: int,
) -> tuple[pl.DataFrame, pl.DataFrame, Iterator[pl.DataFrame]]:
    """The input's columns as they are returned, the same as they are written, and the index."""
    checked = split_options(options)
    if index_only and not checked.id:
        raise InputError(
            f"{option('index_only', True)} needs {option('id')}, so that the result can be joined "
            "to your rows."
        )
    if out is not None:
        _check_out(out, data)
    progress("Reading the input")
    source = open_source(data, checked)
    table = source.whole(checked.columns)
    written = shown = named(table, checked.id) if index_only else table
    _check_names(shown.columns, checked, index_only)
    keys = keys_of(table, checked)
    check_size(table.height, shown.estimated_size() / max(table.height, 1), checked, room)
    parts = index_parts(keys, checked, budget.batch_rows // _PARTS_IN_FLIGHT)
    if out is not None and source.has_text_files:
        if _separator(out):
            cells = source.whole(checked.columns, verbatim=True)
            written = named(cells, checked.id) if index_only else cells
        else:
            _warn_of_markers(shown)
    return shown, written, parts


def _indexed(shown: pl.DataFrame, index: pl.DataFrame, index_only: bool) -> pl.DataFrame:
    result = shown[index[ROW]].hstack(index.drop(ROW))
    is_repeated = index_only and shown.is_duplicated().any()
    return result.unique(maintain_order=True) if is_repeated else result


def keys_of(table: pl.DataFrame, options: SplitOptions) -> SplitColumns:
    def column(name: str | None, option_name: str) -> pl.Series | None:
        return None if name is None else table[require_column(table.columns, name, option_name)]

    model = find_column(table.columns, "model") if options.id else None
    times = column(options.time, "time")
    return SplitColumns(
        rows=table.height,
        ids=named(table, options.id) if options.id else None,
        models=None if model is None else table[model],
        clusters=column(options.cluster, "cluster"),
        strata=column(options.stratify, "stratify"),
        times=None if times is None else _ordered(times, options),
    )


def named(table: pl.DataFrame, ids: Sequence[str]) -> pl.DataFrame:
    names = dict.fromkeys(require_column(table.columns, name, "id") for name in ids)
    return pl.DataFrame([table[name] for name in names])


def _ordered(times: pl.Series, options: SplitOptions) -> pl.Series:
    """Timestamps, or plain numbers such as a year or a step."""
    if times.dtype.is_numeric() and options.date_format is None:
        return times.cast(pl.Int128 if times.dtype.is_integer() else pl.Float64)
    wants = {"time": Want(times.name, Kind.TIME)}
    converted = convert_batch(times.to_frame(), wants, options, name=option("time"))
    return converted["time"].rename(times.name)


def _warn_of_markers(table: pl.DataFrame) -> None:
    """In Parquet, NA would no longer be a missing label but one more class."""
    texts = (column for column in table if column.dtype == pl.String)
    if names := [column.name for column in texts if column.alias("").is_in(MISSING).any()]:
        warn(
            f"Cells such as NA in {listing(names)} are written as text. If they are missing "
            "labels, leave them empty in the input, or write a .csv file."
        )


def _check_names(columns: Sequence[str], options: SplitOptions, index_only: bool) -> None:
    added = INDEX_COLUMNS[options.method]
    # DuckDB, Spark and most BI tools cannot tell `Fold` from `fold`.
    if taken := [name for name in columns if name.casefold() in added]:
        otherwise = (
            ""
            if index_only
            else f", or write only the id and the split with {option('index_only', True)}"
        )
        raise InputError(
            f"{option('method', options.method)} adds {listing(added)}, but the input already has "
            f"{listing(taken)}. Rename that{otherwise}."
        )


def _check_out(named_out: AnyPath, data: Any) -> None:
    out = path_or_address(named_out, "the path of a file to write the split to")
    if Path(out).suffix.lower() not in (".parquet", *_SEPARATORS):
        raise InputError(
            f"{option('out', out)} must be a file that ends in .parquet, .csv or .tsv."
        )
    open_parent(out)[0].check()
    given = data if isinstance(data, list | tuple) else [data]
    paths = [os.fspath(path) for path in given if isinstance(path, str | os.PathLike)]
    if isinstance(out, Path):
        folders = filter(os.path.isdir, map(os.path.expanduser, paths))
        around = [folder for folder in folders if Path(folder).resolve() in out.resolve().parents]
        files = (location.path for location in locate(paths)) if out.exists() else ()
        is_input = any(os.path.exists(file) and out.samefile(file) for file in files)
    else:
        addresses = [re.sub("^s3a:", "s3:", path) for path in paths if "://" in path]
        around = [address for address in addresses if out.startswith(address.rstrip("/") + "/")]
        addresses = list(filter(is_remote, addresses))
        is_input = bool(addresses) and out in (location.path for location in locate(addresses))
    if around:
        raise InputError(
            f"{option('out', out)} is inside the input folder {around[0]}, where it would be read "
            "as more rows. Write it elsewhere."
        )
    if is_input:
        raise InputError(
            f"{option('out', out)} is one of the inputs, and would replace it. Name a new file."
        )


def _separator(out: AnyPath) -> str | None:
    return _SEPARATORS.get(Path(out).suffix.lower())


def _write(
    table: pl.DataFrame, index: Iterator[pl.DataFrame], index_only: bool, out: AnyPath
) -> pl.DataFrame:
    sizes = []

    def parts() -> Iterator[pl.DataFrame]:
        for part in index:
            rows = _indexed(table, part, index_only)
            places = [name for name in ("repeat", "fold") if name in part] or pl.lit(0)
            tested = (pl.col("role") == TEST).sum() if "role" in part else pl.len()
            sizes.append(rows.group_by(places).agg(rows=pl.len(), tested=tested))
            yield rows

    if _separator(out):
        try:
            table.head(1).write_csv()
        except pl.exceptions.PolarsError as error:
            raise InputError(
                f"{option('out', out)}: {error}. Write a .parquet file instead."
            ) from None
    write_rows(parts(), path_or_address(out, "a file"), _separator(out))
    return pl.concat(sizes).select("rows", "tested").cast(pl.Int64)
