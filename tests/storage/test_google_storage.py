"""gs:// addresses. Google's XML interface is close to S3's, so moto stands in for it."""

import json
import os

import polars as pl
import pytest

import evalframe
from evalframe._storage import lease
from evalframe._storage.files import open_folder, write_rows
from evalframe._storage.transaction import transaction
from jobs.world import examples


def as_google(request, serve):
    """Google's conditions name a generation, for which the ETag serves here."""
    if generation := request.headers.get("x-goog-if-generation-match"):
        name, value = ("NONE_MATCH", "*") if generation == "0" else ("MATCH", f'"{generation}"')
        request.environ[f"HTTP_IF_{name}"] = value
    request.environ["HTTP_AUTHORIZATION"] = "AWS dummy:dummy"
    response = serve()
    response.headers["x-goog-generation"] = response.headers.get("ETag", "").strip('"')
    return response


@pytest.fixture
def folder(s3, address, monkeypatch):
    endpoint = os.environ["AWS_ENDPOINT_URL"]
    account = dict.fromkeys(("client_email", "private_key", "private_key_id"), "")
    account |= {"gcs_base_url": endpoint, "disable_oauth": True}
    for name in [name for name in os.environ if name.startswith("GOOGLE_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("GOOGLE_SERVICE_ACCOUNT_KEY", json.dumps(account))
    for name in ("GCE_METADATA_HOST", "GCE_METADATA_IP"):
        monkeypatch.setenv(name, endpoint.removeprefix("http://"))
    with s3.hooked(as_google):
        yield address.replace("s3://", "gs://")


def test_input_and_output(folder):
    write_rows(iter([examples(1)]), f"{folder}/in/1.parquet", None)
    evalframe.evaluate(f"{folder}/in", threshold=0.5, curves=0, out=f"{folder}/out")
    stored = pl.read_parquet(open_folder(f"{folder}/out").read("metrics.parquet"))
    expected = evalframe.evaluate(examples(1), threshold=0.5, curves=0).metrics
    assert stored.drop("run_id").equals(expected.drop("run_id"))


def test_a_holder_that_was_taken_over_cannot_commit(folder, monkeypatch):
    def stall():
        with transaction(open_folder(folder)) as stale:
            stale.write_bytes("file", b"stale")
            with transaction(open_folder(folder)) as changes:
                changes.write_bytes("file", b"new")

    monkeypatch.setattr(lease, "TERM_SECONDS", 0.0)
    with pytest.raises(evalframe.EnvironmentFailure, match="lost its lock"):
        stall()
    assert open_folder(folder).read("file") == b"new"
