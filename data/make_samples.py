"""Writes the synthetic sample tables beside this file: python data/make_samples.py."""

from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import expit, logit, ndtri, softmax

SEED = 0
FRAUD_START = datetime(2025, 3, 3, tzinfo=UTC)
FRAUD_SECONDS = 6 * 7 * 24 * 3600
# How many standard deviations lie between each model's evidence on fraud and on honest payments.
SEPARATION = {"champion": 1.9, "challenger": 2.5, "rules": 1.1}


def pick(random, shares, size):
    return random.choice(list(shares), size, p=list(shares.values()))


def fraud(random, rows=12_000, customers=2_500):
    customer = random.randint(customers, size=rows)
    region = pick(random, {"EU": 0.35, "US": 0.3, "APAC": 0.2, "LATAM": 0.15}, customers)[customer]
    device = pick(random, {"android": 0.4, "ios": 0.35, "web": 0.25}, rows)
    log_amount = random.normal(size=rows)
    seconds = np.sort(random.randint(FRAUD_SECONDS, size=rows))

    prior = logit(0.038) + 0.4 * log_amount
    # A kind of fraud that no model has learnt: there is more of it, and it leaves little evidence.
    weak = (region == "LATAM") & (device == "android")
    is_fraud = random.uniform(size=rows) < expit(prior + 0.6 * weak)
    visible = is_fraud * np.where(weak, 0.3, 1.0)
    habit = random.normal(size=customers)[customer]
    shared_noise = 0.5 * habit + 0.6 * random.normal(size=rows)

    scores = {}
    for model, separation in SEPARATION.items():
        evidence = separation * visible + shared_noise + np.sqrt(0.39) * random.normal(size=rows)
        log_odds = prior + separation * (evidence - separation / 2)  # Bayes' rule: calibrated.
        scores[model] = expit(log_odds.round() if model == "rules" else log_odds).round(7)

    payments = pl.DataFrame(
        {
            "id": np.arange(1, rows + 1),
            "y_true": is_fraud.astype(np.int64),
            "region": region,
            "device": device,
            "amount": (45 * np.exp(log_amount)).round(2),
            "customer": [f"c{number:04}" for number in customer],
            "scored_at": seconds,
        }
    ).with_columns(scored_at=FRAUD_START + pl.duration(seconds="scored_at"))
    return long_table(payments, "y_score", scores)


def fraud_wide(long, rows=2_000):
    return (
        long.filter(pl.col("id") <= rows)
        .pivot("model", index=["id", "y_true", "region"], values="y_score")
        .select("id", pl.col("y_true").alias("is_fraud"), *SEPARATION, "region")
    )


def tickets(random, rows=3_000):
    shares = {"billing": 0.35, "bug": 0.35, "account": 0.22, "other": 0.08}
    classes = np.array(list(shares))
    truth = pick(random, shares, rows)
    language = pick(random, {"en": 0.6, "de": 0.2, "es": 0.12, "ja": 0.08}, rows)
    separation = np.where(language == "ja", 1.1, 2.1)[:, None]
    evidence = separation * (truth[:, None] == classes) + random.normal(size=(rows, len(classes)))
    scores = softmax(np.log(list(shares.values())) + separation * evidence, axis=1)
    # Whole multiples of 2**-16 add up to exactly 1, and compress well.
    scores = np.ceil(scores * 2**16) / 2**16
    scores[np.arange(rows), scores.argmax(axis=1)] -= scores.sum(axis=1) - 1
    return pl.DataFrame(
        {
            "id": np.arange(1, rows + 1),
            "y_true": truth,
            "y_pred": classes[scores.argmax(axis=1)],
            **{f"p_{name}": column for name, column in zip(shares, scores.T, strict=True)},
            "channel": pick(random, {"email": 0.5, "chat": 0.35, "phone": 0.15}, rows),
            "language": language,
        }
    )


def delivery(random, rows=4_000):
    city = pick(random, {"Berlin": 0.35, "Madrid": 0.3, "Warsaw": 0.2, "Lisbon": 0.15}, rows)
    vehicle = pick(random, {"bike": 0.45, "scooter": 0.35, "car": 0.2}, rows)
    distance = (0.3 + random.gamma(2.5, 1.3, rows)).round(2)
    pace = np.select([vehicle == "bike", vehicle == "scooter"], [3.8, 2.6], 2.9)
    hills = np.where((city == "Lisbon") & (vehicle == "bike"), 1.6, 1.0)
    expected = 12 + pace * hills * distance
    minutes = expected * random.gamma(50, 1 / 50, rows)
    predictions = {
        "linear": (12 + 3.3 * distance).round(1),
        "boosted": (expected + random.normal(0, 1.2, rows)).round(1),
    }
    orders = pl.DataFrame(
        {
            "id": np.arange(1, rows + 1),
            "y_true": minutes.round(1),
            "city": city,
            "vehicle": vehicle,
            "distance_km": distance,
        }
    )
    return long_table(orders, "y_pred", predictions)


