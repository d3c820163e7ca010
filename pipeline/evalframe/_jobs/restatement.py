"""Compares a period's new row of `runs` with the stored one that it is about to replace."""

from collections.abc import Mapping
from typing import Any

import msgspec

from evalframe._errors import InputError
from evalframe._interface import option
from evalframe._jobs.definition import NightlyJob
from evalframe._jobs.settings import changed_settings, matched_share, needed_truth
from evalframe._notices import warn

RunsRow = Mapping[str, Any]


def label_coverage(run: RunsRow) -> float:
    """The share of the period's rows that have a label. Those that `absent` filled have none."""
    if (matched := matched_share(run["settings"])) is not None:
        return matched
    rows: int = run["n_used"] + run["n_excluded"]
    unlabelled: int = msgspec.json.decode(run["exclusions"]).get("missing_truth", 0)
    return 1 - unlabelled / rows if rows else 0.0


def check_restatement(old: RunsRow, new: RunsRow, job: NightlyJob, force: bool) -> None:
    changes = "; ".join(changed_settings(old["settings"], job))
    before, after = label_coverage(old), label_coverage(new)
    # A run whose metrics needed no truth counted no row as unlabelled, so its coverage is unknown.
    if after < before / 2 and not force and needed_truth(old["settings"]):
        cause = f"The job has changed: {changes}." if changes else "Have labels gone missing?"
        raise InputError(
            f"Label coverage would fall from {before:.1%} to {after:.1%}, so nothing was written. "
            f"{cause} If the fall is right, run again with {option('force', True)}."
        )
    if changes:
        warn(
            f"Restated with changed settings: {changes}. Earlier {job.period}s keep the old ones, "
            f"so a trend may bend here. To restate those too, backfill with {option('through')}."
        )
    elif new["n_used"] < old["n_used"] / 2 and not force:
        warn(
            f"Restated from {new['n_used']:,} rows, where the store had {old['n_used']:,}. "
            "Check that no predictions were deleted within the lookback."
        )
