import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from polars.testing import assert_frame_equal
from scipy import sparse
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    RepeatedStratifiedKFold,
    ShuffleSplit,
    TimeSeriesSplit,
    cross_val_predict,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from evalframe import EvalframeWarning, InputError, cross_predict, cv

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(90, 3))
AMOUNT = X.sum(axis=1) + RANDOM.normal(size=90)
FLAG = (AMOUNT > 0).astype(int)
GRADE = np.digitize(AMOUNT, [-1, 1])
DATA = pl.DataFrame({"id": np.arange(90) + 100, "user": np.arange(90) // 3})
FOLDS = cv(DATA, method="kfold", folds=3, id="id")


class Memory:
    """Predicts the total of all the truth it was ever fitted on."""

    def __init__(self):
        self.seen = []

    def fit(self, X, y):
        self.seen += y.tolist()

    def predict(self, X):
        return [sum(self.seen)] * len(X)


class Commonest:
    def fit(self, X, y):
        self.label = max(sorted(y), key=list(y).count)

    def predict(self, X):
        return [self.label] * len(X)


class OneScore(Commonest):
    def predict_proba(self, X):
        return np.full(len(X), 0.25)


def predicted(estimator, y, features=X, **options):
    return cross_predict(estimator, features, y, cv=FOLDS, **options).sort("id")


def reference(estimator, y, method="predict"):
    return cross_val_predict(estimator, X, y, cv=FOLDS, method=method)


@pytest.mark.parametrize(
    ("labels", "positive"),
    [([0, 1], None), ([-1, 1], None), ([False, True], None), ([0.0, 1.0], None),
     (["ok", "fraud"], "fraud"), (["no", "yes"], "yes"), ([1, 0], 0)],
)  # fmt: skip
def test_binary_scores_are_for_the_positive_label(labels, positive):
    y = np.array(labels)[FLAG]
    table = predicted(GaussianNB(), y, positive=positive)
    assert table.columns == ["id", "model", "repeat", "fold", "y_true", "y_pred", "y_score"]
    assert table["model"].unique().to_list() == ["GaussianNB"]
    assert table["y_true"].to_list() == FLAG.tolist()
    assert table["y_pred"].to_list() == reference(GaussianNB(), FLAG).tolist()
    assert np.allclose(table["y_score"], reference(GaussianNB(), FLAG, "predict_proba")[:, 1])
    margins = predicted(RidgeClassifier(), y, positive=positive)["y_score"]
    assert np.allclose(margins, reference(RidgeClassifier(), FLAG, "decision_function"))


@pytest.mark.parametrize("labels", [["a", "b = c", "^d$"], [2, 10, 30]])
@pytest.mark.parametrize(
    ("estimator", "method"),
    [(GaussianNB(), "predict_proba"), (RidgeClassifier(), "decision_function")],
)
def test_each_class_has_a_score(labels, estimator, method):
    table = predicted(estimator, np.array(labels)[GRADE])
    names = np.array(labels).astype(str)
    assert table["y_true"].to_list() == names[GRADE].tolist()
    assert table["y_pred"].to_list() == names[reference(estimator, GRADE)].tolist()
    scores = np.column_stack([table[f"y_score_{name}"] for name in names])
    assert np.allclose(scores, reference(estimator, GRADE, method))


def test_a_class_that_a_fit_never_saw_has_probability_zero():
    y = np.where(np.arange(90) == 0, -5, GRADE)
    table = predicted(LogisticRegression(), y)
    assert table.filter(fold=table["fold"][0])["y_score_-5"].unique().to_list() == [0]
    assert np.allclose(table.select("^y_score_.*$").sum_horizontal(), 1)
    with pytest.raises(InputError, match="no score for each of the 4 classes"):
        predicted(RidgeClassifier(), y)


@pytest.mark.parametrize("y", [AMOUNT, GRADE, AMOUNT.astype(np.float32), pd.array(GRADE, "Int8")])
def test_regression(y):
    table = predicted(LinearRegression(), y)
    assert table.drop("id", "model", "repeat", "fold").dtypes == [pl.Float64] * 2
    assert table["y_true"].to_list() == list(y)
    assert np.allclose(table["y_pred"], reference(LinearRegression(), np.array(y, float)))


@pytest.mark.parametrize(
    ("options", "places"),
    [
        ({"method": "holdout"}, []),
        ({"method": "subsample", "repeats": 3}, ["repeat"]),
        ({"method": "kfold", "repeats": 2}, ["repeat", "fold"]),
        ({"method": "bootstrap", "repeats": 3}, ["repeat"]),
        ({"method": "time", "time": "id", "gap": 3}, ["fold"]),
    ],
)
def test_each_fit_is_fresh_and_sees_just_its_training_rows(options, places):
    splitter, estimator = cv(DATA, **options), Memory()
    table = cross_predict(estimator, X, AMOUNT, cv=splitter, include_train=True)
    assert table.columns == ["row", "model", *places, "role", "y_true", "y_pred"]
    assert np.array_equal(table["y_true"], AMOUNT[table["row"]])
    for rows, (train, test) in zip(
        table.partition_by("model", *places), splitter.split(), strict=True
    ):
        assert rows.filter(role="test")["row"].to_list() == test.tolist()
        assert rows.filter(role="train")["row"].to_list() == sorted(set(train))
        assert np.allclose(rows["y_pred"], AMOUNT[train].sum())
    assert estimator.seen == []
    tested = cross_predict(estimator, X, AMOUNT, cv=splitter)
    assert_frame_equal(tested, table.filter(role="test").drop("role"))


BACKWARDS = np.arange(90)[::-1]


@pytest.mark.parametrize(
    ("features", "y"),
    [
        (X.tolist(), FLAG.tolist()),
        (pd.DataFrame(X, index=BACKWARDS), pd.Series(FLAG, index=BACKWARDS, dtype="category")),
        (pl.DataFrame(X), pl.Series(FLAG)),
        (pl.DataFrame(X).to_arrow(), pa.array(FLAG)),
        (sparse.coo_matrix(X), FLAG.reshape(-1, 1)),
        (sparse.csr_array(X), FLAG.astype(object)),
    ],
)
def test_rows_are_taken_by_position_from_any_container(features, y):
    model = LogisticRegression()
    assert_frame_equal(predicted(model, y, features), predicted(model, FLAG))


def test_several_models_share_the_folds_and_the_kept_columns():
    keep = DATA.with_columns(region=pl.col("id") % 7).to_pandas()
    splitter = cv(DATA, method="kfold", id="id", cluster="user")
    models = {"bayes": GaussianNB(), "ridge": RidgeClassifier()}
    table = cross_predict(models, X, FLAG, cv=splitter, keep=keep)
    assert (table.columns[:3], table.columns[-1]) == (["id", "user", "model"], "region")
    assert table["region"].equals(table["id"] % 7)
    for name, model in models.items():
        alone = cross_predict({name: model}, X, FLAG, cv=splitter, keep=keep["region"])
        assert_frame_equal(table.filter(model=name), alone)


def test_any_column_name_is_carried_along():
    data = pl.DataFrame({"^a$": DATA["id"], "*": DATA["user"]})
    splitter = cv(data, method="holdout", id="^a$", cluster="*")
    keep = pl.DataFrame({"^a$": DATA["id"], "^b$": FLAG})
    table = cross_predict(GaussianNB(), X, FLAG, cv=splitter, keep=keep)
    assert (table.columns[:2], table.columns[-1]) == (["^a$", "*"], "^b$")
    assert table.get_column("^b$").to_list() == table["y_true"].to_list()


def test_a_model_without_scores_takes_them_from_all():
    with pytest.warns(EvalframeWarning, match="'plain' has neither predict_proba"):
        table = predicted({"bayes": GaussianNB(), "plain": Commonest()}, FLAG)
    assert table.columns[-1] == "y_pred"


def test_task_settles_what_whole_numbers_are():
    assert predicted(Commonest(), GRADE, task="multiclass")["y_pred"].dtype == pl.String
    assert predicted(Commonest(), GRADE, task="regression")["y_pred"].dtype == pl.Float64


def test_a_single_score_is_for_the_later_label():
    assert predicted(OneScore(), FLAG)["y_score"].unique().to_list() == [0.25]


def test_a_failed_fit_says_where():
    with pytest.raises(
        ValueError, match="'LogisticRegression' was being fitted for repeat 0, fold"
    ):
        predicted(LogisticRegression(), np.arange(90) == 0)


WORDS = np.array(["fraud", "ok"])[FLAG]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"cv": "kfold"}, "must be a number of folds"),
        ({"cv": 1}, "nothing to train on"),
        ({"cv": []}, "no splits"),
        ({"cv": [([0, 1], [10**6])]}, "row positions"),
        ({"cv": [([0, 1], [1, 2])]}, "tests 1 of the rows that it trains on"),
        ({"cv": 3, "groups": [1, 2]}, "but groups has 2"),
        ({"estimator": GaussianNB}, "not an estimator"),
        ({"estimator": {}}, "is empty"),
        ({"X": X[:5]}, "X has 5 rows"),
        ({"y": FLAG[:5]}, "y has 5 rows"),
        ({"y": "label"}, "not its name"),
        ({"y": X}, "one value a row"),
        ({"y": np.where(FLAG, 1, np.nan)}, "missing values"),
        ({"y": pd.Series(WORDS).where(FLAG == 1)}, "missing values"),
        ({"y": pd.Series(FLAG, dtype="boolean").where(FLAG == 1)}, "missing values"),
        ({"y": WORDS}, "which of 'fraud', 'ok' the score is for"),
        ({"y": WORDS, "positive": "Fraud"}, "which of 'fraud', 'ok' the score is for"),
        ({"y": WORDS, "positive": "fraud", "estimator": OneScore()}, "for either label"),
        ({"y": WORDS, "task": "regression"}, "needs numbers"),
        ({"y": GRADE, "positive": 1}, "positive= is for a binary task"),
        ({"y": GRADE, "task": "binary"}, "needs two labels"),
        ({"y": GRADE, "estimator": Commonest()}, "classes or quantities"),
        ({"y": GRADE, "estimator": make_pipeline(SVC(decision_function_shape="ovo"))}, "pairs"),
        ({"estimator": LinearRegression(), "task": "binary"}, "pass task='regression'"),
        ({"task": "classification"}, "cannot be 'classification'"),
        ({"keep": ["user"]}, "not names"),
        ({"keep": DATA.head(5)}, "keep has 5 rows"),
        ({"keep": DATA.reverse()}, "other values in 'id'"),
        ({"keep": DATA.rename({"user": "y_score_old"})}, "needs the name 'y_score_old'"),
        ({"keep": DATA.rename({"user": "Model"})}, "needs the name 'Model'"),
    ],
)
def test_bad_input(changes, message):
    with pytest.raises(InputError, match=message):
        cross_predict(**{"estimator": GaussianNB(), "X": X, "y": FLAG, "cv": FOLDS} | changes)


