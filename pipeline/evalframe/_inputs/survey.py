"""A first pass over the columns whose type or spelling only their cells can tell."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import partial
from itertools import groupby

import polars as pl

from evalframe._inputs.member import Member, Question
from evalframe._inputs.parts import pack, read_jointly
from evalframe._inputs.stored import Origin
from evalframe._inputs.table import Fragment, slot
from evalframe._inputs.text import observe_each
from evalframe._options import TextOptions
from evalframe._records import record
from evalframe._source import Part

Runner = Callable[[Sequence[Part]], pl.DataFrame]
"""Runs parts that each give only a few rows, and joins those into one frame."""

_FINDINGS = pl.Schema(
    dict.fromkeys(("member", "question", "row"), pl.Int64) | {"fact": pl.String, "cell": pl.String}
)
_Finding = tuple[int, int, int, str, str]


@record
class _Subject:
    member: int
    origin: Origin
    fragment: Fragment
    questions: Sequence[Question]
    is_stripped: bool


def survey(
    asked: Mapping[Member, Sequence[Question]], text: TextOptions, batch_rows: int, run: Runner
) -> None:
    """Fill in each member's `facts`, for the questions that it has no answer to yet."""
    work = [
        (member, fresh)
        for member, questions in asked.items()
        if (fresh := [question for question in questions if question not in member.facts])
    ]
    subjects = [
        _Subject(index, member.origin, fragment, tuple(questions), member.table.untyped)
        for index, (member, questions) in enumerate(work)
        for fragment in member.table.fragments(_columns(questions), batch_rows)
    ]
    groups = pack((subject, subject.fragment.share, None) for subject in subjects)
    parts: list[Part] = [partial(_findings, group, text) for group in groups]
    findings = run(parts) if parts else _FINDINGS.to_frame()
    for member, questions in work:
        member.facts.update({question: {} for question in questions})
    for index, question, _, fact, cell in findings.sort("row", maintain_order=True).iter_rows():
        member, questions = work[index]
        member.facts[questions[question]].setdefault(fact, cell)


def in_turn(parts: Sequence[Part]) -> pl.DataFrame:
    return pl.concat(batch for part in parts for batch in part())


def _findings(subjects: Sequence[_Subject], text: TextOptions) -> list[pl.DataFrame]:
    found: list[_Finding] = []
    for _, run in groupby(subjects, _scan_of):
        alike = list(run)
        files = [(one.origin, one.fragment) for one in alike]
        joint = read_jointly(files, partial(_observe, alike, text))
        found += [row for one in alike for row in _alone(one, text)] if joint is None else joint
    return [pl.DataFrame(found, _FINDINGS, orient="row")]


def _scan_of(subject: _Subject) -> Hashable:
    file = subject.fragment.small_file
    return (file.layout, subject.questions) if file else id(subject)


def _alone(subject: _Subject, text: TextOptions) -> Iterable[_Finding]:
    earliest: dict[Hashable, _Finding] = {}
    with subject.origin.reading():
        for rows, height in subject.fragment.read():
            for finding in _observe([subject], text, rows, [height]):
                earliest.setdefault(finding[:-1], finding)
    return earliest.values()


def _observe(
    alike: Sequence[_Subject], text: TextOptions, rows: pl.LazyFrame, heights: Sequence[int]
) -> list[_Finding]:
    cells, questions, found = rows.collect(), alike[0].questions, []
    slots = {column: slot(index) for index, column in enumerate(_columns(questions))}
    for question, (column, kind) in enumerate(questions):
        each = observe_each(cells[slots[column]], heights, kind, text, alike[0].is_stripped)
        found += [
            (one.member, question, one.fragment.first_row, fact, cell)
            for one, facts in zip(alike, each, strict=True)
            for fact, cell in facts.items()
        ]
    return found


def _columns(questions: Sequence[Question]) -> list[str]:
    return list(dict.fromkeys(column for column, _ in questions))
