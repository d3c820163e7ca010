"""Imports the sample's dashboard into a real Superset, and opens it in Chromium.

`make dashboard` installs Superset and runs this; the other tests leave it out. It saves what it saw
as out/dashboard.png, of which docs/dashboard.png is a copy.
"""

import json
import os
import secrets
import shutil
import socket
import subprocess
import time
import tomllib
import warnings
from datetime import UTC, date, datetime
from pathlib import Path

import polars as pl
import pytest
from playwright.sync_api import expect

import evalframe
from databases import PASSWORD
from export.bundles import Bundle
from report.conftest import browser  # noqa: F401

ROOT = Path(__file__).parents[2]
SAMPLE = ROOT / "data" / "nightly"
PATIENCE_MS = 180_000
# What the sample job needs to fill every chart, with a gate that fails.
MORE = {"rolling": [7], "past": 7, "reference": ["region=US"], "by": ["region"], "curves": 0}
MORE |= {"metrics": ["roc_auc", "precision", "fpr", "mean_score", "psi"], "lookback": 27}
STRICT = {"name": "precision-floor", "metric": "precision", "rolling": 7, "min": 0.7}
# The share of a canvas that is tinted, and not empty or solid. Lines' soft edges are under 1%.
TINTED = """canvas => {
    const pixels = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data;
    const tinted = pixels.filter((alpha, at) => at % 4 == 3 && alpha > 30 && alpha < 80);
    return tinted.length / (pixels.length / 4);
}"""


@pytest.fixture
def superset(tmp_path):
    """The address of a server that has an admin and nothing else."""
    installed = Path(os.environ["SUPERSET_ENVIRONMENT"])
    settings = {
        "SUPERSET_HOME": str(shutil.copytree(installed / "home", tmp_path / "superset")),
        "SUPERSET_SECRET_KEY": secrets.token_hex(),
        "SCARF_ANALYTICS": "false",
    }
    with socket.create_server(("127.0.0.1", 0)) as probe:
        host, port = probe.getsockname()
    command = [installed / "bin/superset", "run", "-h", host, "-p", str(port), "--with-threads"]
    with subprocess.Popen(command, env=os.environ | settings) as server:
        try:
            while not is_listening(host, port):
                assert server.poll() is None, "Superset did not start"
                time.sleep(0.5)
            yield f"http://{host}:{port}"
        finally:
            server.terminate()


def is_listening(host, port):
    with socket.socket() as client:
        return client.connect_ex((host, port)) == 0


@pytest.fixture
def store(tmp_path):
    job = tomllib.loads((SAMPLE / "job.toml").read_text()) | MORE
    job |= {"inputs": [str(SAMPLE / "predictions")], "out": str(tmp_path / "store")}
    job["labels"]["inputs"] = [str(SAMPLE / "labels")]
    job["gate"].append(STRICT | {"segment_by": "region"})
    with warnings.catch_warnings(action="ignore", category=evalframe.EvalframeWarning):
        evalframe.run(job, date="2025-03-30")
    return tmp_path / "store"


@pytest.fixture
def admin(browser, superset):  # noqa: F811
    """A browser that is logged in, and that reaches nothing but the server."""
    size = {"width": 1400, "height": 3300}
    with browser.new_context(base_url=superset, viewport=size) as context:
        context.set_default_timeout(PATIENCE_MS)
        context.route(lambda url: not url.startswith(superset), lambda route: route.abort())
        page = context.new_page()
        page.goto("/login/")
        page.locator("#username").fill("admin")
        page.locator("#password").fill("admin")
        page.get_by_role("button", name="Sign in").click()
        page.wait_for_url("**/welcome/")
        page.close()
        yield context


def upload(admin, path):
    """Does what the Import button does."""
    token = admin.request.get("/api/v1/security/csrf_token/").json()["result"]
    form = {
        "formData": {"name": path.name, "mimeType": "application/zip", "buffer": path.read_bytes()},
        "passwords": json.dumps({"databases/evalframe.yaml": PASSWORD}),
        "overwrite": "true",
    }
    answer = admin.request.post(
        "/api/v1/dashboard/import/", headers={"X-CSRFToken": token}, multipart=form
    )
    assert answer.ok, answer.text()
    kinds = ("dashboard", "chart", "dataset", "database")
    return [admin.request.get(f"/api/v1/{kind}/").json()["count"] for kind in kinds]


def as_sent(value):
    """Superset sends times as milliseconds."""
    if type(value) is date:
        value = datetime(value.year, value.month, value.day, tzinfo=UTC)
    return pytest.approx(value.timestamp() * 1000) if isinstance(value, datetime) else value


def test_every_chart_renders_the_stores_numbers(admin, postgres, store, tmp_path):
    evalframe.export(store, to=postgres.to, schema="fraud", superset=(path := tmp_path / "a.zip"))
    bundle = Bundle(path)
    assert len(bundle.charts) == 12
    assert upload(admin, path) == upload(admin, path) == [1, 12, 13, 1]
    listed = admin.request.get("/api/v1/dashboard/1/charts").json()["result"]
    numbers = {chart["slice_name"]: chart["id"] for chart in listed}

    page, errors, answers = admin.new_page(), [], []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("response", lambda answer: "/chart/data" in answer.url and answers.append(answer))
    page.goto("/superset/dashboard/1/")

    def box(name):
        return page.locator(f"#chart-id-{numbers[bundle.charts[name]['slice_name']]}")

    def received(name):
        number = numbers[bundle.charts[name]["slice_name"]]
        last = [one for one in answers if f"%3A{number}%7D" in one.url][-1]
        return last.json()["result"][0]["data"]

    for name, chart in bundle.charts.items():
        is_table = chart["viz_type"] == "table"
        box(name).locator("tbody td:visible" if is_table else "canvas").first.wait_for()
        expected = [tuple(map(as_sent, row)) for row in bundle.rows(postgres, name)]
        if is_table:
            rows = [tuple(row.values()) for row in received(name)]
            assert len(rows) == len(expected)
            assert all(row in rows for row in expected), name
        else:
            points = [
                (row["period"], *point) for row in received(name) for point in list(row.items())[1:]
            ]
            points = sorted(point for point in points if point[2] is not None)
            assert points == [point for point in expected if point[2] is not None], name
    page.wait_for_timeout(3000)  # The lines are drawn gradually.
    (ROOT / "out").mkdir(exist_ok=True)
    page.screenshot(path=ROOT / "out" / "dashboard.png")
    assert box("trend").locator("canvas").first.evaluate(TINTED) > 0.05, "The band is missing"

    latest = pl.read_parquet(store / "metrics").filter(
        grain="day", period=date(2025, 3, 27), segment="(all)", model="challenger"
    )
    expect(box("models")).to_contain_text(f"{latest.filter(metric='roc_auc')['value'].item():.3f}")
    expect(box("gates").locator("tbody tr:visible").first).to_contain_text("precision-floorfail")

    metric = page.get_by_role("combobox", name="Metric")
    metric.fill("precision")
    page.locator(".ant-select-item-option", has_text="precision").click()
    page.get_by_role("button", name="Apply").click()
    precision = latest.filter(metric="precision")["value"].item()
    expect(box("models")).to_contain_text(f"{precision:.3f}", timeout=PATIENCE_MS)
    assert all(answer.ok for answer in answers)
    assert errors == []
