"""The geometry of ROC and PR curves, from the points that the `curves` table keeps."""

from dataclasses import dataclass

import numpy as np
import polars as pl

MOST_POINTS = 300
COUNTS = ("tp", "fp", "fn", "tn")
_SMALLEST_LEAD = 0.02
_FEWEST_FALSE_ALARMS = 5


@dataclass(frozen=True)
class Crossing:
    fpr: float
    stricter_leader: str
    looser_leader: str


def in_order(curve: pl.DataFrame) -> pl.DataFrame:
    """From flagging nothing to flagging everything, with no more points than a screen shows."""
    ordered = curve.sort("threshold", descending=True, nulls_last=False)
    return ordered[np.unique(np.linspace(0, curve.height - 1, MOST_POINTS).round().astype(int))]


def precision_path(curve: pl.DataFrame) -> pl.DataFrame:
    """Across a tie the counts grow in a straight line, so precision bends and must be sampled."""
    tpr, place = curve["tpr"].to_numpy(), np.arange(curve.height)
    steps = np.maximum(np.ceil(np.diff(tpr) / 0.025), 1)
    places = np.concatenate([at + np.arange(1, n + 1) / n for at, n in enumerate(steps)])
    tp, fp = (np.interp(places, place, curve[name].to_numpy()) for name in ("tp", "fp"))
    return pl.DataFrame({"tpr": np.interp(places, place, tpr), "precision": tp / (tp + fp)})


def at_threshold(curve: pl.DataFrame, threshold: float) -> dict[str, float]:
    """The counts at a cut-off, interpolated between the points that the curve kept."""
    rising = curve.drop_nulls("threshold").reverse()
    cuts = rising["threshold"].to_numpy()
    return {
        name: float(np.interp(threshold, cuts, rising[name].to_numpy(), right=0))
        for name in ("tp", "fp")
    }


def at_break_even(curve: pl.DataFrame, precision: float | None) -> dict[str, float]:
    positives = curve["tp"][-1]
    flagged = (curve["tp"] + curve["fp"]).to_numpy()
    hits = np.interp(positives, flagged, curve["tp"].to_numpy())
    tp = float(hits if precision is None else precision * positives)
    return {"tp": tp, "fp": positives - tp}


def crossing(
    curves: dict[str, pl.DataFrame], positives: float, negatives: float
) -> Crossing | None:
    """Where two ROC curves change places, if each leads somewhere by more than noise.

    Sampled curves nearly always touch at their ends, so a lead counts only if it exceeds a
    recall's largest standard error, and not among the very first false alarms.
    """
    (first, ours), (second, theirs) = curves.items()
    corners = np.union1d(ours["fpr"].to_numpy(), theirs["fpr"].to_numpy())
    # A curve can be vertical at a corner, so it is read just to either side.
    fpr = np.linspace(corners[:-1], corners[1:], 101)[[1, 50, 99]].T.ravel()
    fpr = fpr[fpr >= min(_FEWEST_FALSE_ALARMS / negatives, 0.01)]
    heights = [np.interp(fpr, c["fpr"].to_numpy(), c["tpr"].to_numpy()) for c in (ours, theirs)]
    lead = heights[0] - heights[1]
    if min(lead.max(), -lead.min()) <= max(_SMALLEST_LEAD, 0.5 / np.sqrt(positives)):
        return None
    start, end = sorted((int(lead.argmax()), int(lead.argmin())))
    after = start + int(np.argmax(lead[start : end + 1] * lead[start] <= 0))
    share = lead[after - 1] / (lead[after - 1] - lead[after])
    where = float(fpr[after - 1] + share * (fpr[after] - fpr[after - 1]))
    return Crossing(where, *((first, second) if lead[start] > 0 else (second, first)))
