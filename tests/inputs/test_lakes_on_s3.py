"""The formats other than Parquet and CSV, in an object store."""

import gzip
import io
import os
from datetime import date

import openpyxl
import polars as pl
import pytest
from deltalake import DeltaTable
from pyiceberg.catalog.sql import SqlCatalog

from evalframe._errors import EnvironmentFailure, InputError
from evalframe._inputs import open_source
from evalframe._options import TextOptions
from inputs.test_s3 import bucket  # noqa: F401

N = {"n": "value"}
ROWS = pl.DataFrame({"n": [1, 2, 3], "day": [date(2026, 3, day) for day in (1, 2, 3)]})


def test_delta(read):
    address, settings = "s3://scores/Zürich lake", {"allow_http": "true"}
    ROWS.write_delta(address, storage_options=settings, delta_write_options={"partition_by": "day"})
    table = DeltaTable(address, storage_options=settings)
    table.delete("n = 1")
    source = open_source(f"{address}/", TextOptions())
    assert sorted(read(source, N)["n"]) == [2, 3]
    assert read(source.within("day", "UTC", date(2026, 3, 1), date(2026, 3, 3)), N) == {"n": [2]}
    table.delete("n = 2")
    table.vacuum(0, dry_run=False, enforce_retention_duration=False)
    with pytest.raises(EnvironmentFailure, match="vacuumed"):
        read(source, N)


def test_iceberg(read):
    settings = {"s3.endpoint": os.environ["AWS_ENDPOINT_URL"], "s3.region": "us-east-1"}
    with SqlCatalog("lake", uri="sqlite://", warehouse="s3://scores/ice", **settings) as catalogue:
        catalogue.create_namespace("ml")
        table = catalogue.create_table("ml.scores", ROWS.to_arrow().schema)
        table.append(ROWS.to_arrow())
        table.delete("n = 1")
    assert read(table.metadata_location, N) == {"n": [2, 3]}


def test_files(read, bucket):  # noqa: F811
    book, sheet = openpyxl.Workbook(), io.BytesIO()
    for row in (["n"], [1], [2], [3]):
        book.active.append(row)
    book.save(sheet)
    for key, body in {
        "a.jsonl.gz": gzip.compress(ROWS.write_ndjson().encode()),
        "a.arrow": ROWS.write_ipc(None).getvalue(),
        "a.xlsx": sheet.getvalue(),
    }.items():
        bucket.put_object(Bucket="scores", Key=f"files/{key}", Body=body)
        assert read(f"s3://scores/files/{key}", N) == {"n": [1, 2, 3]}
    bucket.put_object(Bucket="scores", Key="files/a.duckdb", Body=b"x")
    with pytest.raises(InputError, match="only from a disk"):
        read("s3://scores/files/a.duckdb", N)
