import pytest

import evalframe._metrics.selection  # noqa: F401  Declares the built-in metrics.
from evalframe._metrics.catalogue import CATALOGUE


@pytest.fixture(autouse=True)
def _forget_declared_metrics():
    before = dict(CATALOGUE)
    yield
    CATALOGUE.clear()
    CATALOGUE.update(before)
