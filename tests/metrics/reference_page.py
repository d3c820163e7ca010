"""Writes docs/metrics.md from the catalogue: `python tests/metrics/reference_page.py`."""

from pathlib import Path

import evalframe

PAGE = Path(__file__).parents[2] / "docs" / "metrics.md"

INTRODUCTION = """\
<!-- Written by tests/metrics/reference_page.py. Edit that script or the metric's docstring. -->

# Metrics

Ask for metrics with `-m`, such as `-m roc_auc,recall_at_precision@0.99`. Those with a \\* are the
default. `evalframe metrics` lists them all, and [you can add your own](custom-metrics.md).

- TP, FP, FN and TN are weights, and every mean and share is weighted. Without `--weight`, each row
  weighs 1.
- Each metric has one name. Another name for it, such as `sensitivity`, `pr_auc` or scikit-learn's
  `neg_mean_squared_error`, is an error that gives the name to use.
- An undefined value is null, with [its reason](tables.md#statuses) in `status`. Besides the reasons
  below, any metric can have `too_few_rows`, `no_labels` or `undefined`.
- The tests hold every metric to a slow, plain definition, and to scikit-learn where it has the
  metric, within 1e-9. Where scikit-learn puts a number for an undefined value, this has a null.
"""

NOTES = {
    "binary": """\
A row is flagged when its score is at least the [threshold](evaluate.md#thresholds). Metrics of the
ranking use every distinct score, with no binning, and are exact under ties.

The operating points, `precision_at_recall` to `min_cost`, search each segment for its best cut-off
and put it in the `threshold` column: an observed score, the highest of equally good ones, or null
where flagging nothing is best. A best value is optimistic on the rows that chose it. To judge a
cut-off on other rows, [tune it](evaluate.md#thresholds).
""",
    "multiclass": """\
A metric of each class against the rest has a row for every class, named in `target`. Its averages
have a null `target`, and cover only the classes that occur in the segment's truth or predictions.
In an average of precision, recall or an F score, a class whose own value is null counts as 0, so
that never predicting a class cannot raise it. Any other average skips such a class.

Class scores are used as they are, and are not rescaled to add up to 1. Where they add up to more,
`brier` can exceed 2.
""",
    "regression": """\
With several outputs, each has a row, with its truth column's name in `target`. Their plain mean has
a null `target`, and is undefined where any output is.

Equal weights of any size give the unweighted median: a cumulative weight within a relative 1e-12 of
half counts as half.

`wis`, `interval_coverage` and `interval_width` judge [quantile forecasts](quantiles.md), and are
the defaults for them. One row outside the domain of `rmsle` or a deviance makes its segment's value
null.
""",
    "value": """\
For [scored examples](values.md). `--better lower` reverses the direction of all three. With
`--query`, each is taken over the questions, and a question's value is the mean of its rows.
""",
    "ranking": """\
For [ranked lists](ranking.md). Each metric is a mean over queries. Where K is left out, the whole
list counts. The defaults are `ndcg@10`, `map`, `mrr`, `precision@10` and `recall@10`.

The definitions are trec_eval's. An item is relevant if its grade is above 0, and a negative grade
counts as 0. Tools differ enough to turn one run's `map@10` from 0.026 into 0.212:

| Tool | Gain in NDCG | `map@K` divides by | Tied scores | A query with nothing relevant |
|---|---|---|---|---|
| evalframe | The grade; `ndcg_exp` has 2^grade - 1 | All relevant items | Averaged | Left out |
| trec_eval | The grade | All relevant items | Ordered by id | Scores 0 |
| scikit-learn | The grade | Has no `map@K` | Averaged, in NDCG | Scores 0 in NDCG |
| Spark | 2^grade - 1 | Those, or K if that is less | Takes ordered lists | Scores 0 |
| LightGBM | 2^grade - 1 | Those, or K if that is less | Left to the sort | Scores 1 |

scikit-learn and LightGBM see only scored items, so a relevant item that was not retrieved costs
nothing there. Here it counts in the best ranking, in `map` and in `recall`.
""",
    "multilabel": """\
For [rows with several labels](multilabel.md). A metric of each label has a row for every label,
with its truth column's name in `target`. The `_macro` and `_weighted` averages follow the
multiclass rules, so they leave out a label that is neither true nor flagged in the segment, where
scikit-learn counts it as 0. The `_micro` averages and `hamming_loss` count every label.
""",
}
HEADER = "| Metric | Definition | When to use it | Better | Null when |\n|---|---|---|---|---|\n"


def _line(row):
    definition = row["definition"] + (f" {row['parameter']}." if row["parameter"] else "")
    reasons = (
        " ".join(f"`{one}`" for one in row["undefined"].split(", ")) if row["undefined"] else ""
    )
    name = f"`{row['metric']}`" + "\\*" * row["default"]
    cells = (name, definition, row["use"] or "", row["better"] or "", reasons)
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |\n"


def render():
    sections = [INTRODUCTION]
    for task, notes in NOTES.items():
        lines = map(_line, evalframe.metrics(task=task).to_dicts())
        sections.append(f"## {task.title()}\n\n{notes}\n{HEADER}{''.join(lines)}")
    return "\n".join(sections)


if __name__ == "__main__":
    PAGE.write_text(render(), "utf-8")
