"""The hardest class, which an overall value can hide."""

from collections.abc import Iterator

import polars as pl

from evalframe._report.conclusions.conclusion import Conclusion
from evalframe._report.content import IS_OVERALL, IS_POOLED, Content
from evalframe._wording.markup import html, name
from evalframe._wording.numbers import counted, percent


def hardest_class(content: Content) -> Iterator[Conclusion]:
    if not content.task.has_class_targets or not content.models:
        return
    model = content.models[0]
    cells = content.rows("confusion", IS_OVERALL, IS_POOLED, pl.col("model") == model)
    mistakes = cells.with_columns(
        share=pl.col("weight") / pl.col("weight").sum().over("truth"),
        n_class=pl.col("n").sum().over("truth"),
    ).filter(pl.col("truth") != pl.col("predicted"), pl.col("weight") > 0)
    ranked = mistakes.with_columns(missed=pl.col("share").sum().over("truth"))
    for row in (
        ranked.sort(-pl.col("missed"), -pl.col("share"), "truth", "predicted").head(1).to_dicts()
    ):
        yield Conclusion(
            "plain",
            html("The class that {} misses most is {}.", name(model), name(row["truth"])),
            html(
                "It mistakes {} of that class's {}, most often for {}.",
                *(percent(row["missed"]), counted(row["n_class"], "row"), name(row["predicted"])),
            ),
        )
