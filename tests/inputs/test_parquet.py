import uuid
from datetime import UTC, date, datetime
from decimal import Decimal

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from evalframe._errors import InputError
from evalframe._inputs import open_source
from evalframe._inputs.survey import in_turn
from evalframe._options import TextOptions
from evalframe._source import Kind, Want

NAN = float("nan")


@pytest.mark.parametrize(
    ("values", "dtype", "kind", "expected"),
    [
        ([True, None], pl.Boolean, "value", [True, None]),
        ([True, False], pl.Boolean, "number", [1.0, 0.0]),
        ([255], pl.UInt8, "value", [255]),
        ([-128], pl.Int8, "number", [-128.0]),
        ([2**63 - 1], pl.UInt64, "id", [2**63 - 1]),
        ([2**64 - 1, 7], pl.UInt64, "id", [str(2**64 - 1), "7"]),
        ([0.5, NAN], pl.Float16, "number", [0.5, None]),
        ([0.1, NAN], pl.Float16, "key", [0.1, None]),
        ([0.1], pl.Float32, "key", [0.1]),
        ([1.0, NAN], pl.Float32, "value", [1.0, None]),
        ([Decimal("0.3"), Decimal("0.57")], pl.Decimal(38, 18), "number", [0.3, 0.57]),
        ([Decimal(1)], pl.Decimal(38, 0), "value", [1]),
        ([Decimal("1.50")], pl.Decimal(5, 2), "key", ["1.5"]),
        (["b", "a"], pl.Categorical, "value", ["b", "a"]),
        (["b", None], pl.Enum(["a", "b"]), "key", ["b", None]),
        (["é".encode()], pl.Binary, "key", ["é"]),
        (["0.5", "NA"], pl.String, "number", [0.5, None]),
        (["NA", "007"], pl.String, "value", ["NA", "007"]),
        (["2026-03-01"], pl.String, "time", [datetime(2026, 3, 1)]),
        ([date(2026, 3, 1)], pl.Date, "time", [datetime(2026, 3, 1)]),
        ([None], pl.Null, "number", [None]),
    ],
)
def test_types(read, save, values, dtype, kind, expected):
    found = read(save({"c": pl.Series(values, dtype=dtype)}), {"c": kind})["c"]
    assert (found, list(map(type, found))) == (expected, list(map(type, expected)))


@pytest.mark.parametrize("dtype", [pl.Float16, pl.Float64], ids=str)
def test_zero_is_one_key_whatever_its_sign(read, save, dtype):
    found = read(save({"c": pl.Series([0.0, -0.0], dtype=dtype)}), {"c": "key"})["c"]
    assert list(map(str, found)) == ["0.0", "0.0"]


def test_a_score_keeps_the_width_of_its_file(batches, save):
    paths = [save({"c": pl.Series([0.7], dtype=t)}, f"{t}.pq") for t in (pl.Float32, pl.Float64)]
    assert [b["c"].dtype for b in batches(paths, {"c": "number"})] == [pl.Float32, pl.Float64]


def test_uuids_are_their_usual_text(read, tmp_path):
    name, path = uuid.UUID(int=2**127 + 255), tmp_path / "a.parquet"
    duckdb.sql(f"select '{name}'::uuid as id").write_parquet(str(path))
    assert read(path, {"id": "id"}) == {"id": [str(name)]}


@pytest.mark.parametrize("unit", ["ms", "us", "ns"])
@pytest.mark.parametrize("zone", ["UTC", "Asia/Tokyo"])
def test_instants_follow_the_clocks_of_the_zone(read, save, unit, zone):
    instants = pl.Series([datetime(2026, 10, 25, hour, 30, tzinfo=UTC) for hour in (0, 1, 23)])
    path = save({"t": instants.dt.convert_time_zone(zone).dt.cast_time_unit(unit)})
    assert read(path, {"t": "time"}, timezone="Europe/Berlin")["t"] == [
        datetime(2026, 10, 25, 2, 30),
        datetime(2026, 10, 25, 2, 30),
        datetime(2026, 10, 26, 0, 30),
    ]


def test_spark_s_old_timestamps_are_instants(read, tmp_path):
    table, path = pa.table({"t": [datetime(2026, 3, 1, 20)]}), tmp_path / "a.parquet"
    pq.write_table(table, path, use_deprecated_int96_timestamps=True, store_schema=False)
    assert read(path, {"t": "time"}, timezone="Asia/Tokyo") == {"t": [datetime(2026, 3, 2, 5)]}


def test_order_width_case_and_extra_columns_may_drift(read, save):
    first = {"n": pl.Series([1], dtype=pl.Int8), "g": [7], "extra": [[1]]}
    second = {"G": ["x"], "N": [2**40]}
    third = {"g": [7.0], "n": pl.Series([None], dtype=pl.Null)}
    paths = [save(table, f"{i}.parquet") for i, table in enumerate((first, second, third))]
    paths.append(save(pl.DataFrame(schema={"other": pl.String}), "no-rows.parquet"))
    found = read(paths, {"n": "value", "g": "key"})
    assert found == {"n": [1, 2**40, None], "g": ["7", "x", "7"]}


