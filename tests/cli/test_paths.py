"""The local paths that the commands and their functions take."""

import shutil

import pytest

import evalframe
from evaluation.tables import DATA, scored


def test_a_tilde_is_the_home_folder_everywhere(cli, tmp_path, monkeypatch):
    (work := tmp_path / "work").mkdir()
    monkeypatch.chdir(work)
    monkeypatch.setenv("HOME", str(home := tmp_path / "home"))
    shutil.copytree(DATA, home, ignore=shutil.ignore_patterns("nightly"))

    evalframe.evaluate(scored(), metrics="tp").write("~/written")
    evalframe.split(scored(), method="holdout", out="~/split.csv")
    cli("evaluate", "~/delivery.parquet", "-m", "mae", "--out=~/out")
    cli("slices", "~/delivery.parquet", "--column", "city", "--out=~/out")
    cli("report", "~/out", "--out=~/page.html")
    cli("export", "~/out", "--to=~/out.duckdb")

    assert list(work.iterdir()) == []
    tables = ("written/metrics.parquet", "out/metrics.parquet", "out/slices.parquet")
    for name in (*tables, "split.csv", "page.html", "out.duckdb"):
        assert (home / name).is_file()


@pytest.mark.parametrize(
    ("call", "advice"),
    [
        (lambda result: evalframe.export(result, to="x.duckdb"), "result.write.*not a Result"),
        (lambda result: evalframe.report(result, out=None), r"\.html file.*not a NoneType"),
        (lambda _: evalframe.evaluate(scored(), out=True), "a folder.*not a bool"),
        (lambda _: evalframe.run([], date="2025-03-07"), "TOML job file.*not a list"),
    ],
)
def test_what_is_not_a_path_is_refused_with_advice(call, advice):
    with pytest.raises(evalframe.InputError, match=advice):
        call(evalframe.evaluate(scored(), metrics="tp"))
