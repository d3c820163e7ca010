"""Seeded tables whose many small segments are each a case, and every metric of each task."""

import numpy as np
import polars as pl
import pytest

import evalframe

# Whole numbers, for the weighted kappas. They are unevenly spaced, and sort otherwise as text.
CLASSES = ("-1", "10", "2", "3")
LABELS = ("y_true", "red", "green")
LEVELS = (0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95)
OF_QUANTILES = ("wis", "interval_coverage", "interval_width")
THRESHOLD = 0.5
WEIGHTS = {
    "equal": lambda rng, n: np.ones(n),
    "whole": lambda rng, n: rng.integers(1, 5, n).astype(float),
    # Their sums round, so two equally good cut-offs can differ in the last bit.
    "tenths": lambda rng, n: rng.choice([0.1, 0.2, 0.3, 0.7], n),
    "skewed": lambda rng, n: rng.lognormal(0, 2, n),
}
PARAMETERS = {
    "fbeta": (0.5, 2),
    "partial_auc": (0.1, 0.5, 1),
    "precision_at_top": (0.1, 0.5, 1),
    "lift": (0.3, 1),
    "precision_at_recall": (0.3, 0.5, 0.999999, 1),
    "recall_at_precision": (0.3, 0.6, 1),
    "recall_at_fpr": (0, 0.25, 1),
    "min_cost": (0.2, 1, 3),
    "cost": (0.2, 3),
    "ece": (1, 10, 7),
    "pinball": (0, 0.3, 1),
    "top_k_accuracy": (1, 2, 5),
    "tweedie_deviance": (-1, 0, 1, 1.5, 2, 3),
    "interval_coverage": (0.5, 0.8),
    "interval_width": (0.5, 0.9),
    "quantile": (0.1, 0.5, 0.75),
    "pass_at": (1, 3),
    **dict.fromkeys(("ndcg", "ndcg_exp", "map", "mrr"), (1, 3, None)),
    **dict.fromkeys(("precision", "recall", "hit_rate"), (1, 3, 10)),
}


def close(wanted):
    """Equal to 1e-9, for numbers at any depth of dicts, lists and tuples."""
    if isinstance(wanted, dict):
        return {key: close(value) for key, value in wanted.items()}
    if isinstance(wanted, list | tuple):
        return type(wanted)(map(close, wanted))
    return pytest.approx(wanted, rel=1e-9, abs=1e-9) if isinstance(wanted, float) else wanted


def _segments(rng, count):
    sizes = [1, 1, 2, 2, 3, *rng.integers(3, 25, count - 6), 120]
    return np.repeat(np.arange(count), sizes)


def _binary(rng, segment):
    count = segment.max() + 1
    truth = rng.random(segment.size) < rng.choice([0, 0.15, 0.4, 0.5, 0.8, 1], count)[segment]
    skill = rng.choice([-0.3, 0, 0.2, 0.6], count)[segment]
    shift = rng.choice([0, 0, 0, -0.5, 0.5], count)[segment]
    score = (rng.uniform(-0.1, 1.1, segment.size) + shift + skill * (truth - 0.5)).clip(0, 1)
    steps = rng.choice([1, 4, 10, 10, 10**6], count)[segment]
    return {"y_true": truth.astype(int), "y_score": np.round(score * steps) / steps}


def _multiclass(rng, segment):
    present = rng.integers(1, len(CLASSES) + 1, segment.max() + 1)[segment]
    truth = (rng.integers(0, present) + segment) % len(CLASSES)
    votes = rng.integers(0, 4, (segment.size, len(CLASSES))) + np.eye(len(CLASSES))[truth]
    votes[segment % 7 == 6, 0] += 5  # These segments predict one class for every row.
    shares = votes / votes.sum(axis=1, keepdims=True)
    scores = {f"y_score_{name}": shares[:, place] for place, name in enumerate(CLASSES)}
    names = np.array(CLASSES)
    return {"y_true": names[truth], "y_pred": names[shares.argmax(axis=1)], **scores}


def _regression(rng, segment):
    count = segment.max() + 1
    steps = rng.choice([1, 1, 10, 10**6], count)[segment]
    spread, centre = (rng.choice(among, count)[segment] for among in ([0, 1, 5], [0, 0.1, 30]))
    truth = centre + np.round(rng.normal(size=segment.size) * spread * steps) / steps
    error = np.round(rng.normal(0.3, 2, segment.size) * steps) / steps
    return {"y_true": truth, "y_pred": truth + error}


