"""The tables' columns, types and order, which dashboards depend on."""

import re
from datetime import date

import polars as pl
import pytest

import evalframe
from evalframe._metrics.formula import STATUSES
from evalframe._tables import TABLES
from evaluation.tables import DATA
from metrics.cases import table

GROUP = "model grain period segment_by segment segment_1 segment_2 segment_3 segment_4 fold"
METRIC = "target metric parameter"
KEYS_AND_VALUES = {
    "metrics": (
        METRIC,
        "value std_error ci_low ci_high ci_method confidence better threshold n n_positive "
        "n_excluded weight status",
    ),
    "confusion": ("threshold truth predicted", "n weight"),
    "curves": ("target threshold", "tp fp fn tn tpr fpr precision lift"),
    "calibration": ("target bin_low", "bin_high mean_score observed n"),
    "fold_summary": (
        METRIC,
        "mean sd min max ci_low ci_high train_mean n_folds n_undefined status",
    ),
    "comparisons": (
        f"baseline {METRIC}",
        "value baseline_value difference std_error ci_low ci_high p_value p_adjusted method n "
        "verdict status",
    ),
    "gaps": (
        f"against reference {METRIC}",
        "value reference_value difference std_error ci_low ci_high ratio ratio_low ratio_high "
        "p_value p_adjusted method n n_reference verdict status",
    ),
    "replicates": (f"{METRIC} replicate", "value"),
    "worst": ("rank", "id truth prediction score loss"),
}
TEXT = (
    f"{GROUP} target metric ci_method better status truth predicted baseline method verdict run_id"
    " against reference id prediction"
)
COUNTS = "n n_positive n_excluded n_folds n_undefined replicate n_reference rank"
TYPES = dict.fromkeys(TEXT.split(), pl.String) | dict.fromkeys(COUNTS.split(), pl.Int64)
TYPES["period"] = pl.Date
ASKED = {
    "binary": "fbeta@10,roc_auc,fbeta@2,accuracy",
    "multiclass": "recall,accuracy,roc_auc_macro,fbeta@2",
    "regression": "rmse,pinball@0.9,pinball@0.1,bias",
}
FILLED = {
    "binary": {"metrics", "confusion", "curves", "calibration"},
    "multiclass": {"metrics", "confusion", "curves", "calibration"},
    "regression": {"metrics", "calibration"},
}
FILLED_BY_OPTIONS = {"fold_summary", "comparisons", "gaps", "replicates", "worst"}


def with_every_option(task):
    number = pl.int_range(pl.len())
    rows = table(task, segments=12).with_columns(
        id=number,
        k=number % 2 + 9,
        x=number % 3 * 5,
        t=date(2025, 1, 30) + pl.duration(days=number % 4),
    )
    rows = pl.concat([rows.with_columns(model=pl.lit(name)) for name in ("b", "C")])
    options = {"by": ["x", "y_true,x"], "time": "t", "period": "month", "fold": "k", "id": "id"}
    options |= {"baseline": "b", "bootstrap": 11, "keep_replicates": True, "metrics": ASKED[task]}
    return evalframe.evaluate(rows, reference=["x", "model"], past=3, worst=11, **options)


@pytest.mark.parametrize("has_options", [False, True])
@pytest.mark.parametrize("task", ASKED)
def test_schemas_are_fixed_and_rows_are_sorted_by_a_unique_key(task, has_options):
    result = with_every_option(task) if has_options else evalframe.evaluate(table(task))
    for name, (own_key, rest) in KEYS_AND_VALUES.items():
        rows, key = getattr(result, name), f"{GROUP} {own_key}".split()
        columns = [*key, *rest.split(), "run_id"]
        assert list(rows.schema.items()) == [(one, TYPES.get(one, pl.Float64)) for one in columns]
        assert rows.equals(rows.sort(key)), name
        assert rows.select(key).is_unique().all(), name
        assert all(column.is_finite().all() for column in rows.select(pl.col(pl.Float64))), name
    filled = {name for name in KEYS_AND_VALUES if len(getattr(result, name))}
    assert filled == FILLED[task] | (FILLED_BY_OPTIONS if has_options else set())


def test_files_hold_the_tables_and_the_format_version(tmp_path):
    result = with_every_option("binary")
    result.write(tmp_path)
    files = {path.stem: path for path in tmp_path.glob("*.parquet")}
    assert set(files) == {*KEYS_AND_VALUES, "runs"}
    for name, path in files.items():
        assert pl.read_parquet(path).equals(getattr(result, name))
        assert pl.read_parquet_metadata(path)["evalframe.format_version"] == "1"


def test_the_reference_names_every_column_of_every_table_and_every_status():
    page = (DATA.parent / "docs" / "tables.md").read_text("utf-8")
    sections = {
        part.partition("\n")[0].strip("`"): set(re.findall(r"`(\w+)`", part))
        for part in re.split(r"\n#+ ", page)
    }
    for name, described in TABLES.items():
        named = sections[name] | sections["Shared columns"]
        assert set(described.schema) - named == set(), name
    assert set(STATUSES) <= sections["Statuses"]
