import base64
import json
import struct
import sys
from datetime import UTC, date, datetime

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, WriterProperties, write_deltalake
from pyroaring import BitMap

from evalframe._errors import EnvironmentFailure, EvalframeWarning, InputError
from evalframe._inputs import open_source
from evalframe._options import TextOptions

N = {"n": "value"}
DAY = date(2026, 3, 2), date(2026, 3, 3)
Z85 = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"
B85 = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~"


@pytest.fixture
def lake(tmp_path):
    return tmp_path / "Zürich 100%"


def write(lake, columns, mode="append", **options):
    write_deltalake(lake, pa.table(columns), mode=mode, **options)


def opened(lake):
    return open_source(lake, TextOptions())


def first_commit(lake, action):
    lines = (lake / "_delta_log" / f"{0:020}.json").read_text().splitlines()
    return next(entry[action] for entry in map(json.loads, lines) if action in entry)


def second_commit(lake, *actions):
    (lake / "_delta_log" / f"{1:020}.json").write_text("\n".join(map(json.dumps, actions)))


def test_only_live_rows_are_read(read, lake):
    write(lake, {"n": [9]})
    write(lake, {"n": [1, 2, 3]}, "overwrite")
    DeltaTable(lake).delete("n = 2")
    DeltaTable(lake).create_checkpoint()
    write(lake, {"n": [4]})
    assert read(lake, N) == {"n": [1, 3, 4]}
    with pytest.warns(EvalframeWarning, match="more than once"):
        assert read([lake, f"{lake}/"], N) == {"n": [1, 3, 4]}


def test_a_source_keeps_its_version(read, lake):
    write(lake, {"n": [1]})
    source = opened(lake)
    write(lake, {"n": [2]}, "overwrite")
    assert read(source, N) == {"n": [1]}
    DeltaTable(lake).vacuum(0, dry_run=False, enforce_retention_duration=False)
    with pytest.raises(EnvironmentFailure, match="vacuumed"):
        read(source, N)


def test_a_deletion_vector_removes_its_rows(batches, lake):
    write(
        lake,
        {"n": range(100), "p": ["a b/%"] * 100},
        partition_by="p",
        configuration={"delta.enableDeletionVectors": "true"},
        writer_properties=WriterProperties(max_row_group_size=30),
    )
    # deltalake reads deletion vectors but rewrites files when it deletes, so commit one here.
    gone, added = [0, 29, 30, 77], first_commit(lake, "add")
    bitmap = struct.pack("<iqi", 1681511377, 1, 0) + BitMap(gone).serialize()
    inline = base64.b85encode(bitmap, pad=True).decode().translate(str.maketrans(B85, Z85))
    vector = {"storageType": "i", "pathOrInlineDv": inline, "sizeInBytes": len(bitmap)}
    second_commit(
        lake,
        {"remove": {"path": added["path"], "dataChange": True}},
        {"add": added | {"deletionVector": vector | {"cardinality": len(gone)}}},
    )
    found = batches(lake, N | {"row": "position"}, batch_rows=20)
    assert max(map(len, found)) <= 20
    assert pl.concat(found)["n"].to_list() == [n for n in range(100) if n not in gone]
    assert pl.concat(found)["row"].is_unique().all()
    assert len(pl.concat(batches(lake, {"p": "key"}))) == 96


def test_older_files_get_the_columns_and_fields_that_came_later(lake):
    write(lake, {"n": [1, 2], "s": [{"a": 1}, None], "l": [[0.5], None]})
    later = {"n": [3], "s": [{"a": 2, "b": "x"}], "l": [[0.1, 0.9]], "new": [True]}
    write(lake, later, schema_mode="merge")
    assert opened(lake).whole().rows() == [
        (1, {"a": 1, "b": None}, [0.5], None),
        (2, None, None, None),
        (3, {"a": 2, "b": "x"}, [0.1, 0.9], True),
    ]


