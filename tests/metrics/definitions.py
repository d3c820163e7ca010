"""The multiclass and regression metrics, slowly, and the look-up of any metric's definition."""

import math
import sys
from contextlib import suppress
from functools import partial
from itertools import accumulate, permutations
from statistics import fmean

from metrics.binary_definitions import Binary, Undefined, exact, need
from metrics.cases import CLASSES, LABELS, LEVELS, THRESHOLD
from metrics.query_definitions import Ranking, Value

COUNTED = ("precision", "recall", "fpr", "f1", "fbeta")
AVERAGED = (*COUNTED, "roc_auc", "average_precision")
PER_CLASS = (*AVERAGED, "flag_rate", "mean_score", "tp", "fp", "fn", "tn")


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

    def _weighted_kappa(self, power):
        chance = sum(
            _true(self.each[a]) * _predicted(self.each[b]) * abs(int(a) - int(b)) ** power
            for a in CLASSES
            for b in CLASSES
        )
        seen = self._mean(lambda row: abs(int(row["y_true"]) - int(row["y_pred"])) ** power)
        return 1 - seen / need(chance / self.all**2, "constant_truth")

    def kappa_linear(self):
        return self._weighted_kappa(1)

    def kappa_quadratic(self):
        return self._weighted_kappa(2)

    def top_k_accuracy(self, k):
        def over_every_order_of_the_ties(row):
            orders = (
                sorted(one, key=lambda c: -row[f"y_score_{c}"]) for one in permutations(CLASSES)
            )
            return fmean(row["y_true"] in order[: int(k)] for order in orders)

        return self._mean(over_every_order_of_the_ties)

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


class Multilabel:
    def __init__(self, rows):
        self.each = {
            name: Binary(rows[name], rows[f"p_{name}"], rows[f"p_{name}"] >= THRESHOLD, rows["w"])
            for name in LABELS
        }
        self.sets = [
            (
                {name for name in LABELS if row[name]},
                {name for name in LABELS if row[f"p_{name}"] >= THRESHOLD},
                row["w"],
            )
            for row in rows.to_dicts()
        ]
        pooled = [(name in t, 0, name in f, w) for t, f, w in self.sets for name in LABELS]
        pooled = Binary(*zip(*pooled, strict=True))
        for name in AVERAGED:
            setattr(self, f"{name}_macro", partial(self._average, name, lambda one: 1))
            setattr(self, f"{name}_weighted", partial(self._average, name, lambda one: one.p))
        for name in COUNTED:
            setattr(self, f"{name}_micro", getattr(pooled, name))
        self.occurring = [one for one in self.each.values() if one.p + one.fp()]

    def _average(self, *arguments):
        try:
            return Multiclass._average(self, *arguments)
        except Undefined:
            need(any(true for true, *_ in self.sets), "no_positives")
            raise

    def _mean(self, term):
        return math.fsum(w * term(t, f) for t, f, w in self.sets) / self.volume()

    def volume(self):
        return math.fsum(w for *_, w in self.sets)

    def hamming_loss(self):
        return self._mean(lambda t, f: len(t ^ f) / len(LABELS))

    def exact_match(self):
        return self._mean(lambda t, f: t == f)

    def f1_samples(self):
        return self._mean(lambda t, f: 2 * len(t & f) / (len(t) + len(f)) if t | f else 1)

    def jaccard_samples(self):
        return self._mean(lambda t, f: len(t & f) / len(t | f) if t | f else 1)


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

    def _within(self, domain):
        need(all(domain(t, p) for t, p, _ in self.rows), "out_of_domain")

    def rmsle(self):
        self._within(lambda t, p: min(t, p) > -1)
        return math.sqrt(self._mean(lambda t, p: math.log((1 + p) / (1 + t)) ** 2))

    def poisson_deviance(self):
        self._within(lambda t, p: t >= 0 and p > 0)
        return self._mean(lambda t, p: 2 * ((t and t * math.log(t / p)) - t + p))

    def gamma_deviance(self):
        self._within(lambda t, p: t > 0 and p > 0)
        return self._mean(lambda t, p: 2 * (math.log(p / t) + t / p - 1))

    def tweedie_deviance(self, power):
        if power in (0, 1, 2):
            return (self.mse, self.poisson_deviance, self.gamma_deviance)[int(power)]()
        self._within(lambda t, p: p > 0 and (power < 0 or t > 0 or (t == 0 and power < 2)))
        a, b = float(1 - power), float(2 - power)
        return self._mean(lambda t, p: 2 * (max(t, 0) ** b / (a * b) - t * p**a / a + p**b / b))


class Quantiles:
    def __init__(self, rows):
        self.rows = rows.to_dicts()

    def _mean(self, term, level):
        """Of a term of the truth and the ends of the central interval."""
        ends = [f"q{float((1 + side * level) / 2)}" for side in (-1, 1)]
        terms = (row["w"] * term(row["y_true"], *map(row.get, ends)) for row in self.rows)
        return math.fsum(terms) / math.fsum(row["w"] for row in self.rows)

    def wis(self):
        """In Bracher's form, from the intervals' scores, and not from pinball losses."""
        parts = [self._mean(lambda t, median, _: abs(t - median) / 2, 0)]
        for alpha in (2 * exact(level) for level in LEVELS if level < 0.5):
            penalty = self._mean(lambda t, low, high: max(low - t, t - high, 0), 1 - alpha)
            parts.append(alpha / 2 * self.interval_width(1 - alpha) + penalty)
        return sum(parts) / (len(parts) - 0.5)

    def interval_coverage(self, level):
        return self._mean(lambda t, low, high: low <= t <= high, level)

    def interval_width(self, level):
        return self._mean(lambda t, low, high: high - low, level)


def _binary(rows):
    return Binary(rows["y_true"], rows["y_score"], rows["y_score"] >= THRESHOLD, rows["w"])


DEFINITIONS = {
    "binary": _binary,
    "multiclass": Multiclass,
    "regression": Regression,
    "value": Value,
    "ranking": Ranking,
    "multilabel": Multilabel,
    "quantiles": Quantiles,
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
