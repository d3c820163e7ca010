"""What a reader must know to take a search's findings, or their absence, the right way."""

from dataclasses import field, replace

from evalframe._interface import option
from evalframe._metrics.selection import parse_metric
from evalframe._notices import warn
from evalframe._records import record
from evalframe._search.candidates import Candidates
from evalframe._search.estimator import Estimator
from evalframe._tasks import TASKS

RARE = 0.03
"""Below this share, log loss can miss a two-column segment whose scores are random."""


@record
class Caution:
    claim: str
    advice: str


@record
class Cautions:
    """Each is given as a warning, and also stored so that the report can show it."""

    given: list[Caution] = field(default_factory=list)

    def add(self, claim: str, advice: str) -> None:
        if (caution := Caution(claim, advice)) not in self.given:
            self.given.append(caution)
            warn(f"{claim} {advice}")


def check_prevalence(
    estimator: Estimator, whole: Candidates, has_scores: bool, cautions: Cautions
) -> None:
    """Warns of a rare class, except against a baseline: both models then face the same rows."""
    metric = estimator.metric
    if estimator.is_paired or metric.name not in TASKS[metric.task].swayed_by_prevalence:
        return
    counting = replace(estimator.view_metrics, metrics=[parse_metric("prevalence", metric.task)])
    share = replace(estimator, view_metrics=counting).of_candidates(whole).value.item()
    rarer, share = ("positives", share) if share < 0.5 else ("negatives", 1 - share)
    if 0 < share < RARE:
        cautions.add(
            f"Only {100 * share:.2g}% of the rows are {rarer}, so a search by {metric.label} can "
            "miss even a segment where the model is guessing.",
            f"It mostly counts a segment's {rarer}. Search with "
            f"{option('metrics', 'roc_auc' if has_scores else 'balanced_accuracy')} too.",
        )