def test_a_column_that_one_file_lacks_names_the_file(read, save, tmp_path):
    save({"n": [1], "g": [1]}, "a.parquet")
    save({"n": [2]}, "b.parquet")
    with pytest.raises(InputError, match=r"'g' is missing from '[^']*b\.parquet'\."):
        read(tmp_path, {"g": "key"})


def test_a_column_s_name_is_never_a_pattern(read, save):
    table = {"g": [0], "^g$": [1], "*": [2], "a.b": [3]}
    assert read(save(table), dict.fromkeys(["^g$", "*", "a.b"], "key")) == {
        "^g$": [1],
        "*": [2],
        "a.b": [3],
    }


def test_only_the_wanted_columns_are_read(read, save):
    path = save({"n": range(100), "other": range(100)})
    chunk = pq.read_metadata(path).row_group(0).column(1)
    with path.open("r+b") as file:
        file.seek(chunk.data_page_offset)
        file.write(b"\xff" * 40)
    assert read(path, {"n": "value"}) == {"n": list(range(100))}
    with pytest.raises(InputError, match=r"table\.parquet"):
        read(path, {"other": "value"})


@pytest.mark.parametrize(
    ("values", "kind", "message"),
    [
        ([[0.5]], "number", "'c' is of the type List"),
        ([{"a": 1}], "key", "'c' is of the type Struct"),
        ([date(2026, 1, 1)], "number", "where numbers are needed"),
        ([1767225600], "time", "'1767225600', which is not a date.*%s\" for seconds"),
        ([1767225600.5], "time", 'which is not a date.*%s" for seconds'),
        (pl.Series([1767225600.5], dtype=pl.Float32), "time", "dates or timestamps are needed"),
        (["0.5", "timeout"], "number", "'c' holds 'timeout'"),
        ([b"\xff"], "key", "not UTF-8"),
    ],
)
def test_an_unfit_column_is_named(read, save, values, kind, message):
    with pytest.raises(InputError, match=rf"table\.parquet.*{message}"):
        read(save({"c": values}), {"c": kind})


@pytest.mark.parametrize("kept", [0, 4, 100, -1])
def test_a_cut_off_or_empty_file_is_named(read, save, tmp_path, kept):
    save(save({"n": range(100)}).read_bytes()[:kept], "cut.parquet")
    with pytest.raises(InputError, match=r"cut\.parquet is empty, cut off or not Parquet"):
        read(tmp_path, {"n": "value"})


@pytest.mark.parametrize("group_rows", [7, 150, 5000])
def test_batches_are_bounded_whatever_the_row_groups(batches, save, group_rows):
    table = pl.select(n=pl.int_range(5000)).with_columns(
        g=(pl.col("n") % 2).cast(pl.String).cast(pl.Enum(["0", "1"])),
        s=(pl.col("n") / 8).cast(pl.Float32),
    )
    path = save(table, row_group_size=group_rows)
    found = batches(path, {"n": "value", "g": "key", "s": "number", "at": "position"}, 100)
    assert max(batch.height for batch in found) <= 100
    assert pl.concat(found).rows() == table.with_columns(at="n").rows()


def test_small_files_share_a_batch_and_keep_their_order(batches, save):
    paths = [save({"n": [n, n]}, f"{n}.parquet") for n in range(10)]
    found = batches(paths, {"n": "value", "at": "position"}, batch_rows=10)
    assert [batch.height for batch in found] == [10, 10]
    assert pl.concat(found)["at"].diff().min() == 1


@pytest.mark.parametrize("content", [{"n": [1]}, "n\n1\n"])
def test_a_part_runs_in_another_working_folder(save, tmp_path, monkeypatch, content):
    monkeypatch.chdir(tmp_path)
    source = open_source(save(content).name, TextOptions())
    parts = source.parts({"n": Want("n", Kind.VALUE)}, 10, in_turn)
    monkeypatch.chdir(tmp_path.parent)
    assert in_turn(parts).rows() == [(1,)]


@pytest.mark.parametrize(
    ("stored", "options"),
    [(20260101, {}), (Decimal(20260101), {}), (1767225600, {"date_format": "%s"})],
)
def test_an_integer_time_is_read_as_its_digits(read, save, stored, options):
    found = read(save({"t": [stored, None]}), {"t": "time"}, **options)
    assert found == {"t": [datetime(2026, 1, 1), None]}


