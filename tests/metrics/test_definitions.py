"""Every metric against its plain definition: value, reason and threshold."""

import pytest

from metrics.cases import (
    CASES,
    WEIGHTS,
    by_segment,
    close,
    evaluate_all,
    every_metric,
    listed,
    table,
)
from metrics.definitions import DEFINITIONS, PER_CLASS, expected


@pytest.mark.parametrize(("seed", "weights"), list(enumerate(WEIGHTS)))
@pytest.mark.parametrize("task", CASES)
def test_every_metric_is_what_its_definition_says(task, seed, weights):
    rows = table(task, seed, weights, segments=120 if task == "binary" else 40)
    metrics = evaluate_all(task, rows, weight=None if weights == "equal" else "w")
    wrong = []
    for own, results in by_segment(rows, metrics):
        definitions = DEFINITIONS[task](own)
        for row in results:
            wanted = expected(definitions, row) | {"n": len(own), "weight": own["w"].sum()}
            got = {name: row[name] for name in wanted}
            if got != close(wanted):
                wrong.append((row["segment"], row["metric"], row["parameter"], got, wanted))
    assert not wrong
    defined = metrics.filter(status="ok").select("metric", "parameter").n_unique()
    assert defined == len(every_metric(task))


@pytest.mark.parametrize("task", CASES)
def test_every_metric_of_the_catalogue_has_a_definition_here(task):
    known = {*dir(DEFINITIONS[task](table(task))), *(PER_CLASS if task.startswith("multi") else ())}
    names = {label.partition("@")[0] for label in listed(task)["metric"]}
    assert names - known == set()


@pytest.mark.parametrize("task", CASES)
def test_the_cases_reach_just_the_reasons_that_the_catalogue_lists(task):
    metrics = evaluate_all(task, table(task, segments=200))
    for label, reasons in listed(task).select("metric", "undefined").rows():
        seen = set(metrics.filter(metric=label.partition("@")[0])["status"]) - {"ok"}
        if label == "observed_expected":  # Scores that are all 0 get the catch-all reason.
            seen.remove("undefined")
        of_the_model = {"no_threshold", "not_probabilities"}
        assert seen == set(reasons.split(", ") if reasons else ()) - of_the_model, label
