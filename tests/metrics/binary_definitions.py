"""The binary metrics, slowly and in exact fractions. Each returns a value, or raises Undefined."""

import math
import sys
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple


class Undefined(Exception):
    pass


class Cut(NamedTuple):
    threshold: float | None
    tp: Fraction
    fp: Fraction


def exact(number):
    """The decimal that was meant: 0.1 is a tenth."""
    return Fraction(repr(float(number)))


def need(amount, reason):
    if not amount:
        raise Undefined(reason)
    return amount


def best(cuts, value):
    """Cuts run from the highest threshold down, and `max` keeps the first of equals."""
    cut = max(need(cuts, "unreachable"), key=value)
    return value(cut), cut.threshold


class Binary:
    def __init__(self, truths, scores, flags, weights):
        self.rows = list(zip(map(bool, truths), scores, map(exact, weights), strict=True))
        self.cells = dict.fromkeys([(t, f) for t in (True, False) for f in (True, False)], 0)
        for (truth, _, weight), flag in zip(self.rows, flags, strict=True):
            self.cells[truth, bool(flag)] += weight
        self.p, self.n = self.tp() + self.fn(), self.fp() + self.tn()
        self.all = self.p + self.n

    def positives(self):
        return need(self.p, "no_positives")

    def negatives(self):
        return need(self.n, "no_negatives")

    def both(self):
        return self.positives(), self.negatives()

    def tp(self):
        return self.cells[True, True]

    def fp(self):
        return self.cells[False, True]

    def fn(self):
        return self.cells[True, False]

    def tn(self):
        return self.cells[False, False]

    def accuracy(self):
        return (self.tp() + self.tn()) / self.all

    def precision(self):
        return self.tp() / need(self.tp() + self.fp(), "nothing_flagged")

    def recall(self):
        return self.tp() / self.positives()

    def fpr(self):
        return self.fp() / self.negatives()

    def fnr(self):
        return 1 - self.recall()

    def specificity(self):
        return 1 - self.fpr()

    def npv(self):
        return self.tn() / need(self.tn() + self.fn(), "all_flagged")

    def f1(self):
        return self.fbeta(1)

    def fbeta(self, beta):
        flagged = self.tp() + self.fp()
        return (1 + beta**2) * self.tp() / need(beta**2 * self.p + flagged, "no_positives")

    def balanced_accuracy(self):
        return (self.recall() + self.specificity()) / 2

    def mcc(self):
        margins = math.prod(self.both()) * need(self.tp() + self.fp(), "nothing_flagged")
        margins *= need(self.tn() + self.fn(), "all_flagged")
        return (self.tp() * self.tn() - self.fp() * self.fn()) / math.sqrt(margins)

    def kappa(self):
        flagged = (self.tp() + self.fp()) / self.all
        chance = self.prevalence() * flagged + (1 - self.prevalence()) * (1 - flagged)
        if chance == 1:
            self.both()
        return (self.accuracy() - chance) / (1 - chance)

    def volume(self):
        return self.all

    def flag_rate(self):
        return (self.tp() + self.fp()) / self.all

    def mean_score(self):
        return math.fsum(score * weight for _, score, weight in self.rows) / self.all

    def prevalence(self):
        return self.p / self.all

    @cached_property
    def cuts(self):
        """Flagging nothing, and then every observed score, from the highest."""
        at = {}
        for truth, score, weight in self.rows:
            at.setdefault(score, [0, 0])[truth] += weight
        cuts = [Cut(None, Fraction(0), Fraction(0))]
        for score in sorted(at, reverse=True):
            cuts.append(Cut(score, cuts[-1].tp + at[score][1], cuts[-1].fp + at[score][0]))
        return cuts

    @property
    def steps(self):
        return zip(self.cuts, self.cuts[1:], strict=False)

    def _area_up_to(self, limit):
        (p, n), area = self.both(), 0
        for a, b in self.steps:
            if a.fp < (end := min(b.fp, limit * n)):
                height = a.tp + (b.tp - a.tp) * (end - a.fp) / (b.fp - a.fp)
                area += (end - a.fp) * (a.tp + height) / 2
        return area / (p * n)

    def roc_auc(self):
        return self._area_up_to(1)

    def gini(self):
        return 2 * self.roc_auc() - 1

    def partial_auc(self, limit):
        return (1 + (self._area_up_to(limit) - limit**2 / 2) / (limit - limit**2 / 2)) / 2

    def average_precision(self):
        p = self.positives()
        return sum(float((b.tp - a.tp) / p * b.tp / (b.tp + b.fp)) for a, b in self.steps)

    def ks(self):
        p, n = self.both()
        return max(abs(cut.tp / p - cut.fp / n) for cut in self.cuts)

    def precision_at_top(self, share):
        top = share * self.all
        a, b = next((a, b) for a, b in self.steps if b.tp + b.fp >= top)
        part = (top - a.tp - a.fp) / (b.tp + b.fp - a.tp - a.fp)
        return (a.tp + part * (b.tp - a.tp)) / top

    def break_even(self):
        return self.precision_at_top(self.positives() / self.all)

    def lift(self, share):
        return self.precision_at_top(share) * self.all / self.positives()

    def precision_at_recall(self, recall):
        cuts = [cut for cut in self.cuts if cut.tp / self.positives() >= recall]
        return best(cuts, lambda cut: cut.tp / (cut.tp + cut.fp))

    def recall_at_precision(self, precision):
        p = self.positives()
        cuts = [cut for cut in self.cuts[1:] if cut.tp / (cut.tp + cut.fp) >= precision]
        return best(cuts, lambda cut: cut.tp / p)

    def recall_at_fpr(self, fpr):
        p, n = self.both()
        return best([cut for cut in self.cuts if cut.fp / n <= fpr], lambda cut: cut.tp / p)

    def max_f1(self):
        return best(self.cuts, lambda cut: 2 * cut.tp / (cut.tp + cut.fp + self.positives()))

    def max_accuracy(self):
        return best(self.cuts, lambda cut: (cut.tp + self.n - cut.fp) / self.all)

    def youden(self):
        p, n = self.both()
        return best(self.cuts, lambda cut: cut.tp / p - cut.fp / n)

    def min_cost(self, miss):
        gain, at = best(self.cuts, lambda cut: -(miss * (self.p - cut.tp) + cut.fp) / self.all)
        return -gain, at

    def cost(self, miss):
        return (miss * self.fn() + self.fp()) / self.all

    def observed_expected(self):
        return self.p / need(sum(w * exact(s) for _, s, w in self.rows), "undefined")

    def log_loss(self):
        least = sys.float_info.epsilon
        given = ((s if t else 1 - s, w) for t, s, w in self.rows)
        return -sum(w * math.log(min(max(p, least), 1 - least)) for p, w in given) / self.all

    def brier(self):
        return sum(w * (t - s) ** 2 for t, s, w in self.rows) / self.all

    def ece(self, bins):
        gaps = [0] * int(bins)
        for truth, score, weight in self.rows:
            gaps[int(min(exact(score) * bins, bins - 1))] += weight * (truth - score)
        return sum(map(abs, gaps)) / self.all
