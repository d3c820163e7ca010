import os

import pytest
from hypothesis import HealthCheck, settings
from typer.testing import CliRunner

import evalframe._metrics.selection  # noqa: F401  Declares the built-in metrics.
from databases import duck, postgres, postgres_server, target  # noqa: F401
from evalframe._cli.main import app
from evalframe._metrics.catalogue import CATALOGUE

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=25,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")

# `make quick` leaves out a test that is in one of these places or uses one of these fixtures.
SLOW_PLACES = ("tests/spark/", "tests/export/", "tests/release/test_docs.py::test_examples_run")
SLOW_FIXTURES = {"java", "postgres_server", "browser", "bucket", "s3"}


def pytest_configure(config):
    config.addinivalue_line(
        "markers", "slow: needs Spark, a database, a browser or an S3 server, or runs a docs page"
    )


def pytest_itemcollected(item):
    if item.nodeid.startswith(SLOW_PLACES) or SLOW_FIXTURES.intersection(item.fixturenames):
        item.add_marker("slow")


@pytest.fixture(autouse=True)
def _forget_declared_metrics():
    before = dict(CATALOGUE)
    yield
    CATALOGUE.clear()
    CATALOGUE.update(before)


@pytest.fixture
def cli():
    """Runs the command in this process and checks its exit code."""

    def run(*args, code=0):
        done = CliRunner().invoke(app, list(map(str, args)), catch_exceptions=False)
        assert done.exit_code == code, done.stderr
        return done

    return run


@pytest.fixture(scope="session")
def require():
    """Skips a test whose outside program is missing; under CI that is a failure."""

    def check(present, why):
        if not present:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(why)

    return check
