"""The cut-off that an evaluation used, as a point of the curve."""

import re

import polars as pl

from evalframe._report.content import IS_OVERALL, IS_POOLED, Content
from evalframe._wording.names import plain_label
from evalframe._wording.numbers import number

MOST_DIGITS = 7


def cutoff_text(cutoff: float, *neighbours: float) -> str:
    """`score ≥ 0.0726`, with more digits only where a neighbouring cut-off would read the same."""
    for digits in range(3, MOST_DIGITS + 1):
        text = number(cutoff, digits)
        if all(number(other, digits) != text for other in neighbours):
            break
    return "score ≥ " + re.sub(r"\.0+$|(\.\d*[1-9])0+$", r"\1", text)


def used_cutoff(content: Content, model: str) -> dict[str, float] | None:
    """The threshold and its four counts, from `confusion`: a thinned curve may lack that point."""
    if not content.task.has_cutoff:
        return None
    cells = content.rows("confusion", IS_OVERALL, IS_POOLED, pl.col("model") == model)
    cells = cells.drop_nulls("threshold")
    positive = positive_label(content, cells["truth"].unique().to_list())
    if positive is None:
        return None
    is_positive, is_flagged = pl.col("truth") == positive, pl.col("predicted") == positive
    weight = pl.col("weight")
    return cells.select(
        pl.col("threshold").first(),
        tp=weight.filter(is_positive, is_flagged).sum(),
        fp=weight.filter(~is_positive, is_flagged).sum(),
        fn=weight.filter(is_positive, ~is_flagged).sum(),
        tn=weight.filter(~is_positive, ~is_flagged).sum(),
    ).row(0, named=True)


def positive_label(content: Content, labels: list[str]) -> str | None:
    given = content.settings.get("positive")
    text = "1" if given is None else str(given)
    if text in labels:
        return text
    matches = [label for label in labels if plain_label(label) == plain_label(text)]
    return matches[0] if len(matches) == 1 else None
