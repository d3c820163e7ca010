from datetime import UTC, datetime

import polars as pl
import pytest

import evalframe


def rows_kept(data, where):
    return evalframe.evaluate(data, where=where, metrics="accuracy").metrics["n"].item()


@pytest.mark.parametrize(
    ("where", "kept"),
    [
        ("region = 'NA'", 2),
        ("region <> 'EU'", 2),
        ("region IS NULL", 1),
        ("age IS NULL", 1),
        ("age > 25", 2),
        ("day > '2026-01-02'", 3),
    ],
)
def test_a_text_file_is_filtered_as_it_is_segmented(tmp_path, where, kept):
    (tmp_path / "rows.csv").write_text(
        "region,age,day,y_true,y_pred\n"
        "NA,20,2026-01-02,1,1\n NA ,NA,2026-01-03,0,0\nEU,30,2026-01-04,1,0\n,40,2026-01-05,0,1\n"
    )
    assert rows_kept(tmp_path / "rows.csv", where) == kept


@pytest.mark.parametrize("where", ["y_score >= 0.7", "at >= '2026-01-02'"])
def test_a_bound_is_read_in_the_type_of_its_column(where):
    rows = {
        "y_true": [0, 1],
        "y_score": pl.Series([0.2, 0.7], dtype=pl.Float32),
        "at": [datetime(2026, 1, day, tzinfo=UTC) for day in (1, 2)],
    }
    assert rows_kept(pl.DataFrame(rows), where) == 1
