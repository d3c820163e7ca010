import math
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalframe._totals.kernels import arrays
from evalframe._totals.kernels.arrays import (
    Bins,
    Running,
    descending_order,
    index_in,
    partition,
    search,
    unpacked,
)

SPANS = st.sampled_from([1, 200, 10**5, 2**61])
KEYS = SPANS.flatmap(lambda span: st.lists(st.integers(-1, span), min_size=1)).map(np.array)
NEIGHBOURS = st.integers(0, 9).map(lambda steps: 1 + steps * 2.0**-52)
SCORES = st.lists(st.floats(allow_nan=False, allow_infinity=False) | NEIGHBOURS, min_size=1)


@given(KEYS)
def test_partition(keys):
    order, distinct, edges = partition(keys)
    assert order.tolist() == np.argsort(keys, kind="stable").tolist()
    assert distinct.tolist() == sorted(set(keys))
    assert np.repeat(distinct, np.diff(edges)).tolist() == sorted(keys)


@given(SCORES)
def test_descending_order(scores):
    order, differs = descending_order(np.array(scores))
    ordered = [scores[place] for place in order]
    assert ordered == sorted(scores, reverse=True)
    assert sorted(order) == list(range(len(scores)))
    if len(set(scores)) == len(scores):
        assert differs is None
    else:
        assert differs.tolist() == [one != other for one, other in pairwise(ordered)]


@given(SCORES, st.sampled_from([1, 3, 2**31]), st.randoms())
def test_descending_order_within_lists(scores, count, random):
    lists = [random.choice([0, count // 2, count - 1]) for _ in scores]
    order, differs = descending_order(np.array(scores), np.array(lists))
    keys = [(own, -score) for own, score in zip(lists, scores, strict=True)]
    assert order.tolist() == sorted(range(len(keys)), key=keys.__getitem__)
    wanted = [one != other for one, other in pairwise(sorted(keys))]
    assert all(wanted) if differs is None else differs.tolist() == wanted


@given(st.lists(st.booleans(), max_size=40), st.integers(0, 40))
def test_unpacked(flags, start):
    chunks = pl.concat([pl.Series(flags, dtype=pl.Boolean)] * 2, rechunk=False)
    for column in (chunks, chunks.rechunk()):
        assert unpacked(column[start:]).tolist() == (flags * 2)[start:]


@pytest.mark.parametrize("sort", [arrays._numpy_sort, arrays._polars_sort])
def test_either_sort_gives_the_order(monkeypatch, sort):
    monkeypatch.setattr(arrays, "_faster_sort", lambda: sort)
    scores = np.random.default_rng(0).normal(size=5000).round(3)
    assert descending_order(scores)[0].tolist() == np.argsort(-scores, kind="stable").tolist()


def test_zeros_of_either_sign_are_tied():
    assert descending_order(np.array([0.0, 5e-324, -0.0]))[1].tolist() == [True, False]


def test_few_keys_far_from_zero_are_partitioned():
    order, distinct, edges = partition(np.array([1030, 1020, 1275, 1020], np.int32))
    assert (order.tolist(), distinct.tolist()) == ([1, 3, 0, 2], [1020, 1030, 1275])
    assert edges.tolist() == [0, 2, 3, 4]


def test_scores_that_differ_in_the_last_bit_are_ordered_among_distant_ones():
    scores = np.array([1.0, 1 + 2.0**-52, -1e300, 1 + 2.0**-51, 1e300])
    assert descending_order(scores)[0].tolist() == [4, 3, 1, 0, 2]


@given(KEYS, KEYS, st.sampled_from([0, 40]))
def test_search(known, values, more):
    known = np.unique(np.concatenate([known, np.arange(more)]))
    assert search(known, values).tolist() == np.searchsorted(known, values, "right").tolist()


@given(KEYS)
def test_bins_and_places(keys):
    bins, values = Bins(keys), np.arange(keys.size, dtype=float)
    assert bins.keys.tolist() == sorted(set(keys))
    assert bins.sum(values).tolist() == [values[keys == key].sum() for key in bins.keys]
    assert bins.max(values).tolist() == [values[keys == key].max() for key in bins.keys]
    assert (bins.back(bins.keys) == keys).all()
    assert (bins.keys[::-1][index_in(bins.keys[::-1], keys)] == keys).all()


@pytest.mark.parametrize("count", [3, 2**15 - 1, 2**15, 2**15 + 1])
@pytest.mark.parametrize(("first", "step"), [(0, 1), (-5, 1), (2**40, 1), (7, 2), (0, 10**9)])
def test_places_fit_their_narrow_type(count, first, step):
    known = first + step * np.arange(count)
    assert index_in(known, known[::-1]).tolist() == list(reversed(range(count)))
    assert index_in(known[::-1], known).tolist() == list(reversed(range(count)))


@given(st.lists(st.just(0.0) | st.integers(-90, 40).map(lambda power: 10.0**power), min_size=1))
def test_every_stretch_keeps_its_digits_whatever_the_others_weigh(weights):
    starts, ends = np.triu_indices(len(weights) + 1)
    wanted = [math.fsum(weights[start:end]) for start, end in zip(starts, ends, strict=True)]
    found = Running(np.array(weights)).between(starts, ends)
    np.testing.assert_allclose(found, wanted, rtol=1e-10)


def test_a_light_stretch_after_a_heavy_one_keeps_its_digits():
    weights = np.array([1e12] * 1000 + [0.1] * 1000)
    (light,) = Running(weights).between(np.array([1000]), np.array([2000]))
    assert math.isclose(light, 100, rel_tol=1e-13)
