import re
import subprocess
import sys

import polars as pl
import pytest

import evalframe
from jobs.world import World, labels_of
from report.samples import DATA, scored


@pytest.fixture(scope="module")
def result():
    return evalframe.evaluate(scored(200, y_score=1), metrics="roc_auc")


def test_a_folder_and_its_result_give_the_same_page(cli, result, tmp_path):
    result.write(tmp_path / "tables")
    out = tmp_path / "new" / "page.html"
    assert cli("report", tmp_path / "tables", "--out", out).stdout == f"{out}\n"
    assert evalframe.report(result, out=tmp_path / "same.html").read_bytes() == out.read_bytes()


@pytest.mark.parametrize("where", [None, "y_score > 0.2"])
def test_a_search_joins_the_page_and_says_if_its_rows_differ(result, tmp_path, where):
    result.write(tmp_path)
    rows = scored(200, y_score=1).with_columns(g=pl.int_range(pl.len()) % 2)
    evalframe.slices(rows, where=where).write(tmp_path)
    page = evalframe.report(tmp_path, out=tmp_path / "page.html").read_text(encoding="utf-8")
    assert "No segment is clearly worse than the rest on log_loss." in page
    assert ("read other rows than the evaluation" in page) == bool(where)


def test_a_folder_without_tables_leaves_the_old_page(cli, tmp_path):
    (tmp_path / "page.html").write_text("old")
    done = cli("report", tmp_path, "--out", tmp_path / "page.html", code=2)
    assert "holds no evalframe tables" in done.stderr
    assert (tmp_path / "page.html").read_text() == "old"


def test_a_table_is_never_overwritten_by_the_page(cli, result, tmp_path):
    result.write(tmp_path)
    done = cli("report", tmp_path, "--out", tmp_path / "metrics.parquet", code=2)
    assert "ends in .html" in done.stderr
    assert pl.read_parquet(tmp_path / "metrics.parquet").equals(result.metrics)


def test_a_frame_is_refused(result, tmp_path):
    with pytest.raises(evalframe.InputError, match="cannot be made from a DataFrame"):
        evalframe.report(result.metrics, out=tmp_path / "page.html")


def test_without_the_extra_a_notebook_still_shows_the_summary(tmp_path):
    script = f"""
import sys
sys.modules.update(altair=None, jinja2=None, markupsafe=None, vl_convert=None)
import evalframe
result = evalframe.evaluate({str(DATA / "fraud.parquet")!r}, metrics="roc_auc")
print(result._repr_html_())
evalframe.report(result, out="page.html")
"""
    command = [sys.executable, "-X", "utf8", "-c", script]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8")
    assert "is clearly ahead on roc_auc" in done.stdout
    assert "EnvironmentFailure: This needs altair" in done.stderr


def test_a_run_that_is_kept_for_its_checks_is_not_counted_again(tmp_path):
    world = World(tmp_path)
    world.job(lookback=1, gate=[{"name": "floor", "metric": "roc_auc", "min": 0.5}])
    world.put("labels/1.parquet", labels_of(world.add(1, labelled=False)).head(100))
    world.run(1)
    world.add(2)
    world.run(2)
    for path in world.store.glob("*/day-2024-03-02.parquet"):
        path.unlink()
    assert world.table("runs")["n_excluded"].to_list() == [40, 40]
    page = evalframe.report(world.store, out=tmp_path / "page.html").read_text()
    assert "40 input rows" in page
    assert "80 input rows" not in page


def test_the_page_has_its_title_counts_examples_once_and_names_no_flag(cli, tmp_path):
    rows = scored(1200, a=1, b=1).with_columns(site=pl.int_range(pl.len()) % 2)
    evalframe.evaluate(rows, score=["a", "b"], by="site", metrics="roc_auc", out=tmp_path)
    cli("report", tmp_path, "--out", tmp_path / "page.html", "--title", "Fraud <Q3>")
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    text = re.sub(r"<(script|style).*?</\1>", "", page, flags=re.DOTALL)
    assert "<h1>Fraud &lt;Q3&gt;</h1>" in text
    assert "2 models · 1,200 rows each" in text
    assert "no paired test was made" in text
    assert "--" not in text
