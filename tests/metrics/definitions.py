"""The multiclass and regression metrics, slowly, and the look-up of any metric's definition."""

import math
import sys
from contextlib import suppress
from functools import partial
from itertools import accumulate, permutations

from metrics.binary_definitions import Binary, Undefined, exact, need
from metrics.cases import CLASSES, THRESHOLD
from metrics.query_definitions import Ranking, Value

COUNTED = ("precision", "recall", "fpr", "f1", "fbeta")
AVERAGED = (*COUNTED, "roc_auc", "average_precision")
PER_CLASS = (*AVERAGED, "flag_rate", "mean_score")


class Multiclass:
    def __init__(self, rows):
        self.table, self.rows = rows, rows.to_dicts()
        self.each = {name: self._against_the_rest(rows, name) for name in CLASSES}
        self.occurring = [one for one in self.each.values() if one.p + one.fp()]
        self.all = self.occurring[0].all
        for name in AVERAGED:
            setattr(self, f"{name}_macro", partial(self._average, name, lambda one: 1))
            setattr(self, f"{name}_weighted", partial(self._average, name, lambda one: one.p))
        for name in COUNTED:
            setattr(self, f"{name}_micro", partial(self._micro, name))

    @staticmethod
    def _against_the_rest(rows, name):
        scores = rows[f"y_score_{name}"]
        return Binary(rows["y_true"] == name, scores, rows["y_pred"] == name, rows["w"])

    def _average(self, name, weight_of, *parameter):
        values = {one: 0 for one in self.occurring if name in COUNTED and name != "fpr"}
        for one in self.occurring:
            with suppress(Undefined):
                values[one] = getattr(one, name)(*parameter)
        weight = need(sum(map(weight_of, values)), "no_negatives")
        return sum(weight_of(one) * value for one, value in values.items()) / weight

    def _micro(self, name, *parameter):
        pooled = [
            (row["y_true"] == label, 0, row["y_pred"] == label, row["w"])
            for row in self.rows
            for label in CLASSES
            if self.each[label] in self.occurring
        ]
        return getattr(Binary(*zip(*pooled, strict=True)), name)(*parameter)

    def _mean(self, term):
        return sum(row["w"] * term(row) for row in self.rows) / self.all

    def _chance(self, first, second):
        return sum(first(one) * second(one) for one in self.occurring) / self.all**2

    def volume(self):
        return self.all

    def accuracy(self):
        return sum(one.tp() for one in self.occurring) / self.all

    def balanced_accuracy(self):
        recalls = [one.recall() for one in self.occurring if one.p]
        return sum(recalls) / len(recalls)

    def mcc(self):
        spreads = need(1 - self._chance(_true, _true), "constant_truth")
        spreads *= need(1 - self._chance(_predicted, _predicted), "all_flagged")
        return (self.accuracy() - self._chance(_true, _predicted)) / math.sqrt(spreads)

    def kappa(self):
        chance = self._chance(_true, _predicted)
        return (self.accuracy() - chance) / need(1 - chance, "constant_truth")

    def log_loss(self):
        least = sys.float_info.epsilon
        return self._mean(lambda row: -math.log(max(row[f"y_score_{row['y_true']}"], least)))

    def brier(self):
        return self._mean(
            lambda row: sum(((row["y_true"] == c) - row[f"y_score_{c}"]) ** 2 for c in CLASSES)
        )

    def roc_auc_ovo(self):
        truth = self.table["y_true"]
        areas = [
            self._against_the_rest(self.table.filter(truth.is_in(pair)), pair[0]).roc_auc()
            for pair in permutations(set(truth), 2)
        ]
        return sum(areas) / need(len(areas), "no_negatives")


def _true(one):
    return one.p


def _predicted(one):
    return one.tp() + one.fp()


class Regression:
    def __init__(self, rows):
        self.rows = rows.select("y_true", "y_pred", "w").rows()

    def _mean(self, term):
        weight = math.fsum(w for *_, w in self.rows)
        return math.fsum(w * term(truth, guess) for truth, guess, w in self.rows) / weight

    def _variance(self, term):
        centre = self._mean(term)
        return self._mean(lambda t, p: (term(t, p) - centre) ** 2)

    def _truth_variance(self):
        need(len({truth for truth, *_ in self.rows}) - 1, "constant_truth")
        return self._variance(lambda t, p: t)

    def volume(self):
        return math.fsum(w for *_, w in self.rows)

    def mean_prediction(self):
        return self._mean(lambda t, p: p)

    def mse(self):
        return self._mean(lambda t, p: (p - t) ** 2)

    def rmse(self):
        return math.sqrt(self.mse())

    def mae(self):
        return self._mean(lambda t, p: abs(p - t))

    def median_ae(self):
        errors, weights = zip(*sorted((abs(p - t), exact(w)) for t, p, w in self.rows), strict=True)
        so_far, half = list(accumulate(weights)), sum(weights) / 2
        low = next(place for place, weight in enumerate(so_far) if weight >= half)
        return (errors[low] + errors[low + (so_far[low] == half)]) / 2

    def explained_variance(self):
        return 1 - self._variance(lambda t, p: p - t) / self._truth_variance()

    def r2(self):
        return 1 - self.mse() / self._truth_variance()

    def bias(self):
        return self._mean(lambda t, p: p - t)

    def max_error(self):
        return max(abs(p - t) for t, p, _ in self.rows)

    def mape(self):
        return self._mean(lambda t, p: abs(p - t) / need(abs(t), "zero_truth"))

    def smape(self):
        return self._mean(lambda t, p: 2 * abs(p - t) / (abs(t) + abs(p)) if t or p else 0)

    def wape(self):
        return self.mae() / need(self._mean(lambda t, p: abs(t)), "zero_truth")

    def pinball(self, quantile):
        return self._mean(lambda t, p: max(quantile * (t - p), (quantile - 1) * (t - p)))


def _binary(rows):
    return Binary(rows["y_true"], rows["y_score"], rows["y_score"] >= THRESHOLD, rows["w"])


DEFINITIONS = {
    "binary": _binary,
    "multiclass": Multiclass,
    "regression": Regression,
    "value": Value,
    "ranking": Ranking,
}


def expected(definitions, row):
    """What a row of `metrics` should hold; `threshold` only where the metric finds one."""
    owner = definitions if row["target"] is None else definitions.each[row["target"]]
    parameter = [] if row["parameter"] is None else [exact(row["parameter"])]
    try:
        value = getattr(owner, row["metric"])(*parameter)
    except Undefined as reason:
        return {"value": None, "status": str(reason)}
    if isinstance(value, tuple):
        return {"value": float(value[0]), "status": "ok", "threshold": value[1]}
    return {"value": float(value), "status": "ok"}
