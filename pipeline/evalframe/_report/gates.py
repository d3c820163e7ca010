"""The `checks` table, as the conclusions and the charts both need it."""

import polars as pl

from evalframe._report.content import Content
from evalframe._wording.numbers import Row

SEVERITY = pl.col("result").replace_strict({"fail": 0, "inconclusive": 1, "pass": 2})


def worst_checks(content: Content) -> pl.DataFrame:
    """For each gate, model and period, the check that came closest to failing or failed by most.

    `n_checks` counts the group's checks, and `n_alike` those with the same result as this one.
    """
    distance = (pl.col("value") - pl.col("bound")).abs()
    room = pl.when(pl.col("result") == "pass").then(distance).otherwise(-distance)
    return (
        content.table("checks")
        .filter(pl.col("grain").is_in(["all", *content.grains]) | (not content.grains))
        .sort(SEVERITY, room, "model", "segment", nulls_last=True)
        .group_by("gate", "model", "period", maintain_order=True)
        .agg(
            pl.all().first(),
            n_checks=pl.len(),
            n_alike=(pl.col("result") == pl.col("result").first()).sum(),
        )
        .collect()
    )


def quantity(metric_name: str, baseline: str | None) -> str:
    """What a check's value is."""
    return metric_name if baseline is None else f"drop in {metric_name} from {baseline}"


def limit(content: Content, check: Row) -> str:
    """`at least 0.75`. The side comes from the job's settings, so an older bound has none."""
    for gate in content.settings.get("gate", ()):
        for key, side in {"min": "at least", "max": "at most", "max_drop": "at most"}.items():
            if gate["name"] == check["gate"] and gate[key] == check["bound"]:
                return f"{side} {check['bound']:.12g}"
    return f"{check['bound']:.12g}"
