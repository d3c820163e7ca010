"""Wrote written.zip: a small store, its DuckDB export and the views' SQL, all of the first release.

To repeat it, check out that release (commit ef12711) elsewhere, and from the repository's root run
PYTHONPATH=CHECKOUT/pipeline:tests python tests/release/first/make.py
"""

import shutil
import tempfile
from contextlib import chdir
from pathlib import Path
from unittest.mock import patch

import evalframe
from evalframe._export import loading
from evalframe._export.views import sql_folder
from jobs.world import World

if __name__ == "__main__":
    archive = Path(__file__).resolve().with_name("written")
    with tempfile.TemporaryDirectory() as home, chdir(home):
        world = World(Path())
        gate = {"name": "floor", "metric": "roc_auc", "segment_by": "region", "min": 0.7}
        world.job(by="region", baseline="old", curves=5, lookback=1, gate_lag=1, gate=[gate])
        for number in (1, 2, 3, 4):
            world.add(number, labelled=number < 4)
        world.run(2, through=3)
        world.run(4)

        def load(database, folder, tables):
            """An export records the store's whole path, which must not be this machine's."""
            return loading.load(database, Path("/store"), tables)

        with patch("evalframe._api.export.load", load):
            evalframe.export("store", to="bi.duckdb")
        shutil.copytree(sql_folder() / "views", "views")
        shutil.make_archive(str(archive), "zip")