@pytest.mark.parametrize("splitter", [KFold(3, shuffle=True, random_state=0), GroupKFold(3)])
def test_scikit_learns_splitters_give_its_own_predictions(splitter):
    groups = DATA["user"].to_numpy() if isinstance(splitter, GroupKFold) else None
    expected = cross_val_predict(LinearRegression(), X, AMOUNT, cv=splitter, groups=groups)
    for given in (splitter, splitter.split(X, AMOUNT, groups)):
        table = cross_predict(LinearRegression(), X, AMOUNT, cv=given, groups=groups).sort("row")
        assert table["y_pred"].to_numpy() == pytest.approx(expected)


@pytest.mark.parametrize(
    ("splitter", "counts"),
    [
        (
            RepeatedStratifiedKFold(n_splits=3, n_repeats=2, random_state=0),
            {"repeat": 2, "fold": 3},
        ),
        (ShuffleSplit(4, test_size=0.5, random_state=0), {"repeat": 4}),
        (TimeSeriesSplit(3), {"fold": 3}),
    ],
)
def test_their_splits_are_numbered_as_ours_are(splitter, counts):
    table = cross_predict(GaussianNB(), X, FLAG, cv=splitter)
    assert {name: table[name].n_unique() for name in ("repeat", "fold") if name in table} == counts


def test_a_number_of_folds_is_stratified_for_labels_and_keeps_groups_whole():
    rare = (np.arange(90) < 10).astype(int)
    table = cross_predict(GaussianNB(), X, rare, cv=5)
    assert table["row"].sort().to_list() == list(range(90))
    assert table.group_by("fold").agg(pl.sum("y_true"))["y_true"].to_list() == [2] * 5
    counts = cross_predict(LinearRegression(), X, np.arange(90), cv=3, groups=DATA["user"])
    assert counts.n_unique(["cluster", "fold"]) == 30
