"""The hash is part of the format: a changed golden value moves every user's splits."""

from datetime import UTC, date, datetime
from decimal import Decimal

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from evalframe import InputError
from evalframe._resampling.hashing import fingerprint, mix, uniform

NULL = 0x2CB0F69F4ABEA221


def hashes(values, dtype=None):
    return fingerprint(pl.Series("key", values, dtype).to_frame()).tolist()


@pytest.mark.parametrize(
    ("value", "golden"),
    [
        (0, 0xE220A8397B1DCDAF),  # SplitMix64's first output from seed 0.
        (1, 0x910A2DEC89025CC1),
        (-1, 0xE4D971771B652C20),
        (None, NULL),
        ("", 0xF5EF26E39084515C),
        ("a", 0x45D97BC11D095ACB),
        ("007", 0x0D46F02C55508513),
        ("abcdefgh", 0xEB314950B6E2CA8A),
        ("héllo wörld, 你好", 0x56C501D247515D5B),
        (0.5, 0xCBA92B0AE0DC9611),
        (float("nan"), NULL),
        (True, 0x458C6E1BED9B1F76),
    ],
)
def test_golden_values(value, golden):
    assert hashes([value]) == [golden]


def test_golden_composite_keys_and_streams():
    keys = pl.DataFrame({"a": [1, 2], "b": ["x", None]})
    assert fingerprint(keys).tolist() == [0x63D597DA0C8C37AD, 0x718C3E8B98F97CE1]
    assert mix(np.array([0, 1], np.uint64), 7, 3).tolist() == [
        0xE93D5C8490975269,
        0x544B1BCA8A4F2818,
    ]
    assert uniform(np.array([0, 2**63, 2**64 - 1], np.uint64)).tolist() == [0, 0.5, 1 - 2**-53]


@pytest.mark.parametrize(
    "dtype",
    [pl.Int8, pl.UInt16, pl.UInt64, pl.Int128, pl.Float32, pl.String, pl.Decimal(9, 2)],
)
def test_an_integer_is_one_key_in_any_type(dtype):
    ids = pl.Series([0, 7, 100, None])
    assert hashes(ids.cast(dtype)) == hashes(ids)


def test_integers_beyond_int64_match_their_text():
    ids = [2**63, 2**64 - 2048, 5]
    expected = hashes(list(map(str, ids)))
    assert hashes(ids, pl.UInt64) == hashes(list(map(float, ids))) == expected
    assert hashes(list(map(Decimal, ids))) == expected


def test_other_spellings_are_other_keys():
    spellings = ["7", "007", "+7", "7.0", " 7", "7\0", "0", "-0", "", "\0", "null", None]
    assert len(set(hashes(spellings))) == len(spellings)


def test_categories_dates_and_instants_ignore_their_storage():
    words = ["b", "12", None, "a"]
    assert hashes(words, pl.Categorical) == hashes(words, pl.Enum(["a", "b", "12"]))
    assert hashes(words, pl.Categorical) == hashes(words)
    assert hashes([date(2025, 3, 1)]) == hashes(["2025-03-01"])
    instant = pl.Series([datetime(2025, 3, 1, 12, 0, 0, 5000, tzinfo=UTC)])
    elsewhere = instant.dt.convert_time_zone("Asia/Tokyo").dt.cast_time_unit("ns")
    assert hashes(instant) == hashes(elsewhere)


@given(st.lists(st.none() | st.text(max_size=40) | st.integers().map(str), max_size=12))
def test_a_hash_ignores_the_other_rows(words):
    assert hashes(words, pl.String) == [hashes([word], pl.String)[0] for word in words]


def test_similar_keys_do_not_collide_and_are_uniform():
    grid = pl.DataFrame({"a": range(300)}).join(pl.DataFrame({"b": range(300)}), how="cross")
    padded = [pl.col(name).cast(pl.String).str.zfill(8) for name in "ab"]
    for keys in (grid, grid.select(pl.concat_str(*padded, pl.lit("x")))):
        hashed = fingerprint(keys)
        assert np.unique(hashed).size == grid.height
        assert stats.kstest(uniform(hashed), "uniform").pvalue > 0.001
        assert stats.chisquare(np.bincount((hashed % 512).astype(int))).pvalue > 0.001


def test_streams_broadcast_and_are_unrelated():
    ids = fingerprint(pl.DataFrame({"id": range(200)}))
    before = ids.copy()
    streams = mix(ids[:, None], np.arange(200))
    assert np.array_equal(ids, before)
    assert np.array_equal(streams[:, 3], mix(ids, 3))
    assert np.unique(streams).size == streams.size
    correlations = np.corrcoef(uniform(streams))[np.triu_indices(200, 1)]
    assert correlations.std() == pytest.approx(200**-0.5, rel=0.05)


def test_a_nested_key_is_refused():
    with pytest.raises(InputError, match="'key' holds List"):
        hashes([[1], [2]])
