"""The laws of holdout, subsampling, k-fold and the bootstrap."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from scipy import stats

from evalframe import EvalframeWarning, split

METHODS = {
    "holdout": {},
    "subsample": {"repeats": 3},
    "kfold": {"folds": 3, "repeats": 2},
    "bootstrap": {"repeats": 3},
}
each_method = pytest.mark.parametrize("method", METHODS)
seeds = st.integers(0, 2**63 - 1)
stratum_sizes = st.lists(st.integers(10, 60), min_size=1, max_size=5)
IS_TEST = pl.col("role") == "test"


def table(rows):
    row = pl.col("id")
    return pl.DataFrame({"id": range(rows)}).with_columns(y=row % 4 // 3, user=row // 3)


def stratified(sizes):
    return pl.DataFrame({"y": np.repeat(np.arange(len(sizes)), sizes)}).with_row_index("id")


def assigned(data, method, **options):
    result = split(data, method=method, id="id", index_only=True, **METHODS[method] | options)
    return result.cast({"id": pl.Int64}).sort(pl.all())


@pytest.mark.parametrize(
    ("method", "added", "copies"),
    [
        ("holdout", {"role": pl.String}, 1),
        ("subsample", {"repeat": pl.Int64, "role": pl.String}, 3),
        ("kfold", {"repeat": pl.Int64, "fold": pl.Int64}, 2),
        ("bootstrap", {"repeat": pl.Int64, "draws": pl.Int64, "role": pl.String}, 3),
    ],
)
def test_each_repeat_lists_the_input_unchanged(method, added, copies):
    data = table(40).reverse().with_columns(tags=pl.concat_list("y", "user")).cast({"y": pl.Int8})
    result = split(data, method=method, **METHODS[method])
    assert result.schema == pl.Schema({**data.schema, **added})
    assert_frame_equal(result.drop(*added), pl.concat([data] * copies))


@given(stratum_sizes, st.integers(2, 10), seeds)
def test_folds_differ_by_at_most_one_overall_and_in_each_stratum(sizes, folds, seed):
    options = {"folds": folds, "repeats": 2, "stratify": "y", "seed": seed}
    result = split(stratified(sizes), method="kfold", id="id", **options)
    for part in (*result.partition_by("repeat"), *result.partition_by("repeat", "y")):
        counts = np.bincount(part["fold"], minlength=folds)
        assert counts.size == folds
        assert np.ptp(counts) <= 1


@given(stratum_sizes, st.integers(10, 90), seeds)
def test_the_test_side_has_its_share_overall_and_in_each_stratum(sizes, percent, seed):
    options = {"test_size": percent / 100, "repeats": 2, "stratify": "y", "seed": seed}
    result = split(stratified(sizes), method="subsample", id="id", **options)
    for part in result.partition_by("repeat"):
        tested = np.bincount(part.filter(IS_TEST)["y"], minlength=len(sizes))
        assert tested.sum() == (sum(sizes) * percent + 50) // 100
        assert np.abs(tested - np.array(sizes) * percent / 100).max() < 1


@given(stratum_sizes, seeds)
def test_the_bootstrap_draws_each_stratum_to_its_size(sizes, seed):
    result = split(stratified(sizes), method="bootstrap", repeats=2, stratify="y", seed=seed)
    assert result.select(((pl.col("draws") == 0) == IS_TEST).all()).item()
    for part in result.partition_by("repeat"):
        assert np.bincount(part["y"], part["draws"]).tolist() == sizes


def test_draws_are_those_of_sampling_with_replacement():
    draws = split(table(200), method="bootstrap", id="id", repeats=400)["draws"]
    seen = np.bincount(draws.clip(0, 5))
    expected = np.append(stats.binom.pmf(range(5), 200, 1 / 200), stats.binom.sf(4, 200, 1 / 200))
    assert stats.chisquare(seen, expected * len(draws)).pvalue > 0.001


@pytest.mark.parametrize("options", [{}, {"stratify": "y"}, {"stable": True}])
def test_every_row_is_as_likely_to_be_tested(options):
    result = split(table(30), method="subsample", id="id", repeats=2000, test_size=0.5, **options)
    assert stats.chisquare(np.bincount(result.filter(IS_TEST)["id"])).pvalue > 0.001


def test_rounding_favours_no_stratum():
    result = split(stratified([5] * 4), method="subsample", repeats=1000, stratify="y")
    tested = np.bincount(result.filter(IS_TEST)["y"]) / 1000
    assert tested == pytest.approx([1.25] * 4, abs=0.06)


@each_method
@pytest.mark.parametrize(
    "options", [{}, {"stratify": "y"}, {"cluster": "user"}, {"cluster": "user", "stratify": "y"}]
)
@given(seed=st.integers(0, 999), dtype=st.sampled_from([pl.Int8, pl.UInt64, pl.Float32, pl.String]))
def test_order_types_and_other_columns_do_not_matter(method, options, seed, dtype):
    data = table(90)
    other = data.sample(fraction=1, shuffle=True, seed=seed).cast(pl.Int8)
    other = other.cast(dtype).with_columns(note=pl.lit("x"))
    assert_frame_equal(*(assigned(each, method, seed=seed, **options) for each in (data, other)))


@each_method
def test_seeds_and_repeats_differ(method):
    assert not assigned(table(60), method).equals(assigned(table(60), method, seed=1))
    if method != "holdout":
        first, second, *_ = assigned(table(60), method).partition_by("repeat", include_key=False)
        assert not first.equals(second)


@pytest.mark.parametrize("method", ["subsample", "kfold", "bootstrap"])
def test_more_repeats_keep_the_earlier_ones(method):
    more = assigned(table(60), method, repeats=5)
    assert_frame_equal(more.filter(pl.col("repeat") < 2), assigned(table(60), method, repeats=2))


@each_method
@given(st.lists(st.integers(1, 9), min_size=20, max_size=40), seeds)
def test_clusters_are_dealt_out_as_rows_would_be(method, sizes, seed):
    data = stratified(sizes).rename({"y": "user"})
    options = {"method": method, "seed": seed, **METHODS[method]}
    clustered = split(data, id="id", cluster="user", **options).drop("id")
    alone = split(data.select("user").unique(maintain_order=True), id="user", **options)
    assert_frame_equal(clustered.unique(maintain_order=True), alone)


@given(seeds)
def test_a_cluster_is_in_the_rarest_stratum_that_it_holds(seed):
    data = table(300).with_columns(y=pl.col("id") % 60 == 1)
    result = split(data, method="kfold", cluster="user", stratify="y", seed=seed)
    assert sorted(result.filter("y")["fold"]) == [0, 1, 2, 3, 4]
    assert np.bincount(result["fold"]).tolist() == [60] * 5


def test_a_missing_stratum_is_a_stratum():
    data = pl.DataFrame({"y": [None, float("nan")] * 5 + [1.0] * 40})
    assert np.bincount(split(data, method="kfold", stratify="y")["fold"][:10]).tolist() == [2] * 5


@each_method
def test_a_long_table_gives_every_model_the_same_split(method):
    long = table(60).join(pl.DataFrame({"model": ["a", "b"]}), how="cross")
    assert_frame_equal(*(assigned(data, method, stratify="y") for data in (long, table(60))))


def test_an_id_may_have_several_columns():
    data = table(60).with_columns(visit=pl.col("id") % 3)
    options = {"method": "kfold", "id": ["user", "visit"], "index_only": True}
    result = split(data, **options)
    assert result.columns == ["user", "visit", "repeat", "fold"]
    assert np.bincount(result["fold"]).tolist() == [12] * 5
    assert_frame_equal(split(data.reverse(), **options).reverse(), result)


@pytest.mark.parametrize("method", ["holdout", "subsample", "kfold"])
@pytest.mark.parametrize("cluster", [None, "user"])
@given(seed=st.integers(0, 999))
def test_stable_rows_keep_their_place_as_others_come_and_go(method, cluster, seed):
    everything = table(600)
    some = everything.sample(200, seed=seed)
    before, after = (
        assigned(data, method, stable=True, cluster=cluster, seed=seed)
        for data in (some, everything)
    )
    assert_frame_equal(before, after.filter(pl.col("id").is_in(some["id"].implode())))


def test_stable_sizes_are_right_on_average():
    data = table(50_000)
    roles = assigned(data, "holdout", stable=True, test_size=0.1)
    assert roles.select(IS_TEST.mean()).item() == pytest.approx(0.1, abs=0.005)
    assert stats.chisquare(np.bincount(assigned(data, "kfold", stable=True)["fold"])).pvalue > 0.001


def test_a_stable_split_of_a_split_needs_another_seed():
    options = {"method": "holdout", "id": "id", "stable": True}
    rest = split(table(2000), test_size=0.2, **options).filter(~IS_TEST).drop("role")
    with pytest.warns(EvalframeWarning, match="one part of an earlier split.*another seed="):
        split(rest, test_size=0.25, **options)
    again = split(rest, test_size=0.25, seed=1, **options)
    assert again.select(IS_TEST.mean()).item() == pytest.approx(0.25, abs=0.04)
    folds = split(rest, method="kfold", id="id", stable=True)["fold"]
    assert stats.chisquare(np.bincount(folds)).pvalue > 0.001
