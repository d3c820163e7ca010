"""The `checks` table, as the conclusions and the charts both need it."""

import polars as pl

from evalframe._report.content import Content
from evalframe._wording import gates as words
from evalframe._wording.numbers import Row

SEVERITY = pl.col("result").replace_strict({"fail": 0, "inconclusive": 1, "pass": 2})


def worst_checks(content: Content) -> pl.DataFrame:
    """For each gate, model and period, the check that came closest to failing or failed by most.

    `n_checks` counts the group's checks, and `n_alike` those with the same result as this one.
    """
    size = pl.when(is_two_sided(content)).then(pl.col("value").abs()).otherwise("value")
    distance = (size - pl.col("bound")).abs()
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


def is_two_sided(content: Content) -> pl.Expr:
    """Whether a check's value must lie within its bound on either side of 0."""
    gates = _gates(content).items()
    return pl.col("gate").is_in([name for name, own in gates if own.get("max_change") is not None])


def is_in_job(content: Content) -> pl.Expr:
    return pl.col("gate").is_in(list(_gates(content)))


def quantity(content: Content, check: Row) -> str:
    """What a check's value is."""
    gate = _gates(content).get(check["gate"])
    return words.quantity(check["metric_name"], check["baseline"], gate)


def limit(content: Content, check: Row) -> str:
    return words.limit(check["bound"], _gates(content).get(check["gate"]))


def _gates(content: Content) -> dict[str, words.Keys]:
    return {gate["name"]: gate for gate in content.settings.get("gate", ())}
