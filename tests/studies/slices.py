"""How often a search finds something in pure noise, and a planted pair. Run on request:

python tests/studies/slices.py [RUNS [WORD...]]     # only the settings that hold every word

The word `planted` turns from noise to tables with a weak pair.
"""

import sys
import warnings
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

import evalframe
from search.tables import SEARCHED, WEAK_PAIR, table

ROWS, PLANTED_ROWS = 10_000, 100_000
RARE = -5.5
"""About 1% positives, where the default gives 10%."""
METRICS = {
    "binary": ["log_loss", "roc_auc", "recall", "f1", "average_precision", "ece@10", "mcc"],
    "rare": ["log_loss", "roc_auc", "accuracy"],
    "regression": ["mae", "mse", "bias", "r2", "median_ae"],
    "multiclass": ["log_loss", "recall", "f1_macro"],
}
VARIED = {"binary": METRICS["binary"][:3], "rare": ["log_loss"], "regression": ["mae", "bias"]}
DESIGNS = ["weights", "clusters", "baseline", "baseline+weights", "baseline+clusters"]


def found(seed, n, kind, metric, design, weak=None):
    task = "binary" if kind == "rare" else kind
    rows = table(
        *(seed, n, task, weak),
        rate=RARE if kind == "rare" else -3.0,
        customers=n // 25 * ("clusters" in design),
        rivals=True,
    )
    options = {"task": task, "metrics": metric, "column": SEARCHED, "seed": seed}
    if metric in ("recall", "f1", "mcc") and task == "binary":
        options["threshold"] = 0.2
    if "weights" in design:
        options["weight"] = "w"
    if "clusters" in design:
        options["cluster"] = "customer"
    if "baseline" in design:
        flag, own = ("prediction", "y_pred") if task == "regression" else ("score", "y_score")
        options |= {flag: [own, "rival"], "baseline": "rival"}
    return evalframe.slices(rows, **options).slices


def settings():
    yield from ((kind, metric, "plain") for kind, some in METRICS.items() for metric in some)
    for design in DESIGNS:
        yield from ((kind, metric, design) for kind, some in VARIED.items() for metric in some)


def main(runs="20", *words):
    warnings.simplefilter("ignore", evalframe.EvalframeWarning)
    runs, is_planted = int(runs), "planted" in words
    for setting in settings():
        if not set(words) - {"planted"} <= set(setting):
            continue
        if is_planted:
            tables = (found(seed, PLANTED_ROWS, *setting, WEAK_PAIR) for seed in range(runs))
            segments = [rows["segment"].to_list() for rows in tables]
            first = sum(own[:1] == ["r1 / d2"] for own in segments)
            others = sum(bool(set(own) - {"r1 / d2"}) for own in segments)
            print(*setting, f"first in {first} of {runs}, with others in {others}", flush=True)
        else:
            alarms = sum(not found(seed, ROWS, *setting).is_empty() for seed in range(runs))
            print(*setting, f"{alarms} of {runs}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
