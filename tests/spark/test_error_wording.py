import polars as pl
import pytest

import evalframe


def test_an_error_on_an_executor_names_options_as_the_caller_does(spark, cli, tmp_path):
    rows = pl.DataFrame({"y_true": [0, 1], "y_score": [0.1, 0.7], "w": [1, -1]})
    rows.write_parquet(path := tmp_path / "in.parquet")
    done = cli("evaluate", path, "--weight", "w", "--engine", "spark", code=2)
    assert "leave those rows out with --where" in done.stderr
    with pytest.raises(evalframe.InputError, match="leave those rows out with where="):
        evalframe.evaluate(path, weight="w", engine="spark")
