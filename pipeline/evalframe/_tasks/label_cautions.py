"""Warnings about truths and predictions that are probably not the classes that they seem."""

import re
import unicodedata
from collections.abc import Set

from evalframe._dataset.hints import sql_name, sql_text
from evalframe._dataset.profile import Profile
from evalframe._dataset.roles import Roles
from evalframe._errors import listing
from evalframe._interface import option
from evalframe._notices import warn
from evalframe._options import ColumnOptions
from evalframe._tasks.labels import ClassLabels

# Under its header, Orange writes a row of column types and then a row of column roles.
_ORANGE_TYPES = {"discrete", "continuous", "d", "c"}
_ORANGE_ROLES = {"class", "meta"}
_DECIMAL = re.compile(r"-?\d+[.,]\d+")
_NUMBER = re.compile(r"-?\d+([.,]\d+)?([eE][-+]?\d+)?")
# Signs stay, since they tell A+ from A-, C# from C and <50 from >50. So does a decimal point.
_PUNCTUATION = re.compile(r"_|(?<=\w)-(?=\w)|(?<!\d)\.|\.(?!\d)|[^\w.+#<>=-]")


def warn_of_labels(
    roles: Roles,
    options: ColumnOptions,
    profile: Profile,
    labels: ClassLabels,
    *,
    may_be_codes: bool = False,
) -> None:
    if not roles.truths:
        return
    true, predicted = (
        {labels.names[labels.codes[label]] for label in column.labels or ()}
        for column in (profile.truth, profile.prediction)
    )
    # One fault can show in several of these ways, so only the most telling is reported.
    message = (
        _header_rows(roles.truths[0], true)
        or (options.task is None and _numbers_as_classes(true | predicted))
        or _spellings(roles, true, predicted)
        or (may_be_codes and _other_codes(roles, true, predicted))
    )
    if message:
        warn(message)


def _header_rows(truth: str, true: Set[str]) -> str | None:
    if not (found := _orange_cells(true)):
        return None
    condition = f"{sql_name(truth)} NOT IN ({', '.join(map(sql_text, sorted(found)))})"
    return (
        f"The classes of {truth!r} include {listing(sorted(found))}, so probably there are rows of "
        "column types under the header, as Orange writes them. Delete those rows, or leave them "
        f"out: {option('where', condition)}."
    )


def _orange_cells(labels: Set[str]) -> set[str]:
    marks = _ORANGE_ROLES.intersection(labels)
    others = labels - marks
    # In place of a type, Orange may list the column's values, with their own spaces escaped.
    lists = {
        label
        for label in others
        if label.count(" ") >= max(len(others) - 2, 1)
        and {part.replace("\\ ", " ") for part in re.split(r"(?<!\\) ", label)} >= others - {label}
    }
    types = _ORANGE_TYPES & others
    if len(types) > 1:
        types -= {"d", "c"}
    if not marks:
        # Without the row of roles, only this word is unlikely to be a real class.
        return types if types == {"discrete"} else set()
    return marks | lists | types if lists or types else set()


def _numbers_as_classes(labels: Set[str]) -> str | None:
    words = sorted(label for label in labels if not _NUMBER.fullmatch(label))
    if not words or 2 * sum(bool(_DECIMAL.fullmatch(label)) for label in labels) <= len(labels):
        return None
    return (
        f"Most labels are decimal numbers, but because of {listing(words, most=3)} each number is "
        f"taken as a class. Mend those cells and set {option('task', 'regression')}, or set "
        f"{option('task', 'multiclass')}."
    )


def _folded(label: str) -> str:
    return _PUNCTUATION.sub("", unicodedata.normalize("NFKC", label).casefold()) or label


def _spellings(roles: Roles, true: Set[str], predicted: Set[str]) -> str | None:
    """Only a label that one column lacks is suspect: if both hold a and A, that is meant."""
    if true == predicted:
        return None
    pairs = set()
    for own, other, step in ((true, predicted, 1), (predicted, true, -1)):
        alike = {_folded(label): label for label in sorted(other)}
        pairs |= {
            (one, alike[_folded(one)])[::step] for one in own - other if _folded(one) in alike
        }
    if not pairs:
        return None
    meant, written = min(pairs)
    more = f", as do {len(pairs) - 1:,} more pairs" if len(pairs) > 1 else ""
    advice = "Spell them one way"
    if written not in true and len(roles.predictions) == 1:
        column = sql_name(roles.predictions[0])
        sql = f"CASE WHEN {column} = {sql_text(written)} THEN {sql_text(meant)} ELSE {column} END"
        advice += f": {option('derive', 'label=' + sql)} and {option('prediction', 'label')}"
    return (
        f"The true label {meant!r} and the predicted label {written!r} differ only in case or "
        f"punctuation{more}, but they count as different classes. {advice}."
    )


def _other_codes(roles: Roles, true: Set[str], predicted: Set[str]) -> str | None:
    if true and predicted and not true & predicted:
        return (
            f"No predicted label ({listing(sorted(predicted), most=3)}) is ever the true one "
            f"({listing(sorted(true), most=3)}). Are the two columns spelt alike?"
        )
    if len(true) < 3 or not all(label.isdecimal() for label in true | predicted):
        return None
    truths, predictions = (sorted(map(int, labels)) for labels in (true, predicted))
    for shift, sign in ((1, "+"), (-1, "-")):
        if truths == [code + shift for code in predictions]:
            derived = f"label={sql_name(roles.predictions[0])} {sign} 1"
            return (
                f"The true classes run from {truths[0]} to {truths[-1]}, and the predicted ones "
                f"from {predictions[0]} to {predictions[-1]}. If the two are numbered differently, "
                f"give {option('derive', derived)} and {option('prediction', 'label')}."
            )
    return None
