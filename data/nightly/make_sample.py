"""Writes the sample job's synthetic predictions and labels: python data/nightly/make_sample.py."""

from datetime import UTC, date, datetime
from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import expit, logit

SEED = 0
START = datetime(2025, 3, 3, tzinfo=UTC)
DAYS, PAYMENTS_A_DAY, FRAUD_SHARE = 28, 600, 0.15
SEPARATION = {"champion": 1.9, "challenger": 2.4}
# The share of labels that come on the day of the payment, on the next day, and so on.
DELAYS = [0.0, 0.45, 0.3, 0.15, 0.07, 0.03]
OUTAGE = date(2025, 3, 4)


def payments(random, rows=DAYS * PAYMENTS_A_DAY):
    return pl.DataFrame(
        {
            "id": np.arange(1, rows + 1),
            "seconds": np.sort(random.randint(DAYS * 24 * 60, size=rows)) * 60,
            "region": random.choice(["EU", "US", "APAC"], rows, p=[0.4, 0.35, 0.25]),
            "device": random.choice(["mobile", "web"], rows, p=[0.6, 0.4]),
            "y_true": (random.uniform(size=rows) < FRAUD_SHARE).astype(np.int64),
            "delay": random.choice(len(DELAYS), rows, p=DELAYS),
        }
    ).with_columns(scored_at=START + pl.duration(seconds="seconds"))


def predictions(random, paid):
    shared_noise = 0.8 * random.normal(size=paid.height)
    in_outage = ((paid["scored_at"].dt.date() == OUTAGE) & (paid["region"] == "EU")).to_numpy()
    for model, separation in SEPARATION.items():
        visible = paid["y_true"].to_numpy() * ~(in_outage & (model == "challenger"))
        evidence = separation * visible + shared_noise + 0.6 * random.normal(size=paid.height)
        score = expit(logit(FRAUD_SHARE) + separation * (evidence - separation / 2)).round(3)
        yield paid.select("id", "scored_at", "region", "device", model=pl.lit(model), y_score=score)


def sample():
    """Each table by its path, as things stand at the end of the last day."""
    random = np.random.RandomState(SEED)
    paid = payments(random)
    day = pl.col("scored_at").dt.date()
    scored = pl.concat(predictions(random, paid)).group_by(day.alias("day"), maintain_order=True)
    arrived = paid.select("id", "y_true", day=day + pl.duration(days="delay"))
    arrived = arrived.filter(pl.col("day") <= paid["scored_at"].dt.date().max())
    labelled = arrived.partition_by("day", as_dict=True, include_key=False)
    return {f"predictions/{day}.parquet": rows for (day,), rows in scored} | {
        f"labels/{day}.parquet": rows for (day,), rows in labelled.items()
    }


if __name__ == "__main__":
    for name, table in sample().items():
        table.write_parquet(Path(__file__).parent / name, compression_level=19, mkdir=True)
