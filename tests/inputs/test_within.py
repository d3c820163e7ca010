from datetime import date, datetime, timedelta

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from evalframe._errors import InputError
from evalframe._inputs import open_source
from evalframe._options import TextOptions

DAY = timedelta(1)
pytestmark = pytest.mark.filterwarnings("ignore:The times in 't' have no zone")


def one_day(data, day, timezone="UTC", column="t"):
    return open_source(data, TextOptions()).within(column, timezone, day, day + DAY)


# Havana's clocks change at midnight, which is skipped in March and comes twice in November.
@pytest.mark.parametrize("day", [date(2026, 3, 7), date(2026, 3, 8), date(2026, 11, 1)])
@pytest.mark.parametrize("timezone", ["America/Havana", "Asia/Kolkata"])
@pytest.mark.parametrize("dtype", [pl.Datetime("ms", "UTC"), pl.Datetime("ns"), pl.Date], ids=str)
def test_a_day_keeps_all_its_rows_and_few_others(read, save, day, timezone, dtype):
    times = pl.datetime_range(day - 2 * DAY, day + 3 * DAY, "30m", eager=True)
    path = save({"t": times.cast(dtype)}, row_group_size=2)
    kinds = {"t": "time", "at": "position"}
    everything = pl.DataFrame(read(path, kinds, timezone=timezone))
    kept = pl.DataFrame(read(one_day(path, day, timezone), kinds, timezone=timezone))
    wanted = everything.filter(pl.col("t").dt.date() == day)
    assert kept.filter(pl.col("t").dt.date() == day).rows() == wanted.rows()
    assert kept.height <= wanted.height + 4


@pytest.mark.parametrize(
    ("dtype", "options"),
    [
        (pa.date64(), {}),
        (pa.timestamp("s"), {}),
        (pa.timestamp("us"), {"write_statistics": False}),
        (pa.timestamp("us"), {"use_deprecated_int96_timestamps": True}),
        (pa.string(), {}),
    ],
)
def test_no_row_is_lost_however_times_are_stored(read, tmp_path, dtype, options):
    path = tmp_path / "a.parquet"
    pq.write_table(pa.table({"t": pa.array([date(2026, 3, 1)]).cast(dtype)}), path, **options)
    assert read(one_day(path, date(2026, 3, 1)), {"t": "time"}) == {"t": [datetime(2026, 3, 1)]}


def test_other_partitions_are_left_out(read, save, tmp_path):
    paths = [save({"n": [day]}, f"t=2026-03-0{day}/a.parquet") for day in (1, 2, 3)]
    save({"older": [0]}, "t=2026-02-01/a.parquet")
    source = one_day(tmp_path, date(2026, 3, 2))
    assert (source.files, read(source, {"n": "value"})) == ((str(paths[1]),), {"n": [2]})


def test_a_partition_says_nothing_of_another_column(read, save, tmp_path):
    save({"t": [date(2026, 3, 1)], "n": [1]}, "day=2026-03-05/late.parquet")
    assert read(one_day(tmp_path, date(2026, 3, 1)), {"n": "value"}) == {"n": [1]}


def test_a_range_with_no_rows_keeps_its_columns(read, save):
    source = one_day(save({"t": [date(2026, 3, 1)], "n": [1]}), date(2026, 4, 1))
    assert (source.columns, source.files) == (["t", "n"], ())
    assert read(source, {"t": "time", "n": "value"}) == {"t": [], "n": []}


def test_a_file_without_the_time_is_not_skipped(read, save, tmp_path):
    save({"t": [date(2026, 3, 1)]}, "a.parquet")
    save({"n": [1]}, "b.parquet")
    with pytest.raises(InputError, match=r"'t' is missing from .*b\.parquet"):
        read(one_day(tmp_path, date(2026, 3, 1)), {"t": "time"})
