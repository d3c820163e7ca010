import polars as pl
import pytest

from evalframe._storage.folder import publish
from evalframe._tables import TABLES


@pytest.fixture
def folder_of(tmp_path):
    """Writes a flat folder from each table's rows, which need name only the columns that matter."""
    usual = {"model": "a", "grain": "all", "segment_by": "(all)", "segment": "(all)"}
    usual |= {"metric": "roc_auc", "better": "higher", "n": 10, "n_excluded": 0, "status": "ok"}

    def write(name="results", **tables):
        frames = {
            table: TABLES[table].conform(pl.DataFrame([usual | row for row in rows]))
            for table, rows in tables.items()
        }
        publish(tmp_path / name, frames, owned=TABLES.keys() - {"runs"})
        return tmp_path / name

    return write