@pytest.mark.parametrize("batch_rows", [1, 100])
def test_a_zone_that_is_half_an_hour_off(read, tmp_path, batch_rows):
    instants = [datetime(2026, 1, day, 20, tzinfo=UTC) for day in (1, 2, 3)]
    table = pa.table({"t": pa.array(instants, pa.timestamp("us", "+05:30"))})
    path = tmp_path / "india.parquet"
    pq.write_table(table, path, row_group_size=2)
    for data in (path, table, table.to_reader(), table.to_pandas()):
        found = read(data, {"t": "time"}, timezone="Asia/Kolkata", batch_rows=batch_rows)
        assert found == {"t": [datetime(2026, 1, day, 1, 30) for day in (2, 3, 4)]}
    narrowed = open_source(path, TextOptions()).within("t", "UTC", date(2026, 1, 3), date.max)
    assert read(narrowed, {"t": "time"}) == {"t": [datetime(2026, 1, 3, 20)]}


@pytest.mark.parametrize("extra", ["INTERVAL 1 DAY", "1::VARIANT"])
def test_a_type_that_polars_lacks_does_not_block_the_other_columns(read, tmp_path, extra):
    path, key = tmp_path / "duck.parquet", str(uuid.UUID(int=7))
    duckdb.sql(f"COPY (SELECT {extra} x, 0.5 s, '{key}'::UUID id) TO '{path}'")
    assert read(path, {"s": "number", "id": "id"}) == {"s": [0.5], "id": [key]}


def test_a_decimal_that_is_too_long_is_named(read, tmp_path):
    table = pa.table({"n": pa.array([1], pa.decimal256(76, 38))})
    pq.write_table(table, tmp_path / "big.parquet")
    with pytest.raises(InputError, match=r"big\.parquet.*more than 38 digits"):
        read(tmp_path / "big.parquet", {"n": "number"})


@pytest.mark.parametrize("claimed", [0, 3, 60])
def test_the_row_groups_outrank_a_footer_s_count(read, tmp_path, claimed):
    path = tmp_path / "a.parquet"
    pq.write_table(pa.table({"n": range(50)}), path, row_group_size=20)
    # In Thrift: a 64-bit field that holds twice the count, and then the list of row groups.
    before, _, after = path.read_bytes().rpartition(bytes([0x16, 2 * 50, 0x19]))
    path.write_bytes(before + bytes([0x16, 2 * claimed, 0x19]) + after)
    assert pq.read_metadata(path).num_rows == claimed
    found = read(path, {"n": "value", "at": "position"})
    assert found["n"] == found["at"] == list(range(50))
    assert open_source(path, TextOptions()).whole()["n"].to_list() == list(range(50))


@pytest.mark.parametrize("encoding", ["DELTA_BYTE_ARRAY", "BYTE_STREAM_SPLIT"])
def test_an_encoding_that_polars_lacks(read, tmp_path, encoding):
    table = pa.table({"s": pa.array([Decimal("0.25"), None], pa.decimal128(20, 2))})
    pq.write_table(table, tmp_path / "a.parquet", use_dictionary=False, column_encoding=encoding)
    assert read(tmp_path, {"s": "number"}) == {"s": [0.25, None]}


def test_a_type_that_pyarrow_lacks(read, save):
    path = save({"n": pl.Series([1, 2, 3], dtype=pl.Int128), "t": [date(2026, 1, 1)] * 3})
    source = open_source(path, TextOptions()).within("t", "UTC", date(2026, 1, 1), date.max)
    assert read(source, {"n": "id"}, batch_rows=2) == {"n": [1, 2, 3]}


@pytest.mark.parametrize(
    "frequency",
    [
        "Y",
        "Y-JUN",
        "Q",
        "Q-MAR",
        "M",
        "2M",
        "W",
        "W-MON",
        "W-THU",
        "D",
        "h",
        "min",
        "s",
        "ms",
        "ns",
    ],
)
def test_a_pandas_period_is_the_text_that_pandas_prints(read, tmp_path, frequency):
    periods = pd.PeriodIndex(["2025-02-03 04:05:06.789", "1969-11-30", None], freq=frequency)
    path, frame = tmp_path / "a.parquet", pd.DataFrame({"p": periods})
    frame.to_parquet(path)
    for data in (path, frame, pq.read_table(path), pl.read_parquet(path), pl.scan_parquet(path)):
        assert read(data, {"p": "key"}) == {"p": [str(periods[0]), str(periods[1]), None]}


@pytest.mark.parametrize("batch_rows", [1, 100])
def test_other_extension_types(read, tmp_path, batch_rows):
    bands = pd.arrays.IntervalArray.from_breaks([0, 0.5, 1])
    table = pa.table(pd.DataFrame({"band": bands, "p": pd.PeriodIndex(["2025", "2026"], freq="Y")}))
    table = table.append_column("flag", pa.array([1, 0], pa.int8()).cast(pa.bool8()))
    pq.write_table(table, tmp_path / "a.parquet")
    found = read(tmp_path, {"band": "key", "flag": "value", "p": "key"}, batch_rows=batch_rows)
    assert found == {"band": list(map(str, bands)), "flag": [True, False], "p": ["2025", "2026"]}
