import polars as pl
import pytest

from evalframe._errors import InputError
from evalframe._inputs import open_source
from evalframe._inputs.table import NARROW_ROW_BYTES
from evalframe._options import TextOptions

ROWS = pl.DataFrame(
    {"n": range(50), "c": pl.Series(["a", "b"] * 25, dtype=pl.Categorical), "p": [[0.5]] * 50}
)


@pytest.mark.parametrize("compression", ["uncompressed", "zstd"])
@pytest.mark.parametrize("write", [pl.DataFrame.write_ipc, pl.DataFrame.write_ipc_stream])
def test_files_and_streams(batches, tmp_path, write, compression):
    path = tmp_path / "a.arrow"
    write(ROWS, path, compression=compression)
    found = batches(path, {"c": "key", "n": "value"}, batch_rows=20)
    assert [len(batch) for batch in found] == [20, 20, 10]
    assert pl.concat(found).rows() == ROWS["c", "n"].rows()
    assert open_source(path, TextOptions()).whole().rows() == ROWS.rows()


def test_small_record_batches_are_joined(batches, tmp_path):
    ROWS.to_pandas().to_feather(tmp_path / "a.feather", chunksize=5)
    assert [len(b) for b in batches(tmp_path, {"c": "key"}, batch_rows=30)] == [30, 20]


@pytest.mark.parametrize("kept", [0, 3, -20])
@pytest.mark.parametrize("write", [pl.DataFrame.write_ipc, pl.DataFrame.write_ipc_stream])
def test_a_file_that_is_cut_off(read, save, write, kept):
    with pytest.raises(InputError, match=r"a\.feather is empty, cut off"):
        read(save(write(ROWS, None).getvalue()[:kept], "a.feather"), {"n": "value"})


def test_small_files_share_a_batch(batches, tmp_path):
    for number in range(5):
        pl.DataFrame({"x": [number]}).write_ipc(tmp_path / f"{number}.arrow")
    assert [batch["x"].to_list() for batch in batches(tmp_path, {"x": "id"})] == [[0, 1, 2, 3, 4]]


def test_wide_files_that_are_small_only_when_packed_stay_within_batches(batches, tmp_path):
    wide = pl.DataFrame({f"p{number}": [0.0] * 1000 for number in range(20)})
    for number in range(20):
        wide.write_ipc(tmp_path / f"{number}.arrow", compression="zstd")
    found = batches(tmp_path, dict.fromkeys(wide.columns, "number"), batch_rows=10_000)
    assert sum(map(len, found)) == 20_000
    assert 1000 < max(map(len, found)) <= 10_000 * NARROW_ROW_BYTES / (20 * 8)
