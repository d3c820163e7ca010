"""What the tables say, in plain words."""

from evalframe._report.conclusions.baseline import against_baseline, leaders_losses
from evalframe._report.conclusions.bias import biased, broken_promises, miscalibrated
from evalframe._report.conclusions.changes import clear_explanations, unclear_explanation
from evalframe._report.conclusions.classes import hardest_class
from evalframe._report.conclusions.conclusion import Conclusion
from evalframe._report.conclusions.coverage import (
    left_out_rows,
    undefined_metrics,
    unlabelled_periods,
)
from evalframe._report.conclusions.gaps import clear_changes, clear_gaps, steady_or_past_changes
from evalframe._report.conclusions.gates import gate_results
from evalframe._report.conclusions.stability import drift, fold_spread, sharpest_fall
from evalframe._report.conclusions.standing import leader
from evalframe._report.conclusions.weak import findings, suspect_segments
from evalframe._report.content import Content
from evalframe._wording.markup import Html, html, join

_IN_ORDER = (
    gate_results,
    clear_explanations,
    clear_gaps,
    clear_changes,
    leader,
    against_baseline,
    leaders_losses,
    miscalibrated,
    broken_promises,
    biased,
    drift,
    sharpest_fall,
    steady_or_past_changes,
    unclear_explanation,
    hardest_class,
    findings,
    suspect_segments,
    fold_spread,
    undefined_metrics,
    unlabelled_periods,
    left_out_rows,
)


def conclusions(content: Content) -> list[Conclusion]:
    return [conclusion for draw in _IN_ORDER for conclusion in draw(content)]


def conclusions_list(content: Content, *, with_advice: bool = False) -> Html:
    items = (
        html(
            '<li class="{}"><strong>{}</strong> {}</li>',
            *(each.tone, each.claim),
            join(filter(None, (each.evidence, with_advice and each.advice)), " "),
        )
        for each in conclusions(content)
    )
    return html('<ul class="conclusions">{}</ul>', join(items))
