"""`evalframe split`."""

from typing import TYPE_CHECKING, Annotated

import typer

from evalframe._cli import flags
from evalframe._cli.flags import Text, option, switch
from evalframe._cli.session import given, session
from evalframe._wording.names import printable

if TYPE_CHECKING:
    import polars as pl


def command(
    context: typer.Context,
    inputs: flags.Inputs,
    method: Annotated[str, option("M", "holdout, subsample, kfold, bootstrap or time.")],
    out: Annotated[str, option("FILE", "Write a .parquet, .csv or .tsv file here.")],
    id: flags.Id = None,
    seed: flags.Seed = None,
    stratify: Annotated[Text, option("COL", "Keep the shares of this column's values.")] = None,
    cluster: flags.Cluster = None,
    repeats: Annotated[
        int | None, option("R", "Default: 25 for subsample and bootstrap, 1 for kfold.")
    ] = None,
    test_size: Annotated[
        float | None, option("SHARE", "For holdout and subsample. Default: 0.25.")
    ] = None,
    folds: Annotated[int | None, option("K", "For kfold and time. Default: 5.")] = None,
    time: Annotated[Text, option("COL", "A date, timestamp or number, for --method time.")] = None,
    gap: Annotated[Text, option("SPAN", "Skip this long before each test, such as 7d.")] = None,
    stable: Annotated[
        bool, switch("--stable", "A row keeps its place as others come or go; sizes vary.")
    ] = False,
    index_only: Annotated[
        bool, switch("--index-only", "Write just the id and the index columns.")
    ] = False,
    memory_limit: Annotated[
        Text, option("SIZE", "Such as 2GB. The input is held in memory, and the output is not.")
    ] = None,
    table: flags.Table = None,
    delimiter: flags.Delimiter = None,
    decimal: flags.Decimal = None,
    date_format: flags.DateFormat = None,
) -> None:
    """Add index columns that assign rows to training and testing.

    \b
    holdout    role                 one split
    subsample  repeat, role         many random holdouts
    kfold      repeat, fold         every row is tested once a repeat
    bootstrap  repeat, draws, role  rows that were never drawn are tested
    time       fold, role           training always precedes testing

    \b
    Examples:
      evalframe split rows.csv --method kfold --id id --stratify y --out f.parquet
      evalframe split rows/ --method holdout --cluster user --stable --out h.csv
      evalframe split rows/ --method time --time day --gap 7d --out t.parquet
    """
    with session():
        from evalframe._api.split import write_split

        splits = write_split(inputs, **given(context, "inputs"))
        print(
            f"Wrote {splits['rows'].sum():,} rows to {printable(out)}.",
            _sizes(splits["tested"].sort(), method),
        )


def _sizes(sizes: "pl.Series", method: str) -> str:
    from evalframe._resampling.options import INDEX_COLUMNS

    added = next(columns for name, columns in INDEX_COLUMNS.items() if name == method)
    spread = f"{sizes[0]:,}" + (f" to {sizes[-1]:,}" if sizes[-1] > sizes[0] else "")
    splits = "1 split" if len(sizes) == 1 else f"{len(sizes):,} splits, each"
    rows = "row" if spread == "1" else "rows"
    return f"Added {', '.join(added)}: {splits} with {spread} test {rows}."
