"""Tells of the rows that were left out, and refuses an input that leaves too few."""

from evalframe._dataset.hints import sql_name
from evalframe._dataset.profile import Profile
from evalframe._dataset.roles import Roles
from evalframe._errors import InputError, listing
from evalframe._interface import option
from evalframe._metrics.selection import need_truth, split_names
from evalframe._notices import warn
from evalframe._options import ColumnOptions


class NoRows(InputError):
    """There is nothing to evaluate: not even rows that wait for their labels."""


def check_counts(
    profile: Profile, roles: Roles, options: ColumnOptions, periods_only: bool
) -> None:
    counts, exclusions = profile.counts, profile.exclusions
    if options.tune_where and not counts["tune"]:
        raise InputError(f"{option('tune_where', options.tune_where)} matches no row to tune on.")
    if counts["rows"] == counts["train"] + counts["tune"]:
        causes = (
            (options.where, f"fails {option('where', options.where)}"),
            (options.tune_where, "is tuned on"),
            (roles.role, f"has a role other than 'test' in {roles.role!r}"),
            (roles.weight, "has a weight of 0"),
        )
        why = " or ".join(cause for given, cause in causes if given)
        raise NoRows(f"No row is left to evaluate: each of the {counts['n_read']:,} {why}.")
    if exclusions:
        columns = {
            reason: [column.name for column in roles.columns.values() if column.missing == reason]
            for reason in exclusions
        } | {"missing_weight": [roles.weight]}
        why = "; ".join(
            f"{n:,} with no value in {listing(columns[r])}" for r, n in exclusions.items()
        )
        has_unlabelled = "missing_truth" in exclusions
        use_unlabelled = has_unlabelled and not all(
            need_truth([name], options.task) for name in split_names(options.metrics)
        )
        waits_for_labels = use_unlabelled or (has_unlabelled and periods_only)
        if options.strict:
            raise InputError(
                f"{option('strict', True)} allows no row to be left out, but there are {why}."
            )
        if not counts["usable"] and not waits_for_labels:
            # A job skips such a period, so that one day's outage does not stop every later night.
            error = NoRows if periods_only else InputError
            raise error(f"No row can be evaluated: there are {why}.")
        but = " Metrics that need no truth still count unlabelled rows." * use_unlabelled
        warn(f"{sum(exclusions.values()):,} of {counts['rows']:,} rows were left out: {why}.{but}")
    if counts["n_zero_weight"]:
        weight = sql_name(str(roles.weight))
        warn(
            f"{counts['n_zero_weight']:,} rows have a weight of 0 in {roles.weight!r}, so they are "
            "in no metric and no count. A weight says how many rows a row stands for; if this is "
            f"an amount, drop {option('weight')}. To leave them out on purpose, add "
            f"{option('where', weight + ' IS DISTINCT FROM 0')}."
        )
    if counts["n_other_role"]:
        warn(f"{counts['n_other_role']:,} rows are neither train nor test, and were passed over.")
    if roles.time and counts["undated"]:
        warn(
            f"{counts['undated']:,} rows have no time in {roles.time.column!r}, so they are in "
            "no period."
        )
