"""Warnings about scores and thresholds that probably do not mean what they are taken to."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import reduce

from evalframe._dataset.hints import sql_name, sql_text
from evalframe._dataset.profile import LEAST_CONFIDENCE, Profile, ScoreRange
from evalframe._dataset.roles import Roles
from evalframe._errors import listing
from evalframe._interface import option
from evalframe._metrics.selection import Metric
from evalframe._notices import warn
from evalframe._options import ColumnOptions
from evalframe._tasks.labels import ClassLabels

# Fewer scores than this can fall into any pattern by chance.
_FEWEST_SCORES = 20


def warn_of_scores(
    roles: Roles, options: ColumnOptions, labels: ClassLabels, profile: Profile
) -> None:
    by_model: dict[str, dict[int | None, ScoreRange]] = defaultdict(dict)
    for (model, label), found in sorted(profile.score_ranges.items()):
        ranges, code = by_model[model], None if label is None else labels.codes[label]
        ranges[code] = ranges.get(code, ScoreRange()) | found
    for model, ranges in by_model.items():
        whole = reduce(ScoreRange.__or__, ranges.values())
        if whole.count < _FEWEST_SCORES:
            continue
        place = 0 if roles.model else roles.scores.index(model)
        is_high = LEAST_CONFIDENCE <= whole.low < whole.high <= 1
        if _is_reversed(ranges):
            _warn_of_reversal(model, roles.scores[place], labels, whole)
        elif is_high and roles.predictions and not _has_cutoff(ranges):
            _warn_of_confidence(model, roles, place, labels, profile)
        elif is_high and not roles.predictions and not options.threshold:
            warn(
                f"No score of {model!r} is under 0.5, so every row is flagged. If the score is the "
                "confidence in the predicted label, as PyCaret writes it, add that label's column "
                f"with {option('prediction')} to be told how to convert it. Otherwise set "
                f"{option('threshold')}."
            )


def _is_reversed(ranges: Mapping[int | None, ScoreRange]) -> bool:
    # One or two rows can be at the end of the range by chance.
    has_both = all(ranges.get(code, ScoreRange()).count > 2 for code in (0, 1))
    return has_both and ranges[1].high < ranges[0].low


def _has_cutoff(ranges: Mapping[int | None, ScoreRange]) -> bool:
    """Whether some threshold on the scores would give the predictions."""
    return 0 not in ranges or (1 in ranges and ranges[0].high <= ranges[1].low)


def _warn_of_reversal(model: str, score: str, labels: ClassLabels, whole: ScoreRange) -> None:
    negative, positive = labels.names
    turned = ("1 - " if whole.low >= 0 and whole.high <= 1 else "-") + sql_name(score)
    warn(
        f"The scores of {model!r} are lower where it predicts {positive!r} than where it predicts "
        f"{negative!r}, but a higher score is taken to mean {positive!r}. Change "
        f"{option('positive')}, or turn them round: {option('derive', 'p=' + turned)} and "
        f"{option('score', 'p')}."
    )


def _warn_of_confidence(
    model: str, roles: Roles, place: int, labels: ClassLabels, profile: Profile
) -> None:
    score, prediction = sql_name(roles.scores[place]), sql_name(roles.predictions[place])
    # The negative label is sure to be predicted, so its spelling in that column is known.
    negative = min(
        label
        for name, label in profile.score_ranges
        if name == model and label is not None and not labels.codes[label]
    )
    value = sql_text(negative) if "text" in profile.prediction.kinds else negative
    derived = f"p=CASE WHEN {prediction} = {value} THEN 1 - {score} ELSE {score} END"
    warn(
        f"No score of {model!r} is under 0.5, even where it predicts {negative!r}. If the score is "
        "the confidence in the predicted label, as PyCaret writes it, AUC and the other metrics of "
        f"scores are wrong. Convert it: {option('derive', derived)} and {option('score', 'p')}."
    )


def warn_of_operating_points(options: ColumnOptions, metrics: Sequence[Metric]) -> None:
    searching = [metric.label for metric in metrics if metric.formula.threshold is not None]
    # If another metric uses the given threshold, the user probably wants to compare the two.
    is_misread = options.tune_where or not any(metric.needs_threshold for metric in metrics)
    if searching and options.metrics and options.threshold and is_misread:
        warn(
            f"{option('threshold')} does not apply to {listing(searching)}: an operating point "
            "searches the evaluated rows for its own best threshold, which flatters the model. To "
            f"judge the one from {option('threshold')}, use "
            f"{option('metrics', 'precision,recall,fp,fn')}."
        )
