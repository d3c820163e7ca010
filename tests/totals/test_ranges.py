import numpy as np
import polars as pl

from evalframe._engines.budget import Budget
from evalframe._engines.local import LocalEngine
from evalframe._totals.curves.ranges import cut_into_pieces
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
