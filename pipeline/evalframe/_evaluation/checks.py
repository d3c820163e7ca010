"""What can be refused from the options alone, before any row is read."""

from evalframe._dataset.binning import Binning
from evalframe._dataset.bins import parse_bins
from evalframe._dataset.conditions import Condition
from evalframe._errors import InputError
from evalframe._interface import option
from evalframe._metrics.catalogue import CATALOGUE
from evalframe._metrics.plugins import load_plugins
from evalframe._metrics.selection import check_known, is_psi, parse_metric, split_names
from evalframe._options import ColumnOptions, Options
from evalframe._tasks.thresholds import parse_thresholds


def check_column_options(options: ColumnOptions) -> None:
    """Also loads the plugins, whose metrics the options may name."""
    load_plugins(options.plugin)
    for name in split_names(options.metrics):
        check_known(name)
        if options.task:
            parse_metric(name, options.task)
    _check_psi(options)
    parse_thresholds(options)
    parse_bins(options.bin)
    for sql, option_name in ((options.where, "where"), (options.tune_where, "tune_where")):
        if sql is not None:
            Condition.parse(sql, option_name)


def _check_psi(options: ColumnOptions) -> None:
    asked = split_names(options.metrics)
    found = [
        one for one in CATALOGUE.values() if one.name in asked and options.task in (None, one.task)
    ]
    if any(map(is_psi, found)) and not (isinstance(options, Options) and options.has_gaps):
        raise InputError(
            f"psi compares two groups' scores, so it needs an evaluation with {option('past')} or "
            f"{option('reference')}."
        )


def check_options(options: Options) -> None:
    check_column_options(options)
    for name in ("rolling", "past"):
        if getattr(options, name) and not options.period:
            raise InputError(
                f"{option(name)} counts periods, so it needs {option('period')} set to day, week "
                f"or month, and {option('time')}, the column that dates each row."
            )
    if options.period and not options.time:
        raise InputError(
            f"{option('period')} needs {option('time')}, the column that dates each row."
        )
    if options.time and not options.period:
        raise InputError(f"{option('time')} needs {option('period')} set to day, week or month.")
    Binning.parse(options.calibration_bins)
    if options.curves == 1:
        raise InputError(
            f"{option('curves')} cannot be 1: a curve has two ends. Give 0 for no curves."
        )
    if options.bootstrap == 1:
        raise InputError(f"{option('bootstrap', 1)} has no spread to measure. Give 1000, say.")
