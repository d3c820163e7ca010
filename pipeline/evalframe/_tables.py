"""The stored format: each output table's fixed schema and key."""

from collections.abc import Mapping

import polars as pl

from evalframe._records import record

FORMAT_VERSION = 1
FORMAT_VERSION_KEY = "evalframe.format_version"

OVERALL = "(all)"
UNDIVIDED = "(none)"
"""In `changes`, the grouping whose one segment is all the rows, where no column makes any."""
NULL_LABEL = "(null)"
SEGMENT_VALUES = ("segment_1", "segment_2", "segment_3", "segment_4")
PERIOD_UNITS = {"day": "d", "week": "w", "month": "mo"}
"""As in a window's grain, such as `7d`. Polars spells durations the same way."""

Columns = dict[str, pl.DataType]


@record
class RowCounts:
    """What `runs` records of an input's rows."""

    n_read: int
    n_used: int
    exclusions: Mapping[str, int]
    """How many were left out, by reason."""


def _text(names: str) -> Columns:
    return dict.fromkeys(names.split(), pl.String())


def _floats(names: str) -> Columns:
    return dict.fromkeys(names.split(), pl.Float64())


def _counts(names: str) -> Columns:
    return dict.fromkeys(names.split(), pl.Int64())


_PERIOD: Columns = _text("grain") | {"period": pl.Date()}
_GROUP = _text("model") | _PERIOD | _text(f"segment_by segment {' '.join(SEGMENT_VALUES)} fold")
_METRIC = _text("target metric") | _floats("parameter")
GROUP_COLUMNS = tuple(_GROUP)
METRIC_COLUMNS = tuple(_METRIC)


@record
class TableSchema:
    schema: pl.Schema
    key: tuple[str, ...]

    def empty(self) -> pl.DataFrame:
        return pl.DataFrame(schema=self.schema)

    def conform(self, rows: pl.DataFrame) -> pl.DataFrame:
        """The rows in this table's columns and types; a column that they lack is null."""
        typed = (
            (pl.col(name) if name in rows.columns else pl.lit(None)).cast(dtype).alias(name)
            for name, dtype in self.schema.items()
        )
        return rows.with_columns(typed).select(self.schema.names()) if rows.width else self.empty()

    def sort(self, rows: pl.DataFrame) -> pl.DataFrame:
        return rows.sort(self.key, maintain_order=True)


def _grouped(key: Columns, *values: Columns) -> TableSchema:
    columns = _GROUP | key
    for more in values:
        columns |= more
    return TableSchema(pl.Schema(columns | _text("run_id")), (*_GROUP, *key))


_SLICES = _grouped(
    _text("baseline") | _METRIC,
    _floats("value rest_value difference ci_low ci_high p_adjusted"),
    _counts("n rank"),
    _text("predicate"),
)

TABLES: dict[str, TableSchema] = {
    "metrics": _grouped(
        _METRIC,
        _floats("value std_error ci_low ci_high"),
        _text("ci_method"),
        _floats("confidence"),
        _text("better"),
        _floats("threshold"),
        _counts("n n_positive n_excluded"),
        _floats("weight"),
        _text("status"),
    ),
    "confusion": _grouped(
        _floats("threshold") | _text("truth predicted"), _counts("n"), _floats("weight")
    ),
    "curves": _grouped(
        _text("target") | _floats("threshold"), _floats("tp fp fn tn tpr fpr precision lift")
    ),
    "calibration": _grouped(
        _text("target") | _floats("bin_low"), _floats("bin_high mean_score observed"), _counts("n")
    ),
    "fold_summary": _grouped(
        _METRIC,
        _floats("mean sd min max ci_low ci_high train_mean"),
        _counts("n_folds n_undefined"),
        _text("status"),
    ),
    "comparisons": _grouped(
        _text("baseline") | _METRIC,
        _floats("value baseline_value difference std_error ci_low ci_high p_value p_adjusted"),
        _text("method"),
        _counts("n"),
        _text("verdict status"),
    ),
    "gaps": _grouped(
        _text("against reference") | _METRIC,
        _floats("value reference_value difference std_error ci_low ci_high"),
        _floats("ratio ratio_low ratio_high p_value p_adjusted"),
        _text("method"),
        _counts("n n_reference"),
        _text("verdict status"),
    ),
    "replicates": _grouped(_METRIC | _counts("replicate"), _floats("value")),
    "worst": _grouped(_counts("rank"), _text("id truth prediction"), _floats("score loss")),
    "checks": _grouped(
        _text("gate baseline") | _METRIC,
        _floats("value ci_low ci_high bound"),
        _counts("n"),
        _text("result status"),
    ),
    # Findings are read in order of evidence, so rank is their key.
    "slices": TableSchema(_SLICES.schema, ("rank",)),
    "changes": _grouped(
        _METRIC,
        _floats("before after share_before share_after contribution mix class_mix within"),
        _floats("ci_low ci_high p_adjusted"),
        _counts("n_before n_after rank"),
        _text("status"),
    ),
    "runs": TableSchema(
        pl.Schema(
            _text("command")
            | _PERIOD
            | dict.fromkeys(("started_at", "finished_at"), pl.Datetime("us", "UTC"))
            | _text("version")
            | _counts("n_read n_used n_excluded")
            | _text("exclusions settings inputs run_id")
        ),
        ("command", "grain", "period"),
    ),
}