def test_a_renamed_column_is_found_in_older_files(lake):
    columns = {"old": [1], "s": [[{"a": 2}]], "p": [7], "t": [datetime(2026, 3, 1)]}
    write(lake, columns, partition_by="p", configuration={"delta.columnMapping.mode": "name"})
    metadata = first_commit(lake, "metaData")
    renamed = metadata["schemaString"].replace('"old"', '"new"')
    second_commit(lake, {"metaData": metadata | {"schemaString": renamed}})
    row = {"new": 1, "s": [{"a": 2}], "p": 7, "t": datetime(2026, 3, 1)}
    assert opened(lake).whole().to_dicts() == [row]
    assert opened(lake).within("t", "UTC", *DAY).files == ()


def test_files_as_spark_writes_them(read, lake):
    instant = datetime(2026, 3, 1, 20, tzinfo=UTC)
    stored = pa.table({"N": [1], "t": [instant.replace(tzinfo=None)]})
    write(lake, {"n": [1], "t": [instant]})
    added = first_commit(lake, "add")
    path = lake / "spark.parquet"
    pq.write_table(stored, path, use_deprecated_int96_timestamps=True, store_schema=False)
    second_commit(
        lake,
        {"remove": {"path": added["path"], "dataChange": True}},
        {"add": added | {"path": path.name, "size": path.stat().st_size, "stats": None}},
    )
    night = opened(lake).within("t", "Asia/Tokyo", *DAY)
    found = read(night, N | {"t": "time"}, timezone="Asia/Tokyo")
    assert found == {"n": [1], "t": [datetime(2026, 3, 2, 5)]}


def test_partitions_keep_their_types(lake):
    columns = {"n": [1, 2], "v": ["1.10", None], "hour": [9, None], "day": [DAY[0], DAY[1]]}
    write(lake, columns, partition_by=["v", "hour", "day"])
    assert opened(lake).whole().sort("n").to_dict(as_series=False) == columns


@pytest.mark.parametrize(
    ("times", "partition_by"),
    [
        ([datetime(2026, 3, day, 14, 59, 59, 999_999, UTC) for day in (1, 2, 3)], None),
        ([datetime(2026, 3, day, 15, tzinfo=UTC) for day in (3, 1, 2)], None),
        ([datetime(2026, 3, day) for day in (1, 2, 3)], None),
        ([date(2026, 3, day) for day in (1, 2, 3)], "t"),
        ([f"2026-03-0{day}" for day in (1, 2, 3)], "t"),
    ],
)
def test_a_night_opens_no_file_of_other_days(read, lake, times, partition_by):
    for n, time in enumerate(times):
        write(lake, {"n": [n], "t": [time]}, partition_by=partition_by)
    for path in lake.rglob("part-*.parquet"):
        if pl.read_parquet(path, glob=False)["n"].item() == 2:
            path.unlink()
    assert read(opened(lake).within("t", "Asia/Tokyo", *DAY), N) == {"n": [1]}


def test_an_empty_table_has_its_columns(read, lake):
    write(lake, {"n": [1], "p": ["a"]}, partition_by="p")
    DeltaTable(lake).delete()
    assert read(lake, N | {"p": "key"}) == {"n": [], "p": []}


def test_a_path_inside_the_table_is_refused(lake):
    write(lake, {"n": [1], "p": ["a"]}, partition_by="p")
    with pytest.raises(InputError, match="Name the table's own folder"):
        opened(lake / "p=a")


def test_a_damaged_log_is_named(lake):
    write(lake, {"n": [1]})
    (lake / "_delta_log" / f"{1:020}.json").write_text('{"add": {"pa')
    with pytest.raises(InputError, match="Delta log that cannot be read"):
        opened(lake)


def test_an_unknown_feature_is_refused(lake):
    write(lake, {"n": [1]})
    features = {"readerFeatures": ["future"], "writerFeatures": ["future"]}
    second_commit(lake, {"protocol": {"minReaderVersion": 3, "minWriterVersion": 7, **features}})
    with pytest.raises(InputError, match="future"):
        opened(lake)


def test_the_extra_is_named(lake, monkeypatch):
    write(lake, {"n": [1]})
    monkeypatch.setitem(sys.modules, "deltalake", None)
    with pytest.raises(EnvironmentFailure, match="'delta' extra"):
        opened(lake)
