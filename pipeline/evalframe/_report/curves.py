"""The geometry of ROC and PR curves, from the points that the `curves` table keeps."""

import numpy as np
import polars as pl

from evalframe._inference.distributions import normal_quantile, wilson
from evalframe._inference.estimate import Floats
from evalframe._inference.multiplicity import Family
from evalframe._records import record

MOST_POINTS = 300
COUNTS = ("tp", "fp", "fn", "tn")
_SMALLEST_LEAD = 0.02
_FEWEST_FALSE_ALARMS = 5
_RATES = np.array([0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.7, 0.9])


@record
class CurveCrossing:
    fpr: float
    stricter_leader: str
    looser_leader: str
    stricter_fpr: float
    looser_fpr: float
    """The false-alarm rates at which each lead is clearest."""


@record
class Sampled:
    """A ROC curve, and how many independent rows of each class it is worth."""

    name: str
    curve: pl.DataFrame
    positives: float
    negatives: float

    def height(self, rates: Floats) -> Floats:
        fpr, tpr = self.curve.select("fpr", "tpr").to_numpy().T
        return np.asarray(np.interp(rates, fpr, tpr))

    def reached(self, rates: Floats) -> Floats:
        """The recall of a real cut-off, which lies below the line that is drawn across a tie."""
        places = np.searchsorted(self.curve["fpr"].to_numpy(), rates, side="right") - 1
        return self.curve["tpr"].to_numpy()[places]

    def margin(self, rates: Floats, quantile: float) -> Floats:
        """Of the recall: the positives are a sample, and so are the negatives that set the rate."""
        low, high = wilson(self.height(rates), np.full_like(rates, self.positives), quantile)
        left, right = map(self.height, wilson(rates, np.full_like(rates, self.negatives), quantile))
        return np.hypot(high - low, right - left) / 2


def in_order(curve: pl.DataFrame, most: int = MOST_POINTS) -> pl.DataFrame:
    """From flagging nothing to flagging everything, with no more points than a screen shows."""
    ordered = curve.sort("threshold", descending=True, nulls_last=False)
    return ordered[np.unique(np.linspace(0, curve.height - 1, most).round().astype(int))]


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


def design_effect(
    curve: pl.DataFrame, auc_error: float, positives: float, negatives: float
) -> float:
    """How many times the AUC's variance is that of as many independent, unweighted rows."""
    fpr, tpr = curve["fpr"].to_numpy(), curve["tpr"].to_numpy()
    beaten, beating = 1 - (fpr[1:] + fpr[:-1]) / 2, (tpr[1:] + tpr[:-1]) / 2
    auc = np.diff(fpr) @ beating
    variance = np.diff(tpr) @ (beaten - auc) ** 2 / positives
    variance += np.diff(fpr) @ (beating - auc) ** 2 / negatives
    return max(float(auc_error**2 / variance), 1) if variance else 1


def crossing(first: Sampled, second: Sampled, family: Family) -> CurveCrossing | None:
    """Where two ROC curves change places, if each has clearly the higher recall somewhere.

    The table does not pair the curves' rows, so they are taken as independent, which is stricter
    than a paired test. `family` holds the pairs of curves, each of which is tried at every rate.
    """
    rates = _RATES[_RATES * min(first.negatives, second.negatives) >= _FEWEST_FALSE_ALARMS]
    if not rates.size:
        return None
    quantile = normal_quantile(family.level / rates.size)
    margin = np.hypot(first.margin(rates, quantile), second.margin(rates, quantile))
    excesses = [
        one.reached(rates) - other.height(rates) - np.maximum(margin, _SMALLEST_LEAD)
        for one, other in ((first, second), (second, first))
    ]
    if min(excess.max() for excess in excesses) <= 0:
        return None
    ours, theirs = (float(rates[excess.argmax()]) for excess in excesses)
    stricter, looser = (first, second) if ours < theirs else (second, first)
    between = np.linspace(min(ours, theirs), max(ours, theirs), 1001)
    where = between[np.argmax(stricter.height(between) <= looser.height(between))]
    return CurveCrossing(
        float(where), stricter.name, looser.name, min(ours, theirs), max(ours, theirs)
    )
