"""The library leaves the program that calls it as it was."""

import importlib
import pickle
import subprocess
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest

import evalframe
from evalframe._jobs import lot

ROWS = pl.select(n=pl.int_range(200)).with_columns(
    at=pl.date(2026, 3, 1), y_true=pl.col("n") % 2, y_score=pl.col("n") / 200
)
PLUGIN = """
from evalframe import metric
from evalframe.formula import WEIGHT

@metric(task="binary", default=True)
def scaled():
    "The weight, times a factor."
    return {} * WEIGHT
"""
FORKING = """
import multiprocessing
import polars as pl
from evalframe import *
from evalframe.formula import IS_FLAGGED, total

FLAGGED = total(IS_FLAGGED)

def work(_):
    rows = pl.DataFrame({"y_true": [1, 0], "y_score": [0.9, 0.1]})
    return evaluate(rows, metrics="roc_auc").metrics["value"].item()

with multiprocessing.get_context("fork").Pool(1) as pool:
    print(pool.map_async(work, [0]).get(timeout=60))
"""


@pytest.fixture
def job(tmp_path):
    def write(name, rows=ROWS, more=""):
        rows.write_parquet(tmp_path / f"{name}.parquet")
        path = tmp_path / f"{name}.toml"
        path.write_text(
            f'inputs = ["{name}.parquet"]\nout = "{name}"\ntime = "at"\nperiod = "day"\n'
            f'task = "binary"\n{more}'
        )
        return path

    return write


def scaled(**options):
    return evalframe.evaluate(ROWS, **options).metrics.filter(metric="scaled")["value"].to_list()


def test_workers_that_are_forked_after_the_import_finish():
    done = subprocess.run([sys.executable, "-c", FORKING], capture_output=True, text=True)
    assert done.stdout == "[1.0]\n", done.stderr


def test_runs_in_threads_keep_their_warnings_and_the_hosts(job, monkeypatch):
    both_inside = threading.Barrier(2, timeout=60)
    evaluate_source = lot.evaluate_source

    def overlapping(*args, **options):
        both_inside.wait()
        warnings.warn("The host's own.", stacklevel=1)
        both_inside.wait()
        return evaluate_source(*args, **options)

    monkeypatch.setattr(lot, "evaluate_source", overlapping)
    holed = ROWS.with_columns(y_score=pl.when(pl.col("n") > 6).then("y_score"))
    jobs = [job("whole"), job("holed", holed)]
    with warnings.catch_warnings(record=True) as caught, ThreadPoolExecutor(2) as pool:
        warnings.simplefilter("always")
        list(pool.map(lambda path: evalframe.run(path, date="2026-03-01"), jobs))
        warnings.warn("A later one.", stacklevel=1)
    told = [str(warning.message) for warning in caught]
    assert told.count("The host's own.") == 2
    assert told[-1] == "A later one."
    assert sum(message.startswith("2026-03-01: ") and "7" in message for message in told) == 1


@pytest.mark.parametrize("function", ["evaluate", "slices", "metrics", "run"])
def test_a_plugin_ends_with_its_call(tmp_path, job, function):
    plugin = tmp_path / "own.py"
    plugin.write_text(PLUGIN.format(2))
    if function == "run":
        result = evalframe.run(job("job", more='plugin = ["own.py"]'), date="2026-03-01")
        assert result.metrics.filter(metric="scaled")["value"].to_list() == [400]
    else:
        data = (
            []
            if function == "metrics"
            else [ROWS.drop("at", "n").with_columns(town=pl.int_range(200) % 3)]
        )
        getattr(evalframe, function)(*data, plugin=plugin)
    assert "scaled" not in evalframe.metrics()["metric"]


def test_a_result_still_describes_its_plugins_metrics(tmp_path):
    (tmp_path / "own.py").write_text(PLUGIN.format(2))
    result = pickle.loads(pickle.dumps(evalframe.evaluate(ROWS, plugin=tmp_path / "own.py")))
    page = evalframe.report(result, out=tmp_path / "page.html").read_text(encoding="utf-8")
    for shown in (page, result._repr_html_()):
        assert 'title="The weight, times a factor."' in shown


def test_a_modules_defaults_serve_every_call_that_asks_for_it_and_no_other(tmp_path, monkeypatch):
    package = tmp_path / "host_kpis"
    package.mkdir()
    (package / "__init__.py").touch()
    (package / "own.py").write_text(PLUGIN.format(2))
    (tmp_path / "importer.py").write_text("from host_kpis import own")
    (tmp_path / "dotted.py").write_text("import host_kpis.own")
    (tmp_path / "taker.py").write_text("from host_kpis.own import scaled")
    monkeypatch.syspath_prepend(tmp_path)
    files = [tmp_path / f"{name}.py" for name in ("importer", "dotted", "taker")]
    for plugin in ["host_kpis.own", *files] * 2:
        assert scaled(plugin=plugin) == [400]
        assert scaled() == []


def test_a_plugin_keeps_the_defaults_of_its_package(tmp_path, monkeypatch):
    (tmp_path / "host_package").mkdir()
    (tmp_path / "host_package" / "__init__.py").write_text(PLUGIN.format(2))
    (tmp_path / "host_package" / "more.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    assert scaled(plugin="host_package.more") == scaled(plugin="host_package.more") == [400]


def test_a_module_is_run_once_and_stays_the_programs(tmp_path, monkeypatch, capsys):
    (tmp_path / "host_once.py").write_text("print('run')\nFACTOR = 2" + PLUGIN.format("FACTOR"))
    monkeypatch.syspath_prepend(tmp_path)
    assert scaled(plugin="host_once") == scaled(plugin="host_once") == [400]
    importlib.import_module("host_once").FACTOR = 3
    assert scaled(plugin="host_once") == scaled(metrics="scaled") == [600]
    assert capsys.readouterr().out == "run\n"


def test_a_module_that_the_program_reloads_gives_its_new_metric(tmp_path, monkeypatch):
    (tmp_path / "host_edited.py").write_text(PLUGIN.format(2))
    monkeypatch.syspath_prepend(tmp_path)
    assert scaled(plugin="host_edited") == [400]
    (tmp_path / "host_edited.py").write_text(PLUGIN.format(10))
    importlib.reload(sys.modules["host_edited"])
    assert scaled(plugin="host_edited") == scaled() == [2000]


def test_threads_keep_their_own_plugins(tmp_path):
    plugins = [tmp_path / f"times_{factor}.py" for factor in range(4)]
    for factor, plugin in enumerate(plugins):
        plugin.write_text(PLUGIN.format(factor))
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda plugin: scaled(plugin=plugin), plugins))
    assert found == [[0], [200], [400], [600]]
