"""How often `explain` ranks a segment when nothing is wrong, and finds a change that is planted.

    python tests/studies/changes.py [RUNS]

Each simulated run is one model of a long table, so one call explains many.
"""

import sys
from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl

import evalframe

RUNS_AT_ONCE = 200
FIRST_DAY_AFTER = date(2026, 3, 1)
COLUMNS = ["region", "device", "channel"]
PARTS = ["mix", "class_mix", "within"]
REGIONS = np.array([0.25, 0.35, 0.2, 0.12, 0.06, 0.02])


@dataclass(frozen=True)
class World:
    """Region 0 is a hard one. `share`, `odds` and `separation` are what changes in it."""

    metric: str
    days: tuple[int, int] = (14, 14)
    rows_a_day: int = 50
    prevalence: float = 0.3
    daily: float = 0.0
    """The spread of each day's effect, in each region and in all, on the scores and the truth."""
    is_dated: bool = False
    is_clustered: bool = False
    is_weighted: bool = False
    share: float = REGIONS[0]
    odds: float = 1.0
    separation: float = 0.0

    def table(self, runs, random):
        days, size = sum(self.days), runs * sum(self.days) * self.rows_a_day
        run_day = np.arange(size) // self.rows_a_day
        day = run_day % days - self.days[0]
        is_after = day >= 0
        later = np.append(self.share, REGIONS[1:] * (1 - self.share) / REGIONS[1:].sum())
        customer = np.arange(size) // (5 if self.is_clustered else 1)
        draws = random.random(size)[customer]
        region = np.where(is_after, *(np.searchsorted(p.cumsum(), draws) for p in (later, REGIONS)))
        is_planted = is_after & (region == 0)

        def effect():
            of_days = random.normal(0, self.daily, (runs * days, REGIONS.size + 1))
            of_customers = random.normal(0, 0.7 * self.is_clustered, size)[customer]
            return of_days[run_day, region] + of_days[run_day, -1] + of_customers

        odds = self.prevalence / (1 - self.prevalence) * np.exp(effect())
        odds *= np.where(is_planted, self.odds, 1)
        truth = random.random(size) < odds / (1 + odds)
        separation = np.where(region == 0, 1.0, 2.5) + self.separation * is_planted + effect()
        score = 1 / (1 + np.exp(-random.normal((truth - 0.5) * separation)))
        columns = {"y_true": truth.astype(np.int8), "y_score": score}
        if self.metric == "mae":
            errors = random.lognormal(effect()) * random.choice([-1, 1], size)
            columns = {"y_true": np.full(size, 0.5), "y_pred": errors * (1 + (region == 0))}
        columns |= {"model": run_day // days, "number": day, "region": region, "customer": customer}
        return pl.DataFrame(columns).with_columns(
            device=random.integers(3, size=size),
            channel=random.integers(5, size=size),
            weight=random.lognormal(0, 0.8, size),
            day=pl.lit(FIRST_DAY_AFTER) + pl.duration(days="number"),
        )

    def explained(self, runs):
        random, found = np.random.default_rng(0), []
        for start in range(0, runs, RUNS_AT_ONCE):
            changes = evalframe.explain(
                self.table(min(RUNS_AT_ONCE, runs - start), random),
                before="number < 0",
                after="number >= 0",
                metrics=self.metric,
                by=COLUMNS,
                time="day" if self.is_dated else None,
                cluster="customer" if self.is_clustered else None,
                weight="weight" if self.is_weighted else None,
            ).changes
            found.append(changes.with_columns(pl.col("model").cast(int) + start))
        return pl.concat(found).filter(status="ok")


DAILY = {"daily": 0.3, "is_dated": True, "rows_a_day": 100}
NOTHING_WRONG = {
    "700 rows a side": World("roc_auc"),
    "700 rows a side, 5% positives": World("average_precision", prevalence=0.05),
    "1,400 rows, then 100": World("recall", days=(28, 2)),
    "Log-normal errors, 1,400 rows, then 100": World("mae", days=(28, 2)),
    "Weighted": World("log_loss", is_weighted=True),
    "Clusters of 5": World("accuracy", is_clustered=True),
    "Daily effect, 28 days, then 1": World("roc_auc", days=(28, 1), **DAILY),
    "Daily effect, 28 days, then 7": World("mean_score", days=(28, 7), **DAILY),
    "Daily effect, 7 days, then 7": World("precision", days=(7, 7), **DAILY),
    "The same, rows not dated": World("precision", days=(7, 7), daily=0.3, rows_a_day=100),
}
LARGER = {"rows_a_day": 150, "days": (14, 14)}
PLANTED = {
    "Its share goes from 25% to 50%": (World("roc_auc", share=0.5, **LARGER), "mix"),
    "The same, with 21,000 rows a side": (World("roc_auc", share=0.5, rows_a_day=1500), "mix"),
    "Its odds of a positive fall to a fifth": (World("precision", odds=0.2, **LARGER), "class_mix"),
    "Its scores stop separating": (World("roc_auc", separation=-1.0, **LARGER), "within"),
    "The same, with a daily effect": (
        World("roc_auc", separation=-1.0, daily=0.15, is_dated=True, **LARGER),
        "within",
    ),
}


def main(runs):
    print("| Nothing is wrong | Metric | Called clear | A segment ranked | Interval holds 0 |")
    print("|---|---|--:|--:|--:|")
    for label, world in NOTHING_WRONG.items():
        found = world.explained(runs)
        clear = (found.filter(segment_by="(all)")["p_adjusted"].fill_null(1) < 0.05).mean()
        ranked = found.group_by("model").agg(pl.col("rank").count() > 0)["rank"].mean()
        hard = found.filter(segment_by="region", segment="0")
        held = ((hard["ci_low"] <= 0) & (hard["ci_high"] >= 0)).mean()
        print(
            f"| {label} | `{world.metric}` | {clear:.1%} | {ranked:.1%} | {held:.1%} |", flush=True
        )

    print("\n| Planted in one region | Metric | Ranked first | Right part | Interval holds |")
    print("|---|---|--:|--:|--:|")
    for label, (world, part) in PLANTED.items():
        hard = world.explained(runs // 4).filter(segment_by="region", segment="0")
        first = (hard["rank"] == 1).fill_null(False).mean()
        right = np.mean(np.abs(hard[PARTS].to_numpy()).argmax(axis=1) == PARTS.index(part))
        mean = hard["contribution"].mean()
        held = ((hard["ci_low"] <= mean) & (mean <= hard["ci_high"])).mean()
        print(
            f"| {label} | `{world.metric}` | {first:.1%} | {right:.1%} | {held:.1%} |", flush=True
        )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 400)
