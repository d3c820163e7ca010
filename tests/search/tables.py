"""Seeded tables whose columns say nothing about the model, but for what a test plants."""

import numpy as np
import polars as pl

WEAK_PAIR = (pl.col("region") == "r1") & (pl.col("device") == "d2")
"""3% of the rows."""


def columns(random, n):
    """Six columns: even and skewed text, a flag, a number, and a small integer with nulls."""

    def text(prefix, shares):
        return pl.Series(np.char.add(prefix, random.choice(len(shares), n, p=shares).astype(str)))

    falling = 1 / np.arange(1, 13) ** 1.5
    return pl.DataFrame(
        {
            "region": text("r", [0.4, 0.15, 0.15, 0.15, 0.15]),
            "device": text("d", [0.5, 0.3, 0.2]),
            "shop": text("s", falling / falling.sum()),
            "member": random.random(n) < 0.1,
            "amount": random.lognormal(3, 1, n),
            "children": pl.Series(random.integers(5, size=n)).replace(4, None),
        }
    )


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def table(seed, n, task="binary", weak=None, *, rate=-3.0, customers=0, rivals=False):
    """`y_score` or `y_pred` is poor where `weak` holds; `rival` is as good as it is elsewhere.

    With `customers`, each has a region and a shop, and an error that all their rows share.
    """
    random = np.random.default_rng(seed)
    rows = columns(random, n).with_columns(w=random.lognormal(0, 1, n))
    shared = np.zeros(n)
    if customers:
        activity = random.lognormal(0, 0.7, customers)
        customer = random.choice(customers, n, p=activity / activity.sum())
        theirs = columns(random, customers).select("region", "shop")[customer]
        rows = rows.with_columns(*theirs, customer=customer)
        shared = random.normal(size=customers)[customer]
    is_weak = np.zeros(n, bool) if weak is None else rows.select(weak).to_series().to_numpy()
    if task == "regression":
        truth = random.normal(50, 10, n)
        errors = random.standard_t(4, (2, n)) * np.exp(shared / 2) + shared
        outputs = {"y_pred": truth + errors[0] * (1 + is_weak), "rival": truth + errors[1]}
    elif task == "multiclass":
        truth = random.choice(4, n, p=[0.6, 0.25, 0.1, 0.05])
        odds = random.normal(size=(n, 4))
        odds[np.arange(n), truth] += np.where(is_weak, 0.3, 2) + shared
        shares = np.exp(odds) / np.exp(odds).sum(axis=1, keepdims=True)
        outputs = {f"y_score_c{place}": shares[:, place] for place in range(4)}
        truth = np.char.add("c", truth.astype(str))
    else:
        signal = 1.5 * random.normal(size=n)
        truth = (random.random(n) < sigmoid(rate + signal + shared)).astype(int)
        seen = np.where(is_weak, 1.5 * random.normal(size=n), signal)
        noise = 0.5 * random.normal(size=(2, n))
        outputs = {
            "y_score": sigmoid(rate + seen + noise[0]),
            "rival": sigmoid(rate + signal + noise[1]),
        }
    rows = rows.with_columns(y_true=truth, **outputs)
    return rows if rivals else rows.drop("rival", strict=False)


SEARCHED = ["region", "device", "shop", "member", "amount", "children"]
