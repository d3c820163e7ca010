"""The recipes of docs/operating.md, run as they are written there."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import threading
from datetime import UTC, datetime, timedelta
from pathlib import Path

import polars as pl
import pytest
from werkzeug.serving import make_server
from werkzeug.wrappers import Request, Response

from jobs.world import day, examples

PAGE = (Path(__file__).parents[2] / "docs" / "operating.md").read_text()


def recipe(kind, start=""):
    return re.search(rf"^```{kind}\n({start}.*?)^```", PAGE, re.MULTILINE | re.DOTALL)[1]


def test_the_container_leaves_nothing_in_its_working_folder(world, cli, tmp_path, monkeypatch):
    # Rows for today too, in case midnight passes during the test.
    now = datetime.now(UTC)
    for age in (0, 1):
        world.add(age + 1, examples(age + 1).with_columns(at=now - timedelta(age)))
    world.job(inputs="${LAKE}/predictions", out="${STORE}")
    monkeypatch.setenv("LAKE", str(world.home))
    monkeypatch.setenv("STORE", str(tmp_path / "bucket"))
    (empty := tmp_path / "empty").mkdir()
    monkeypatch.chdir(empty)
    lists = re.findall(r"^(?:ENTRYPOINT|CMD) (.*)", recipe("dockerfile"), re.MULTILINE)
    program, *words = (word for one in lists for word in json.loads(one))
    assert program == "evalframe"
    cli(*(world.path if word == "/job.toml" else word for word in words))
    assert pl.read_parquet(tmp_path / "bucket" / "runs").height == 1
    assert not list(empty.iterdir())


@pytest.mark.parametrize(("candidate", "code"), [(3.0, 0), (0.5, 3)])
def test_ci_blocks_a_worse_model_and_keeps_a_report(cli, tmp_path, monkeypatch, candidate, code):
    monkeypatch.chdir(tmp_path)
    examples(1, {"champion": 2.0, "candidate": candidate}).write_parquet("holdout.parquet")
    Path("promotion.toml").write_text(recipe("toml", "# promotion.toml"))
    check, report = re.findall(r"run: evalframe (.*)", recipe("yaml"))
    cli(*shlex.split(check), code=code)
    cli(*shlex.split(report))
    assert ("failed." if code else "The gate passed.") in Path("report.html").read_text()


@pytest.fixture
def webhook():
    """Its address, and the bodies that it has received."""
    received = []

    @Request.application
    def receive(request):
        received.append(request.get_json())
        return Response("ok")

    server = make_server("127.0.0.1", 0, receive)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield f"http://127.0.0.1:{server.server_port}/hook", received
    server.shutdown()
    server.server_close()


def test_only_failures_reach_the_webhook(world, webhook, require):
    require(shutil.which("jq") and shutil.which("curl"), "jq and curl are not installed")
    address, received = webhook
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    settings = os.environ | {"PATH": path, "WEBHOOK_URL": address, "no_proxy": "127.0.0.1"}
    world.add(1)
    for bound, code in ((0.5, 0), (0.9999, 3)):
        world.job(gate=[{"name": 'a "b" $c', "metric": "specificity", "min": bound}])
        command = ["sh", "-c", recipe("sh"), "notify.sh", world.path, "--date", str(day(1))]
        done = subprocess.run(command, env=settings, capture_output=True, text=True)
        assert done.returncode == code, done.stderr
        assert "Wrote 1 day" in done.stdout
    [body] = received
    assert body["text"].startswith("evalframe exited with 3\n")
    assert """Gate 'a "b" $c' failed for 2024-03-01""" in body["text"]
    assert "evalframe evaluate" in body["text"]