def long_table(examples, column, by_model):
    return pl.concat(
        examples.select(
            "id",
            pl.lit(model).alias("model"),
            "y_true",
            pl.Series(column, values),
            pl.exclude("id", "y_true"),
        )
        for model, values in by_model.items()
    )


def search(random, queries=400, candidates=30, kept=12):
    """Each model's top items for each query, and the grades of the items that are relevant."""
    locale = pick(random, {"en": 0.5, "de": 0.3, "ja": 0.2}, queries)
    device = pick(random, {"desktop": 0.4, "mobile": 0.6}, queries)
    query = np.arange(queries).repeat(candidates)
    merit = random.normal(size=query.size) + 0.3 * random.normal(size=queries)[query]
    items = pl.DataFrame(
        {
            "query": [f"q{number:03}" for number in query],
            "doc": random.permutation(query.size),
            "y_true": np.digitize(merit, [1.1, 1.6, 2.1]).astype(np.int64),
            "locale": locale[query],
            "device": device[query],
            "week": 1 + query // (queries // 2),
        }
    ).cast({"doc": pl.Int64, "week": pl.Int64})
    # The neural model was never trained on Japanese.
    noises = {"keyword": 1.3, "neural": np.where(locale[query] == "ja", 2.6, 0.7)}
    runs = pl.concat(
        items.with_columns(
            model=pl.lit(model), y_score=(merit + noise * random.normal(size=query.size)).round(2)
        )
        for model, noise in noises.items()
    )
    is_kept = pl.col("y_score").rank("ordinal", descending=True).over("model", "query") <= kept
    labels = items.filter(pl.col("y_true") > 0).select("query", "doc", "y_true")
    return runs.filter(is_kept).drop("y_true"), labels


def answers(random, questions=200, tries=5):
    topic = pick(random, {"algebra": 0.4, "dates": 0.25, "strings": 0.35}, questions).repeat(tries)
    ease = (1.5 * random.normal(size=questions)).repeat(tries) - 1.6 * (topic == "dates")
    return pl.DataFrame(
        {
            "question": np.arange(1, questions + 1, dtype=np.int64).repeat(tries),
            "topic": topic,
            "small": random.uniform(size=ease.size) < expit(ease),
            "large": random.uniform(size=ease.size) < expit(ease + 0.9),
            "seconds": np.exp(0.8 + 0.5 * random.normal(size=ease.size)).round(2),
        }
    )


def topics(random, rows=1_500):
    """An article has any number of topics. `business` and `politics` tend to go together."""
    source = pick(random, {"wire": 0.45, "blog": 0.35, "forum": 0.2}, rows)
    shared = random.normal(size=rows)
    truths, scores = {}, {}
    for name, share, link in (("business", 0.3, 1), ("politics", 0.25, 1), ("science", 0.08, 0)):
        prior = logit(share) + link * shared
        truth = random.uniform(size=rows) < expit(prior)
        gap = np.where(source == "forum", 1.1, 2.6) * (0.7 if name == "science" else 1)
        evidence = gap * (gap * truth + random.normal(size=rows) - gap / 2)
        truths[name] = truth.astype(np.int64)
        scores[f"p_{name}"] = expit(prior + evidence).round(3)
    ids = np.arange(1, rows + 1, dtype=np.int64)
    return pl.DataFrame({"id": ids, **truths, **scores, "source": source})


def demand(random, rows=1_000):
    """Two models' quantiles of sales. `fixed` has one spread, which is too small for promotions."""
    promotion = random.uniform(size=rows) < 0.25
    centre, spread = random.uniform(80, 200, size=rows), np.where(promotion, 30.0, 10.0)
    sales = pl.DataFrame(
        {
            "id": np.arange(1, rows + 1, dtype=np.int64),
            "y_true": (centre + spread * random.normal(size=rows)).clip(min=0).round(),
            "promotion": promotion,
            "store": pick(random, {"north": 0.5, "south": 0.5}, rows),
        }
    )
    return pl.concat(
        sales.with_columns(
            model=pl.lit(model),
            **{f"q{q}": (centre + own * ndtri(q / 100)).round(1) for q in (10, 25, 50, 75, 90)},
        )
        for model, own in {"fixed": 10.0, "adaptive": spread}.items()
    )


def samples():
    """Each table by its file name. NumPy promises that RandomState's streams never change."""
    payments = fraud(np.random.RandomState(SEED))
    runs, grades = search(np.random.RandomState(SEED))
    return {
        "fraud.parquet": payments,
        "fraud_wide.csv": fraud_wide(payments),
        "tickets.parquet": tickets(np.random.RandomState(SEED)),
        "delivery.parquet": delivery(np.random.RandomState(SEED)),
        "search.parquet": runs,
        "search_labels.parquet": grades,
        "answers.csv": answers(np.random.RandomState(SEED)),
        "topics.parquet": topics(np.random.RandomState(SEED)),
        "demand.parquet": demand(np.random.RandomState(SEED)),
    }


if __name__ == "__main__":
    for name, table in samples().items():
        path = Path(__file__).with_name(name)
        if path.suffix == ".csv":
            table.write_csv(path, float_scientific=False)
        else:
            table.write_parquet(path, compression_level=19)
