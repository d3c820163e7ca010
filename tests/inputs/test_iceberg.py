import os
import socket
from datetime import UTC, date, datetime
from uuid import UUID

import pyarrow as pa
import pyarrow.parquet as pq
import pyiceberg.catalog
import pytest
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.manifest import DataFile, DataFileContent, FileFormat
from pyiceberg.typedef import Record
from pyiceberg.types import LongType, StringType
from pyiceberg.utils.config import Config

from evalframe._errors import EnvironmentFailure, InputError
from evalframe._inputs import open_source
from evalframe._options import TextOptions

N = {"n": "value"}
ADDRESS = "iceberg://lake/ml.scores"


@pytest.fixture
def configure(monkeypatch):
    def set_address(uri):
        monkeypatch.setenv("PYICEBERG_CATALOG__LAKE__URI", uri)
        # PyIceberg reads its settings when it is imported.
        monkeypatch.setattr(pyiceberg.catalog, "_ENV_CONFIG", Config())

    return set_address


@pytest.fixture
def create(tmp_path, configure):
    uri = f"sqlite:///{tmp_path}/catalogue.db"
    configure(uri)
    with SqlCatalog("lake", uri=uri, warehouse=f"file://{tmp_path}") as catalogue:
        catalogue.create_namespace("ml")

        def table_of(columns):
            table = catalogue.create_table("ml.scores", pa.table(columns).schema)
            table.append(pa.table(columns))
            return table

        yield table_of


def opened(address=ADDRESS):
    return open_source(address, TextOptions())


def data_files(table):
    return [task.file.file_path for task in table.scan().plan_files()]


def commit_deletes(table, path, content):
    """PyIceberg reads delete files but rewrites data files when it deletes, so commit one here."""
    file = DataFile.from_args(
        content=content,
        file_path=str(path),
        file_format=FileFormat.PARQUET,
        partition=Record(),
        record_count=1,
        file_size_in_bytes=path.stat().st_size,
    )
    with table.transaction() as changes, changes.update_snapshot().fast_append() as snapshot:
        snapshot.append_data_file(file)


def test_live_rows_by_catalogue_and_by_metadata_file(read, create):
    table = create({"n": [1, 2, 3]})
    before = opened()
    table.delete("n = 2")
    assert read(ADDRESS, N) == {"n": [1, 3]}
    assert read(table.metadata_location.removeprefix("file://"), N) == {"n": [1, 3]}
    assert read(before, N) == {"n": [1, 2, 3]}


def test_position_deletes_apply_and_equality_deletes_are_refused(batches, create, tmp_path):
    table, deletes = create({"n": range(50)}), tmp_path / "deletes.parquet"
    pq.write_table(pa.table({"file_path": data_files(table), "pos": [7]}), deletes)
    commit_deletes(table, deletes, DataFileContent.POSITION_DELETES)
    found = batches(ADDRESS, N, batch_rows=20)
    assert max(map(len, found)) <= 20
    assert [n for batch in found for n in batch["n"]] == [n for n in range(50) if n != 7]
    commit_deletes(table, deletes, DataFileContent.EQUALITY_DELETES)
    with pytest.raises(InputError, match="equality deletes"):
        batches(ADDRESS, N)


def test_columns_follow_the_current_schema(create):
    ids = pa.array([UUID(int=7).bytes], pa.uuid())
    table = create({"old": pa.array([1], pa.int32()), "gone": ["x"], "p": [[0.5]], "id": ids})
    with table.update_schema() as schema:
        schema.update_column("old", LongType()).delete_column("gone")
    with table.update_schema() as schema:
        schema.rename_column("old", "n").add_column("gone", StringType())
    row = {"n": 1, "p": [0.5], "id": str(UUID(int=7)), "gone": None}
    assert opened().whole().to_dicts() == [row]


def test_a_large_file_is_streamed(read, create, monkeypatch):
    ids, times = [UUID(int=n) for n in range(9)], [datetime(2026, 3, 1, tzinfo=UTC)] * 9
    stored = {"a": pa.array(range(9), pa.int32()), "b": ["x"] * 9, "t": times}
    table = create(stored | {"id": pa.array([id.bytes for id in ids], pa.uuid())})
    with table.update_schema() as schema:
        schema.update_column("a", LongType()).delete_column("b")
    with table.update_schema() as schema:
        schema.rename_column("a", "n").add_column("b", StringType())
    assert read(ADDRESS, N | {"b": "key"}, batch_rows=2) == {"n": [*range(9)], "b": [None] * 9}
    monkeypatch.delattr("pyiceberg.io.pyarrow.ArrowScan.to_record_batches")
    assert read(ADDRESS, {"id": "id", "t": "time"} | N, batch_rows=2) == {
        "id": list(map(str, ids)),
        "t": [datetime(2026, 3, 1)] * 9,
        "n": [*range(9)],
    }


@pytest.mark.parametrize(
    "times",
    [
        [datetime(2026, 3, day, 15, tzinfo=UTC) for day in (2, 1)],
        [datetime(2026, 3, day) for day in (3, 2)],
        [date(2026, 3, day) for day in (1, 2)],
    ],
)
def test_a_night_opens_no_file_of_other_days(read, create, times):
    table = create({"n": [0], "t": times[:1], "p": ["a"]})
    os.remove(data_files(table)[0].removeprefix("file://"))
    with table.update_spec() as spec:
        spec.add_identity("p")
    table.append(pa.table({"n": [1], "t": times[1:], "p": ["b"]}))
    night = opened().within("t", "Asia/Tokyo", date(2026, 3, 2), date(2026, 3, 3))
    assert read(night, N | {"p": "key"}) == {"n": [1], "p": ["b"]}
    with pytest.raises(InputError, match="a file of the table is missing"):
        read(ADDRESS, N)


@pytest.mark.parametrize(
    ("address", "message"),
    [
        ("iceberg://lake/ml.score", "has no table 'ml.score'"),
        ("iceberg://lake/scores", "CATALOG/namespace.table"),
        ("iceberg://other/ml.scores", "'other' is not set up"),
    ],
)
def test_a_wrong_address(create, address, message):
    with pytest.raises(InputError, match=message):
        opened(address)


@pytest.mark.parametrize("scheme", ["http", "postgresql+psycopg"])
def test_a_catalogue_that_is_down(configure, monkeypatch, scheme):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        configure(f"{scheme}://me:s3cret@127.0.0.1:{deaf.getsockname()[1]}/lake")
        with pytest.raises(EnvironmentFailure, match="could not be fetched") as raised:
            opened()
    assert "s3cret" not in str(raised.value)


def test_a_damaged_metadata_file(save):
    with pytest.raises(InputError, match="cannot be read as an Iceberg table"):
        opened(save('{"format-ver', "v1.metadata.json"))
