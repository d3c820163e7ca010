import polars as pl
from pyiceberg.catalog.sql import SqlCatalog

import evalframe

ROWS = pl.DataFrame({"y_true": [1, 0, 1, 0], "y_score": [0.9, 0.4, 0.3, 0.1]})
TABLE = f"CREATE TABLE t AS SELECT * FROM (VALUES {str(ROWS.rows())[1:-1]}) v(y_true, y_score)"


def test_workers_read_every_format(spark, postgres, duck, tmp_path):
    ROWS.write_delta(tmp_path / "delta", delta_write_options={"partition_by": "y_true"})
    ROWS.write_ndjson(tmp_path / "a.jsonl")
    ROWS.write_ipc(tmp_path / "a.arrow")
    ROWS.to_pandas().to_excel(tmp_path / "a.xlsx", sheet_name="t", index=False)
    postgres.sql(TABLE)
    duck.sql(TABLE)
    with SqlCatalog("lake", uri="sqlite://", warehouse=f"file://{tmp_path}") as catalogue:
        catalogue.create_namespace("ml")
        iceberg = catalogue.create_table("ml.scores", ROWS.to_arrow().schema)
        iceberg.append(ROWS.to_arrow())
    inputs = [tmp_path / name for name in ("delta", "a.jsonl", "a.arrow", "a.xlsx")]
    inputs += [postgres.to, duck.to, iceberg.metadata_location.removeprefix("file://")]
    result = evalframe.evaluate(inputs, table="t", metrics=["roc_auc"], engine="spark")
    assert result.metrics.select("n", "value").row(0) == (4 * len(inputs), 0.75)
