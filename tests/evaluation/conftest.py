import pytest


@pytest.fixture
def small_batches(monkeypatch):
    """A small table is cut as a huge one would be."""
    monkeypatch.setattr("evalframe._engines.budget.MOST_BATCH_ROWS", 120)
