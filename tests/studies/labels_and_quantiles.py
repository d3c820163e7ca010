"""How often 95% intervals hold for label sets, quantile forecasts, grades and amounts."""

import numpy as np
import polars as pl
from scipy.special import expit, ndtri
from simulated import Design, print_table

import evalframe

SEED, SEGMENTS, TRUTH_ROWS = 2025, 1500, 2_000_000
DESIGNS = (Design(200), Design(200, "weighted"), Design(400, "clustered"))


def labels(random, size, design):
    """Three labels, on 30%, 20% and 10% of the rows, whose truths and errors are correlated."""
    causes, noises = (design.noises(random, size, 3, 0.4) for _ in range(2))
    columns = {}
    for name, share, cause, noise in zip("abc", (0.3, 0.2, 0.1), causes, noises, strict=True):
        truth = cause < ndtri(share)
        columns |= {name: truth, f"p_{name}": expit(2 * (2 * truth + noise - 1.4))}
    return columns, {"task": "multilabel", "truth": list("abc"), "score": ["p_a", "p_b", "p_c"]}


def quantiles(random, size, design):
    """A normal truth whose spread varies, and intervals that are a fifth too narrow."""
    spread = random.lognormal(sigma=0.4, size=size)
    columns = {str(level): 0.8 * spread * ndtri(level) for level in (0.1, 0.25, 0.5, 0.75, 0.9)}
    return columns | {"y_true": spread * design.normal(random, size)}, {"quantile": list(columns)}


def grades(random, size, design):
    """Five grades, cut from two noisy readings of one merit."""
    true, seen = design.noises(random, size, 2, 0.8)
    centres = np.array([-1.5, -0.7, 0, 0.7, 1.5])
    scores = {f"y_score_{grade}": -abs(seen - centre) for grade, centre in enumerate(centres)}
    return {"y_true": np.digitize(true, [-1.1, -0.35, 0.35, 1.1]), **scores}, {}


def amounts(random, size, design):
    """A log-normal truth around the prediction."""
    prediction = random.lognormal(1, 0.5, size)
    truth = prediction * np.exp(0.5 * design.normal(random, size))
    return {"y_true": truth, "y_pred": prediction}, {}


METRICS = {
    labels: "hamming_loss,exact_match,f1_samples,f1_micro,f1_macro,roc_auc_macro",
    quantiles: "wis,interval_coverage@0.8,interval_width@0.8",
    grades: "kappa_linear,kappa_quadratic,top_k_accuracy@2",
    amounts: "rmsle,poisson_deviance,gamma_deviance,tweedie_deviance@1.5",
}


def evaluated(draw, design, segments, random, **options):
    size = segments * design.rows
    columns, roles = draw(random, size, design)
    rows = pl.DataFrame(columns).with_columns(
        part=np.arange(size) // design.rows,
        cluster=design.clusters(size),
        weight=random.lognormal(sigma=0.75, size=size),
    )
    options |= roles | design.options | {"metrics": METRICS[draw], "curves": 0}
    return evalframe.evaluate(rows, by="part", **options).metrics.filter(segment_by="part")


def lines(draw):
    random = np.random.default_rng(SEED)
    truths = evaluated(draw, Design(TRUTH_ROWS), 1, random, no_intervals=True)
    found = [evaluated(draw, design, SEGMENTS, random) for design in DESIGNS]
    for label in METRICS[draw].split(","):
        name = label.partition("@")[0]
        truth = truths.filter(metric=name)["value"].item()
        holds = pl.lit(truth).is_between("ci_low", "ci_high").fill_null(False).mean()
        shares = (rows.filter(metric=name).select(holds).item() for rows in found)
        yield [f"`{label}`", *(f"{100 * share:.1f}" for share in shares)]


if __name__ == "__main__":
    print_table(["Rows", *DESIGNS], (line for draw in METRICS for line in lines(draw)))
