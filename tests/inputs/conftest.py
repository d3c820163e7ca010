import pickle
from dataclasses import replace

import polars as pl
import pytest

from evalframe._engines.budget import budget_for
from evalframe._engines.local import LocalEngine
from evalframe._inputs import TableSource, open_source
from evalframe._options import TextOptions
from evalframe._source import Kind, Want


class PicklingEngine(LocalEngine):
    """Sends every part through a pickle, as a cluster would."""

    def load(self, parts):
        return super().load(pickle.loads(pickle.dumps(parts)))


@pytest.fixture
def batches():
    """The batches of an input; `kinds` maps each column to the name of its Kind."""

    def load(data, kinds, batch_rows=1000, timezone="UTC", **text):
        source = data if isinstance(data, TableSource) else open_source(data, TextOptions(**text))
        wants = {
            str(index): Want(column, Kind[kind.upper()], timezone)
            for index, (column, kind) in enumerate(kinds.items())
        }
        with PicklingEngine(replace(budget_for("1GB"), batch_rows=batch_rows)) as engine:
            found = source.load(engine, wants).reduce(
                lambda batch: [batch], lambda lists: [batch for some in lists for batch in some]
            )
        return [pl.DataFrame(dict(zip(kinds, batch, strict=True))) for batch in found]

    return load


@pytest.fixture
def read(batches):
    """Each column's values, as lists."""

    def load(data, kinds, **options):
        found = batches(data, kinds, **options)
        return {name: [v for batch in found for v in batch[name].to_list()] for name in kinds}

    return load


@pytest.fixture
def save(tmp_path):
    """Writes text, bytes or a dict of columns below the test's folder."""

    def write(content, name=None, **options):
        is_table = not isinstance(content, str | bytes)
        path = tmp_path / (name or ("table.parquet" if is_table else "table.csv"))
        path.parent.mkdir(parents=True, exist_ok=True)
        if is_table:
            with path.open("wb") as file:
                pl.DataFrame(content).write_parquet(file, **options)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def column(read, save):
    """Cells of text, read as one kind from a tab-separated file."""

    def load(cells, kind, **options):
        path = save("row\tc\n" + "".join(f"{i}\t{cell}\n" for i, cell in enumerate(cells)))
        return read(path, {"c": kind}, **options)["c"]

    return load
