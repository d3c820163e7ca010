"""What `explain` found."""

from collections.abc import Iterator

from evalframe._report.changes import Explained, explained_in
from evalframe._report.conclusions.conclusion import Conclusion, Tone
from evalframe._report.content import Content
from evalframe._wording.changes import Change
from evalframe._wording.markup import join

MOST_TOLD = 3
_TONES: dict[bool | None, Tone] = {True: "bad", False: "good", None: "caution"}


def clear_explanations(content: Content) -> Iterator[Conclusion]:
    if found := explained_in(content):
        for change in found.changes[:MOST_TOLD]:
            if change.stands_out:
                tone = _TONES[change.is_worse if change.is_clear else None]
                yield _told(tone, found, change)


def unclear_explanation(content: Content) -> Iterator[Conclusion]:
    """Where no model's change stands out, the largest speaks for them all."""
    if (found := explained_in(content)) and not found.changes[0].stands_out:
        yield _told("plain", found, found.changes[0])


def _told(tone: Tone, found: Explained, change: Change) -> Conclusion:
    evidence = join(filter(None, (change.account, change.evidence, found.sides)), " ")
    return Conclusion(tone, change.claim, evidence)
