"""An explanation on Spark is the Polars engine's."""

import pytest
from polars.testing import assert_frame_equal

import evalframe
from spark.support import predictions, write_parts


@pytest.mark.filterwarnings("ignore:.*left out", "ignore:.*a weight of 0")
@pytest.mark.parametrize("by", ["region", None])
def test_a_change_in_auc(spark, batch_rows, tmp_path, by):
    table = predictions("binary")
    sides = {
        "before": "CAST(at AS DATE) < '2025-03-10'",
        "after": "CAST(at AS DATE) > '2025-03-10'",
    }
    options = sides | {"id": "id", "weight": "w", "by": by}
    batch_rows(700)
    found = evalframe.explain(write_parts(table, tmp_path / "parts", 2), engine="spark", **options)
    expected = evalframe.explain(table, **options).changes
    assert expected["within"].count() > 4
    assert_frame_equal(found.changes.drop("run_id"), expected.drop("run_id"), rel_tol=1e-6)
