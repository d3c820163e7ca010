"""The quantiles of a regression's forecast: their columns, their metrics and their faults."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

import polars as pl

from evalframe._dataset.roles import Roles, TaskColumn, single_column
from evalframe._errors import InputError, listing
from evalframe._interface import option
from evalframe._metrics.regression import mean_pinball, pinball_loss
from evalframe._metrics.selection import Metric
from evalframe._metrics.totals import INTERVAL_SCORE, level_of, quantile, quantile_name
from evalframe._notices import warn
from evalframe._options import ColumnOptions
from evalframe._source import Kind
from evalframe._tasks.columns import truth_columns

MEDIAN = quantile_name(0.5)
_USUAL_INTERVALS = (0.5, 0.8, 0.9, 0.95)
# Such as q10, pred_q0.9, P50, 0.975, 90% and yhat_lower. The models p1 and p2 are not quantiles.
_NAMES_A_QUANTILE = re.compile(
    r"(?<![a-z])(q|quantile|percentile|pct)[-_ =]?\d*\.?\d+$|(?<![a-z])p[-_]?(\d\d|\d*\.\d+)$"
    r"|^0?\.\d+$|\d%$|(?<![a-z])(lower|upper|lo|hi)(?![a-z])",
    re.IGNORECASE,
)


def forecast_columns(available: Sequence[str], options: ColumnOptions) -> list[TaskColumn]:
    """The truth, the quantiles in rising order, and the point forecast if one is named."""
    if options.truth[1:] or options.prediction[1:] or options.score or options.class_score:
        raise InputError(
            f"{option('quantile')} describes one forecast of one truth, so it goes with no scores "
            f"and at most one {option('truth')} and {option('prediction')}. For several models, "
            f"use a long table and {option('model')}."
        )
    points = [single_column(available, name, "prediction") for name in options.prediction]
    model = points[0] if points else "quantiles"
    found: dict[str, TaskColumn] = {}
    for text in options.quantile:
        level, name = _level_and_column(text)
        key, name = quantile_name(level), single_column(available, name, "quantile")
        if key in found:
            raise InputError(
                f"{option('quantile', text)} repeats a level. Give each once; for several models, "
                f"use a long table and {option('model')}."
            )
        found[key] = TaskColumn("quantile", name, key, Kind.NUMBER, "missing_prediction", model)
    return [
        *truth_columns(available, options, Kind.NUMBER),
        *(found[key] for key in sorted(found, key=lambda key: level_of(key) or 0)),
        *(
            TaskColumn("prediction", name, "prediction0", Kind.NUMBER, "missing_prediction", model)
            for name in points
        ),
    ]


def _level_and_column(text: str) -> tuple[float, str]:
    """A column that is named after its level, such as `0.9`, needs no `=`."""
    number, has_column, column = text.partition("=")
    column = column if has_column else number
    try:
        if column and 0 < float(number) < 1:
            return float(number), column
    except ValueError:
        pass
    raise InputError(
        f"{option('quantile', text)} must give a level between 0 and 1 and then its column, as in "
        f"{option('quantile', '0.9=q90')}."
    )


def levels_of(roles: Roles) -> tuple[float, ...]:
    return tuple(level for column in roles.of("quantile") if (level := level_of(column.key)))


def interval_score(levels: Sequence[float]) -> pl.Expr:
    """Each row's part in `wis`."""
    losses = (pinball_loss(quantile(level) - pl.col("truth0"), level) for level in levels)
    return 2 * pl.mean_horizontal(losses)


def default_names(levels: Sequence[float]) -> list[str]:
    """`wis`, with the coverage and width of the central intervals nearest to the usual ones."""
    given = set(map(quantile_name, levels))
    central = [1 - 2 * low for low in levels if low < 0.5 and quantile_name(1 - low) in given]
    if len(central) > len(_USUAL_INTERVALS):
        central = [min(central, key=lambda one: abs(one - usual)) for usual in _USUAL_INTERVALS]
    names = ("interval_coverage", "interval_width")
    return ["wis", *(f"{name}@{level:.10g}" for name in names for level in sorted(set(central)))]


def on_own_quantile(metric: Metric) -> Metric:
    """`pinball@Q` judges the Q quantile, where without quantiles it judges the prediction."""
    if metric.name != "pinball" or metric.parameter is None:
        return metric
    return replace(metric, formula=mean_pinball(quantile(metric.parameter), metric.parameter))


def lack_of(metric: Metric, levels: Sequence[float], has_point: bool) -> str | None:
    """The message for a metric that reads a forecast which was not given."""
    read = metric.row_columns
    if not has_point and (metric.is_ordered or read & {"prediction", "score"}):
        return (
            f"{metric.label} judges a point forecast. Name one with {option('prediction')}, or "
            f"give the median with {option('quantile', '0.5=COL')}."
        )
    if not levels and INTERVAL_SCORE.meta.output_name() in read:
        return (
            f"{metric.label} judges a forecast's quantiles. Name each one's level and column, as "
            f"in {option('quantile', ['0.1=q10', '0.9=q90'])}."
        )
    absent = map(level_of, read - set(map(quantile_name, levels)))
    if missing := sorted(level for level in absent if level is not None):
        given = f" The levels given are {', '.join(f'{one:g}' for one in levels)}." * bool(levels)
        wanted = option("quantile", [f"{level:.10g}=COL" for level in missing])
        return f"{metric.label} needs {wanted}.{given}"
    return None


def count_crossed(rows: pl.DataFrame, roles: Roles) -> dict[str, int]:
    """The rows in which quantiles cross: in all, and by the higher of two neighbours."""
    keys = [column.key for column in roles.of("quantile")]
    if not keys[1:]:
        return {}
    falls = {f"crossed {high}": pl.col(high) < pl.col(low) for low, high in pairwise(keys)}
    return rows.select(**falls, crossed=pl.any_horizontal(falls.values())).sum().row(0, named=True)


def warn_of_crossing(roles: Roles, counts: Mapping[str, int]) -> None:
    if counts["crossed"]:
        neighbours = pairwise(roles.of("quantile"))
        low, high = max(neighbours, key=lambda pair: counts[f"crossed {pair[1].key}"])
        warn(
            f"The quantiles cross in {counts['crossed']:,} of {counts['rows']:,} rows, most often "
            f"with {high.name!r} below {low.name!r}. They are judged as they are, and an interval "
            f"whose ends cross covers nothing. Check the levels in {option('quantile')}, or sort "
            "each row's quantiles."
        )


def warn_of_rivals(models: Sequence[str], options: ColumnOptions) -> None:
    named = [model for model in models if _NAMES_A_QUANTILE.search(model)]
    # A baseline says that they are meant to be compared.
    if named[1:] and options.baseline is None:
        warn(
            f"{listing(named)} are judged as rival models, but are named like quantiles of one "
            "forecast. If they are, give each a column and name its level, as in "
            f"{option('quantile', ['0.1=q10', '0.5=q50', '0.9=q90'])}."
        )
