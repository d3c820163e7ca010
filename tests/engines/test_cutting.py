"""However the work is cut, the tables are the same."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import evalframe
from evalframe._engines.budget import Budget
from evalframe._engines.local import LocalEngine
from evalframe._evaluation import evaluate_source
from evalframe._inputs import open_source
from evalframe._metrics.selection import example_of, metrics_of
from evalframe._options import Options, parse
from evalframe._totals.curves import aggregate, carry
from inference.samples import QUANTILES, with_quantiles

EXAMPLES = 1000
WHOLE = Budget(batch_rows=10**6, workers=1, kept_bytes=10**9, result_bytes=10**9)
TINY = Budget(batch_rows=700, workers=2, kept_bytes=0, result_bytes=8 * 10**6)


def examples(random, count):
    return {
        "id": np.arange(count),
        "region": pl.Series(["a", "b", None]).gather(random.choice(3, count, p=[0.8, 0.17, 0.03])),
        "amount": random.integers(50, size=count),
        "weight": random.choice([0.1, 0.7, 3.0], count),
    }


def table(task, ties, count=EXAMPLES):
    random = np.random.default_rng(0)
    shared = examples(random, count)

    def tied(values):
        """Nearly all in one tie that is larger than a batch, or in many small ones."""
        heavy = np.where(random.random(values.shape) < 0.85, 0.25, values)
        return {"none": values, "many": values.round(2), "heavy": heavy}[ties]

    truth = {
        "binary": (random.random(count) < 0.2).astype(int),
        "multiclass": random.integers(3, size=count),
        "regression": random.integers(10, 90, count) + 1e6 + 0.5,
    }[task]

    def outputs():
        if task == "binary":
            return {"y_score": tied(random.beta(1 + truth, 2))}
        if task == "regression":
            return {"y_pred": truth + tied(random.normal(size=count))}
        scores = tied(random.dirichlet([1, 1, 1], count))
        return {f"y_score_{k}": scores[:, k] for k in range(3)}

    return pl.concat(
        pl.DataFrame(shared | outputs() | {"y_true": truth, "model": model}) for model in "pq"
    )


def tables(budget, rows, **given):
    options = parse(Options, given)
    with LocalEngine(budget) as engine:
        return evaluate_source(open_source(rows, options), options, engine).tables


def assert_same(left, right):
    assert left.keys() == right.keys()
    for name in left:
        assert_frame_equal(left[name], right[name], rel_tol=1e-9, abs_tol=1e-9)


@pytest.mark.filterwarnings("ignore:.*do not add up")
@pytest.mark.parametrize(
    ("ties", "weight"), [("none", None), ("many", "weight"), ("heavy", None), ("heavy", "weight")]
)
@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_every_metric_with_its_bootstrap_and_comparison(task, ties, weight):
    options = {
        "metrics": [example_of(metric).label for metric in metrics_of(task)],
        "by": "region",
        "weight": weight,
        "id": "id",
        "baseline": "p",
        "bootstrap": 20,
        "keep_replicates": True,
        "curves": 30,
    }
    rows = table(task, ties)
    if task == "regression":
        rows, options = with_quantiles(rows), options | QUANTILES
        # It is near a million, so a difference of two has fewer than nine decimals.
        options["metrics"].remove("mean_prediction")
    shuffled = rows.sample(fraction=1, shuffle=True, seed=0)
    assert_same(tables(WHOLE, rows, **options), tables(TINY, shuffled, **options))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"by": ["amount", "region,amount"], "bin": "amount=q4", "weight": "weight"},
        {"by": ["amount", "region"], "curves": 1000},
        {"threshold": "max_f1", "tune_where": "id % 2 = 0"},
        {"bootstrap": 5, "exact_bootstrap": True, "keep_replicates": True},
        {"cluster": "amount", "bootstrap": 20},
        {
            "by": "amount",
            "reference": ["amount", "model"],
            "metrics": "psi,mcc",
            "weight": "weight",
        },
        {"by": "region", "reference": "region", "metrics": "psi,roc_auc,ks", "cluster": "amount"},
    ],
)
def test_other_options(options):
    rows = table("binary", "many")
    assert_same(tables(WHOLE, rows, **options), tables(TINY, rows, **options))


def test_many_batches():
    rows, small = table("binary", "none"), Budget(100, 2, 10**5, 10**8)
    assert_same(tables(WHOLE, rows, by="region"), tables(small, rows, by="region"))


def many_groups(task):
    """Some groups have no usable row, the first and the last among them."""
    rows = table(task, "heavy" if task == "binary" else "none")
    is_empty = pl.col("amount").is_in([0, 1, 2, 20, 49])
    return rows.with_columns(y_true=pl.when(~is_empty).then("y_true"))


@pytest.mark.filterwarnings("ignore:.*were left out")
@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_curves_of_many_groups_are_taken_in_rounds_that_fit(task, monkeypatch):
    rows, entries = many_groups(task), []
    options = {"by": ["amount", "region"], "weight": "weight", "curves": 5}
    whole = tables(WHOLE, rows, **options)

    def counted(*given):
        found = carry.carry_of(*given)
        entries.append(found.keys.size if found else 0)
        return found

    monkeypatch.setattr(aggregate, "carry_of", counted)
    monkeypatch.setattr(carry, "_ROUND_SHARE", 1 / 200)
    assert_same(whole, tables(Budget(250, 2, 10**9, 10**7), rows, **options))
    assert len(entries) > 2
    assert max(entries) * 280 < 1.5 * 10**7 / 200


def test_curves_that_are_too_many_to_resample_are_refused():
    rows, small = table("binary", "none"), Budget(100, 2, 10**9, 50_000)
    options = {"by": "amount", "metrics": "average_precision", "curves": 0}
    assert_same(tables(WHOLE, rows, **options), tables(small, rows, **options))
    with pytest.raises(evalframe.InputError, match=r"too many groups.*memory_limit="):
        tables(small, rows, bootstrap=5, **options)


def test_the_smallest_limit_gives_the_same_tables(tmp_path):
    table("binary", "heavy", 100_000).write_parquet(tmp_path / "rows.parquet")
    options = {"by": "region", "id": "id", "bootstrap": 50}
    free = evalframe.evaluate(tmp_path / "rows.parquet", **options)
    with pytest.warns(evalframe.EvalframeWarning, match="bounds the work only"):
        bound = evalframe.evaluate(tmp_path / "rows.parquet", memory_limit="64MB", **options)
    names = ("metrics", "confusion", "curves", "calibration")
    assert_same(
        *({name: getattr(one, name).drop("run_id") for name in names} for one in (free, bound))
    )


def test_a_duplicate_id_is_found_across_batches():
    rows = table("binary", "none")
    with pytest.raises(evalframe.InputError, match="id = 0 is repeated for the model 'p'"):
        tables(TINY, pl.concat([rows, rows.head(1)]), id="id")