def _quantiles(rng, segment):
    """Rounded, so that some truths lie on an interval's end."""
    point = _regression(rng, segment)
    steps = np.sort(rng.normal(0, 3, (len(LEVELS), segment.size)).round(), axis=0)
    forecasts = point["y_pred"] + steps
    return {
        "y_true": point["y_true"],
        **{f"q{q}": own for q, own in zip(LEVELS, forecasts, strict=True)},
    }


def _multilabel(rng, segment):
    each = {label: _binary(rng, segment) for label in LABELS}
    # In some segments no label is flagged, and in half of those none is true.
    factor = np.where(segment % 7 == 6, 0.25, 1)
    scores = {f"p_{label}": own["y_score"] * factor for label, own in each.items()}
    return {label: own["y_true"] * (segment % 14 != 6) for label, own in each.items()} | scores


def _value(rng, segment):
    """A row is a question, with a list of samples."""
    fewest = rng.choice([1, 3, 4], segment.max() + 1)[segment]
    rates = rng.choice([0, 0.3, 0.8, 1], segment.size)
    sizes = fewest + rng.integers(0, 4, segment.size)
    passes = [(rng.random(size) < rate) * 1.0 for size, rate in zip(sizes, rates, strict=True)]
    return {"y_pred": [own.tolist() for own in passes]}


def _ranking(rng, segment):
    """A row is a query, with lists of items. It has a relevant one, and one that is retrieved."""
    grades, scores = [], []
    for is_easy in segment % 9 == 1:
        size = rng.integers(1, 6)
        grades.append(
            [int(rng.integers(1, 4)), *rng.choice([-1, 0, 0, 0, 1, 3], size - 1).tolist()]
        )
        own = rng.integers(-1, rng.choice([0, 2, 100]), size).tolist()
        kept = (rng.random(size) < 0.85) | (np.arange(size) == rng.integers(size))
        scores.append(
            [float(one) if is_kept else None for one, is_kept in zip(own, kept, strict=True)]
        )
        if is_easy:
            grades[-1] = [max(grade, 1) for grade in grades[-1]]
    return {"y_true": grades, "y_score": scores}


TASKS = {
    "binary": _binary,
    "multiclass": _multiclass,
    "regression": _regression,
    "value": _value,
    "ranking": _ranking,
}
# These have no usual column names, so they need the options that `evaluate_all` adds.
CASES = TASKS | {"multilabel": _multilabel, "quantiles": _quantiles}
COLUMNS = {
    "value": {"value": "y_pred"},
    "multilabel": {"truth": LABELS, "score": [f"p_{label}" for label in LABELS]},
    "quantiles": {"quantile": {level: f"q{level}" for level in LEVELS}},
}


def task_of(case):
    return "regression" if case == "quantiles" else case


def table(task, seed=0, weights="equal", segments=40):
    rng = np.random.default_rng(seed)
    segment = _segments(rng, segments)
    columns = CASES[task](rng, segment) | {"w": WEIGHTS[weights](rng, segment.size)}
    rows = pl.DataFrame(columns | {"g": [f"s{number}" for number in segment]})
    return rows[rng.permutation(len(rows))]


def listed(task):
    """The task's catalogue but for `psi`, which only a pair of groups has a value of."""
    name = pl.col("metric").str.replace("@.*", "")
    is_of_case = name.is_in(OF_QUANTILES) == (task == "quantiles")
    return evalframe.metrics(task=task_of(task)).filter(name != "psi", is_of_case)


def every_metric(task):
    """As `-m` takes them, so a new metric joins every test without being named."""
    names = []
    for label in listed(task)["metric"]:
        name, has_parameter, _ = label.partition("@")
        family = name.removesuffix("_macro").removesuffix("_micro").removesuffix("_weighted")
        values = PARAMETERS[family] if has_parameter else [None]
        names += [name if value is None else f"{name}@{value}" for value in values]
    return names


def evaluate_all(task, rows, **options):
    defaults = {"by": "g", "weight": "w", "curves": 0, "no_intervals": True}
    options = defaults | {"metrics": every_metric(task)} | options
    if lists := [column.name for column in rows if column.dtype == pl.List]:
        rows, options = rows.with_row_index("query").explode(lists), options | {"query": "query"}
    return evalframe.evaluate(rows, task=task_of(task), **COLUMNS.get(task, {}) | options).metrics


def by_segment(rows, metrics):
    """Each segment's input rows with its results, the overall ones first."""
    parts = {"(all)": rows} | {key: own for (key,), own in rows.group_by("g", maintain_order=True)}
    assert set(metrics["segment"]) == set(parts)
    return [(own, metrics.filter(segment=name).to_dicts()) for name, own in parts.items()]
