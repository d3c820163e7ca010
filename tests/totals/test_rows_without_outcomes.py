import numpy as np
import polars as pl

from evalframe._engines.budget import Budget
from evalframe._engines.local import LocalEngine
from evalframe._metrics.totals import SCORE, WEIGHT, Step, curve_sum, total, totals_in
from evalframe._totals.accumulate import accumulate, apply
from evalframe._totals.group_index import GroupedRows, GroupIndex
from evalframe._totals.views import View


def test_every_row_counts_in_the_sums_and_on_the_curve():
    frame = pl.DataFrame({"score": [1.0, 2.0, 2.0, 7.0], "model_code": 0})
    wanted = {"mean": total(SCORE) / WEIGHT, "sum": curve_sum(Step.new_tp * Step.threshold)}
    totals = totals_in(wanted.values())
    with LocalEngine(Budget(100, 1, 10**9, 10**9)) as engine:
        index = GroupIndex.by_model(np.array([4]))
        rows = GroupedRows(engine.load([lambda: [frame]]), index, 4, 100, 10**9)
        with accumulate(rows, View(), totals) as found:
            assert apply(wanted, totals, found.totals).row(0) == (3.0, 12.0)
