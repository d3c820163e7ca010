"""Our splits as scikit-learn's `cv=`."""

import pickle

import numpy as np
import polars as pl
import pytest
import sklearn
from sklearn.base import clone
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_val_score

from evalframe import EvalframeWarning, InputError, cv, split

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(60, 3))
Y = X.sum(axis=1) + RANDOM.normal(size=60)
DATA = pl.DataFrame({"id": RANDOM.permutation(60), "at": RANDOM.permutation(60) // 2})
each_split = pytest.mark.parametrize(
    "options",
    [
        {"method": "holdout"},
        {"method": "subsample", "repeats": 3},
        {"method": "kfold", "folds": 4, "repeats": 2, "cluster": "at"},
        {"method": "kfold", "stable": True},
        {"method": "bootstrap", "repeats": 3},
        {"method": "time", "time": "at", "folds": 1, "gap": 2},
        {"method": "time", "time": "at", "folds": 3, "gap": 2},
    ],
    ids=lambda options: options["method"],
)


def positions(splitter):
    return [(train.tolist(), test.tolist()) for train, test in splitter.split()]


def by_hand(options):
    """The training and test positions, read off the table that `split` gives."""
    table = split(DATA.with_row_index("position"), id="id", **options)
    if options["method"] == "kfold":
        return [
            (rows.remove(fold=k)["position"].to_list(), rows.filter(fold=k)["position"].to_list())
            for rows in table.partition_by("repeat")
            for k in range(options.get("folds", 5))
        ]
    places = [name for name in ("repeat", "fold") if name in table.columns]
    return [
        (
            [
                row["position"]
                for row in rows.filter(role="train").iter_rows(named=True)
                for _ in range(row.get("draws", 1))
            ],
            rows.filter(role="test")["position"].to_list(),
        )
        for rows in (table.partition_by(places) if places else [table])
    ]


@each_split
def test_scikit_learn_gets_the_split_that_split_writes(options):
    splitter, expected = cv(DATA, id="id", **options), by_hand(options)
    assert positions(splitter) == expected
    assert splitter.get_n_splits() == len(expected)
    scores = [Ridge().fit(X[train], Y[train]).score(X[test], Y[test]) for train, test in expected]
    assert cross_val_score(Ridge(), X, Y, cv=splitter) == pytest.approx(scores)


@pytest.mark.parametrize("routing", [False, True])
def test_it_serves_searches_and_survives_copying(routing):
    splitter = cv(DATA, method="kfold", id="id")
    assert positions(pickle.loads(pickle.dumps(splitter))) == positions(splitter)
    with sklearn.config_context(enable_metadata_routing=routing):
        search = clone(GridSearchCV(Ridge(), {"alpha": [1, 1e4]}, cv=splitter)).fit(X, Y)
        assert (search.best_params_, search.n_splits_) == ({"alpha": 1}, 5)
        assert RidgeCV([1, 1e4], cv=splitter).fit(X, Y).alpha_ == 1
        assert cross_val_predict(Ridge(), X, Y, cv=splitter).shape == Y.shape


@each_split
@pytest.mark.parametrize("name", ["splits.parquet", "splits.csv"])
def test_a_stored_split_is_matched_by_id(options, name, tmp_path):
    split(DATA.reverse(), id="id", index_only=True, out=tmp_path / name, **options)
    assert positions(cv(DATA, splits=tmp_path / name, id="id")) == by_hand(options)


def test_a_stored_split_may_hold_more_rows_than_the_data():
    stored = split(DATA, method="holdout", id="id")
    [(_, test)] = positions(cv(DATA.head(30), splits=stored, id="id"))
    assert test == (stored.head(30)["role"] == "test").arg_true().to_list()


FOLDS = split(DATA, method="kfold", id="id", index_only=True)


@pytest.mark.parametrize(
    ("splits", "options", "message"),
    [
        (FOLDS, {"id": None}, "with id="),
        (FOLDS, {"folds": 3}, "Leave out 'folds'"),
        (FOLDS.remove(id=7), {}, "no place for 1 of the 60 rows, such as id '7'"),
        (
            pl.concat([FOLDS, FOLDS.filter(id=7).with_columns(pl.col("fold") + 1)]),
            {},
            "id '7' more",
        ),
        (split(DATA, method="holdout"), {"id": "at"}, "more than one place"),
        (DATA, {}, "not what `split` writes"),
        (FOLDS.with_columns(fold=-1), {}, "'fold' must be a whole number"),
        (FOLDS.with_columns(pl.col("fold") / 2), {}, "'fold' must be a whole number"),
        (DATA.with_columns(role=pl.lit("valid")), {}, "'role' must be train or test"),
        (DATA.with_columns(role=pl.lit("train")), {}, "no test rows in the holdout"),
        (FOLDS.with_columns(fold=2), {}, "no train rows in repeat 0, fold 2"),
    ],
)
def test_a_faulty_stored_split_is_refused(splits, options, message):
    with pytest.raises(InputError, match=message):
        positions(cv(DATA, splits=splits, **{"id": "id"} | options))


def test_other_rows_than_the_splits_are_refused():
    with pytest.raises(InputError, match="X has 50 rows, but the split was made for 60"):
        cross_val_score(Ridge(), X[:50], Y[:50], cv=cv(DATA, method="kfold"))


def test_groups_are_not_silently_ignored():
    with pytest.warns(EvalframeWarning, match="cluster="):
        cross_val_score(Ridge(), X, Y, groups=DATA["at"], cv=cv(DATA, method="kfold"))
