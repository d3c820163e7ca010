"""A first pass over the columns whose type or spelling only their cells can tell."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

import polars as pl

from evalframe._inputs.member import Member, Question
from evalframe._inputs.parts import pack
from evalframe._inputs.stored import Origin
from evalframe._inputs.table import Fragment, slot
from evalframe._inputs.text import observe
from evalframe._options import TextOptions
from evalframe._source import Kind, Part

Runner = Callable[[Sequence[Part]], pl.DataFrame]
"""Runs parts that each give only a few rows, and joins those into one frame."""

_FINDINGS = pl.Schema(
    dict.fromkeys(("member", "question", "row"), pl.Int64) | {"fact": pl.String, "cell": pl.String}
)


def survey(
    asked: Mapping[Member, Sequence[Question]], text: TextOptions, batch_rows: int, run: Runner
) -> None:
    """Fill in each member's `facts`, for the questions that it has no answer to yet."""
    work = [
        (member, fresh)
        for member, questions in asked.items()
        if (fresh := [question for question in questions if question not in member.facts])
    ]
    observers = []
    for index, (member, questions) in enumerate(work):
        columns = list(dict.fromkeys(column for column, _ in questions))
        slots = [(slot(columns.index(column)), kind) for column, kind in questions]
        observers += [
            (partial(_observe, member.origin, fragment, index, slots, text), fragment.share, None)
            for fragment in member.table.fragments(columns, batch_rows)
        ]
    parts: list[Part] = [partial(_gathered, group) for group in pack(observers)]
    findings = run(parts) if parts else _FINDINGS.to_frame()
    for member, questions in work:
        member.facts.update({question: {} for question in questions})
    for index, question, _, fact, cell in findings.sort("row", maintain_order=True).iter_rows():
        member, questions = work[index]
        member.facts[questions[question]].setdefault(fact, cell)


def in_turn(parts: Sequence[Part]) -> pl.DataFrame:
    return pl.concat(batch for part in parts for batch in part())


def _gathered(observers: Sequence[Part]) -> list[pl.DataFrame]:
    return [in_turn(observers)]


def _observe(
    origin: Origin,
    fragment: Fragment,
    member: int,
    slots: Sequence[tuple[str, Kind]],
    text: TextOptions,
) -> Iterator[pl.DataFrame]:
    found: dict[tuple[int, str], str] = {}
    with origin.reading():
        for rows, _ in fragment.read():
            cells = rows.collect()
            for question, (column, kind) in enumerate(slots):
                for fact, cell in observe(cells[column], kind, text).items():
                    found.setdefault((question, fact), cell)
    findings = [
        (member, question, fragment.first_row, fact, cell)
        for (question, fact), cell in found.items()
    ]
    yield pl.DataFrame(findings, _FINDINGS, orient="row")
