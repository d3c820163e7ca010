"""Metrics of rows that are already scored. Their curve runs down the values."""

import polars as pl

from evalframe._metrics import formula
from evalframe._metrics.catalogue import Parameter, metric
from evalframe._metrics.formula import Formula
from evalframe._metrics.order_statistics import weighted_quantile
from evalframe._metrics.totals import N_SAMPLES, VALUE, total


@metric(task="value", better="higher", default=True)
def mean() -> Formula:
    """The mean value; of passes and fails, the share that pass.

    For a test suite's pass rate, or a judge's average score.
    """
    return formula.mean(VALUE)


@metric(task="value", better="higher", parameter=Parameter("Q", example=0.9, low=0, high=1))
def quantile(share: float) -> Formula:
    """The value with a share Q of the weight below it; halfway between two that split it so.

    For a tail, such as the latency that 99% of requests keep to.
    """
    return weighted_quantile(share)


@metric(
    task="value",
    better="higher",
    bounds=(0, 1),
    parameter=Parameter("K", example=2, low=1, ends="[)", whole=True),
)
def pass_at(tries: float) -> Formula:
    """1 - C(n - c, K) / C(n, K), for a question with n samples of which c pass.

    For the chance that at least one of K tries passes. Name the question with `--query`.
    """
    fails = (N_SAMPLES * (1 - VALUE)).round()
    # The ratio of binomials is the product of 1 - K / i for i from n - c + 1 to n.
    factors = 1 - tries / pl.int_ranges(fails.cast(pl.Int64) + 1, N_SAMPLES.cast(pl.Int64) + 1)
    all_fail = pl.when(fails >= tries).then(factors.list.agg(pl.element().product())).otherwise(0.0)
    return formula.mean(1 - all_fail).unless(total(tries > N_SAMPLES) > 0, "too_few_rows")
