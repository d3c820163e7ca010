import math

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from evalframe._totals.arrays import Bins, Running, descending_order, index_in, search, stable_order

SPANS = st.sampled_from([1, 200, 10**5, 2**61])
KEYS = SPANS.flatmap(lambda span: st.lists(st.integers(-1, span), min_size=1)).map(np.array)
NEIGHBOURS = st.integers(0, 9).map(lambda steps: 1 + steps * 2.0**-52)
SCORES = st.lists(st.floats(allow_nan=False, allow_infinity=False) | NEIGHBOURS, min_size=1)


@given(KEYS)
def test_stable_order(keys):
    order, ordered = stable_order(keys)
    assert order.tolist() == np.argsort(keys, kind="stable").tolist()
    assert ordered.tolist() == sorted(keys)


@given(SCORES)
def test_descending_order(scores):
    order, ordered = descending_order(np.array(scores))
    assert ordered.tolist() == [scores[place] for place in order] == sorted(scores, reverse=True)
    assert sorted(order) == list(range(len(scores)))


def test_scores_that_differ_in_the_last_bit_are_ordered_among_distant_ones():
    scores = np.array([1.0, 1 + 2.0**-52, -1e300, 1 + 2.0**-51, 1e300])
    assert descending_order(scores)[0].tolist() == [4, 3, 1, 0, 2]


@given(KEYS, KEYS)
def test_search(known, values):
    known = np.unique(known)
    assert search(known, values).tolist() == np.searchsorted(known, values, "right").tolist()


@given(KEYS)
def test_bins_and_places(keys):
    bins, values = Bins(keys), np.arange(keys.size, dtype=float)
    assert bins.keys.tolist() == sorted(set(keys))
    assert bins.sum(values).tolist() == [values[keys == key].sum() for key in bins.keys]
    assert bins.max(values).tolist() == [values[keys == key].max() for key in bins.keys]
    assert (bins.back(bins.keys) == keys).all()
    assert (bins.keys[::-1][index_in(bins.keys[::-1], keys)] == keys).all()


def test_a_light_stretch_after_a_heavy_one_keeps_its_digits():
    weights = np.array([1e12] * 1000 + [0.1] * 1000)
    (light,) = Running(weights).between(np.array([1000]), np.array([2000]))
    assert math.isclose(light, 100, rel_tol=1e-13)
