"""People store seeds, not splits: a change here would move their test rows into training."""

import polars as pl
import pytest

from evalframe import split

ROWS = pl.DataFrame({"id": range(24)}).with_columns(
    y=pl.col("id") % 3 == 0, user=pl.format("u{}", pl.col("id") // 2)
)


@pytest.mark.parametrize(
    ("method", "options", "golden"),
    [
        ("holdout", {}, "010000011010100000000100"),
        ("holdout", {"seed": 7}, "000000110010110000000100"),
        ("holdout", {"stratify": "y"}, "010000011010100000000100"),
        ("holdout", {"cluster": "user"}, "000011000011000000110000"),
        ("holdout", {"stable": True}, "000000011010100000000100"),
        (
            "subsample",
            {"repeats": 2, "test_size": 0.5},
            "010101111110100001010100 110111110000000110011100",
        ),
        (
            "subsample",
            {"repeats": 2, "stable": True},
            "000000011010100000000100 100111100000000110011000",
        ),
        ("kfold", {}, "310211333023400112422404"),
        ("kfold", {"id": None}, "310211333023400112422404"),
        ("kfold", {"id": ["user", "id"]}, "001043121324411003223423"),
        (
            "kfold",
            {"folds": 4, "repeats": 2, "stratify": "y"},
            "201201323012333102021103 201130013212302323132010",
        ),
        ("kfold", {"folds": 3, "cluster": "user", "stratify": "y"}, "220022222200001100111111"),
        ("kfold", {"folds": 3, "stable": True}, "221102122000220101122022"),
        ("bootstrap", {"repeats": 2}, "330321010121101300011000 102110003001102001133022"),
        ("bootstrap", {"repeats": 1, "stratify": "y"}, "120111001002201123110211"),
        ("bootstrap", {"repeats": 1, "cluster": "user"}, "112211111122110000220011"),
    ],
)
def test_assignments_never_change(method, options, golden):
    """A digit for each row and repeat: its fold, its draws, or 1 on the test side."""
    digit = {"kfold": "fold", "bootstrap": "draws"}.get(method, pl.col("role") == "test")
    digits = split(ROWS, method=method, **{"id": "id"} | options).select(digit).cast(pl.Int64)
    assert "".join(map(str, digits.to_series())) == golden.replace(" ", "")
