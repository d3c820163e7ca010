import os
import subprocess
import sys
import zipfile
from pathlib import Path

import duckdb

ROOT = Path(__file__).parents[2]


def test_the_wheel_works_outside_the_checkout(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    (wheel,) = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path / "site")
        assert {name.split("/")[0].split("-")[0] for name in archive.namelist()} == {"evalframe"}

    def python(*args):
        environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
        done = subprocess.run(
            [sys.executable, *args], cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    assert str(tmp_path / "site") in python("-c", "import evalframe; print(evalframe.__file__)")
    python("-m", "evalframe", "evaluate", ROOT / "data/fraud.parquet", "--out", "out")
    python("-m", "evalframe", "report", "out", "--out", "report.html")
    python("-m", "evalframe", "export", "out", "--to", "out.duckdb")
    assert "challenger" in (tmp_path / "report.html").read_text()
    with duckdb.connect(tmp_path / "out.duckdb") as database:
        assert len(database.sql("SELECT DISTINCT model FROM model_leaderboard").fetchall()) == 3
