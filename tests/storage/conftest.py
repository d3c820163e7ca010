import pytest

from evalframe._storage import lease


@pytest.fixture(scope="module")
def s3():
    from storage.s3_server import running

    with running() as server:
        yield server


@pytest.fixture
def address(s3, monkeypatch):
    monkeypatch.setattr(lease, "POLL_SECONDS", 0.02)
    return s3.new_address()
