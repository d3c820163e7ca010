"""What the engines assume of the machine and of what is installed on it."""

import sys

import pytest

import evalframe
from evalframe._engines import budget

GB = 10**9


@pytest.mark.parametrize(
    ("own", "files"),
    [
        ("0::/", {"memory.max": GB}),
        ("0::/batch/job", {"batch/job/memory.max": GB, "batch/memory.max": 2 * GB}),
        ("0::/batch/job", {"batch/job/memory.max": "max", "batch/memory.max": GB}),
        ("4:memory:/slurm/a:b\n0::/", {"memory/slurm/a:b/memory.limit_in_bytes": GB}),
        ("4:memory:/docker/unseen", {"memory/memory.limit_in_bytes": GB}),
        (None, {"memory.max": GB}),
    ],
)
def test_the_default_limit_is_half_of_the_tightest_cgroups(tmp_path, monkeypatch, own, files):
    for name, content in (files | {"self": own}).items():
        if content:
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{content}\n")
    monkeypatch.setattr(budget, "_OWN_CGROUPS", tmp_path / "self")
    monkeypatch.setattr(budget, "_CGROUPS", tmp_path)
    assert budget.budget_for(None) == budget.budget_for(GB // 2)


def test_a_pyspark_that_is_only_a_client_is_named(tmp_path, monkeypatch):
    (tmp_path / "pyspark").mkdir()
    (tmp_path / "pyspark/__init__.py").touch()
    (tmp_path / "rows.csv").write_text("y_true,y_score\n1,0.9\n0,0.1\n")
    monkeypatch.syspath_prepend(tmp_path)
    for name in ("pyspark", "pyspark.core"):
        monkeypatch.setitem(sys.modules, name, None)  # So that it is restored, present or not.
        del sys.modules[name]
    with pytest.raises(evalframe.EnvironmentFailure, match="pyspark-client"):
        evalframe.evaluate(tmp_path / "rows.csv", engine="spark")
