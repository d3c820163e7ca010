import numpy as np
import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from evalframe._engines.budget import Budget
from evalframe._engines.local import LocalEngine
from evalframe._totals.curves.ranges import _cuts, cut_into_pieces
from evalframe._totals.group_index import GroupedRows, GroupIndex
from evalframe._totals.views import View


def test_batches_that_are_each_sorted_and_equally_long_give_even_pieces():
    count, height = 150, 4000
    scores = np.sort(np.random.default_rng(0).random((count, height)))
    frames = [pl.DataFrame({"score": own, "model_code": 0, "positive": True}) for own in scores]
    with LocalEngine(Budget(height, 1, 10**9, 10**9)) as engine:
        group_index = GroupIndex.by_model(np.array([scores.size]))
        rows = GroupedRows(engine.load([lambda: frames]), group_index, scores.size, height, 10**9)
        pieces, _ = cut_into_pieces(rows, View())
        assert pieces.reduce(len, max) < 1.5 * height


@given(st.integers(0, 2**32), st.sampled_from([2, 30, 10**6]))
def test_a_row_has_the_same_range_in_a_batch_of_one_model_as_among_others(seed, distinct):
    random = np.random.default_rng(seed)
    codes = random.choice([0, 1, 3], 3000, p=[0.6, 0.02, 0.38])
    values = random.integers(distinct, size=3000) - 1.0
    order = np.lexsort([values, codes])
    cuts = _cuts(codes[order], values[order])
    codes[:100] = random.integers(5, size=100)  # Some models were not in the sample.
    together = cuts.range_of_piece[cuts.pieces(codes, values)]
    for code in range(5):
        own = codes == code
        assert (cuts.range_of_piece[cuts.pieces(codes[own], values[own])] == together[own]).all()
