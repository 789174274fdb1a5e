"""Copies of a row stay together; equal rows that are separate observations do not."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.metrics import log_loss, recall_score
from sklearn.model_selection import KFold
from sklearn.neighbors import KNeighborsClassifier

import fastcommittee as fc
from fastcommittee._base.data.folds import hold_out, make_folds
from fastcommittee._base.data.training_data import TrainingData
from fastcommittee._tables.sources.table import Table

QUICK = {
    "hidden_layer_sizes": (32, 32),
    "max_iter": 100,
    "n_jobs": 1,
    "random_state": 0,
}
EAGER = {"learning_rate_init": 0.03, "max_iter": 40, "random_state": 0}


def repeated(rng, n, share=1.0, times=2):
    """Return the rows of a table in which a share of n rows are there several times."""
    extra = np.tile(np.arange(int(share * n)), times - 1)
    return rng.permutation(np.append(np.arange(n), extra))


def originals(X, y):
    return TrainingData(X, np.asarray(y)).originals


def tables_with_copies(rng):
    X, y = rng.normal(size=(300, 4)), rng.normal(size=300)
    levels = rng.integers(4, size=(300, 10))
    yield X, y
    yield X[:, :1], y > 0
    yield np.where(X > 1, np.nan, X), y > 0
    yield levels, y > 0
    yield levels[:, :2], y  # X is bound to repeat, but not with the same measurement
    yield X, np.column_stack([y, -y])


def test_copies_are_found(rng):
    for X, y in tables_with_copies(rng):
        rows = repeated(rng, 300, 0.5, 3)
        assert_array_equal(rows[originals(X[rows], y[rows])], rows)
        assert TrainingData(X[rows], y[rows]).n_copies == 300


@pytest.mark.parametrize(
    "dress",
    [
        sparse.csr_array,
        np.ndarray.tolist,
        lambda X: X.reshape(len(X), 2, 2),
        lambda X: pd.DataFrame(X).assign(town="Ely"),
        lambda X: np.column_stack([np.arange(len(X)), X]),
        lambda X: Table(pd.DataFrame(X).assign(id=[f"r{i}" for i in range(len(X))])),
    ],
)
def test_copies_are_found_in_any_table_and_behind_a_running_number(dress, rng):
    rows = repeated(rng, 100)
    X, y = rng.normal(size=(100, 4))[rows], rng.integers(2, size=100)[rows]
    assert TrainingData(dress(X), y).n_copies == 100


def tables_of_separate_observations(rng, n=2000):
    levels, noise = rng.integers([2, 3, 4], size=(n, 3)), rng.random(n)
    yield levels, noise < levels.sum(axis=1) / 6
    yield levels, levels.sum(axis=1) + rng.poisson(1, n)
    bits = rng.integers(2, size=(n, 8))
    yield bits, bits.sum(axis=1) % 2
    sparse_cells = rng.integers(4, size=(n, 7))
    yield sparse_cells, sparse_cells[:, 0]
    yield sparse_cells, noise < 0.5
    product = rng.integers(100, size=n)
    yield product[:, None], rng.normal(size=100)[product]
    yield np.eye(100)[product], product % 3
    yield rng.normal(size=(100, 5))[product], noise < product / 100


def test_equal_rows_that_chance_explains_are_no_copies(rng):
    for X, y in tables_of_separate_observations(rng):
        assert_array_equal(originals(X, y), np.arange(len(y)))


def test_a_row_of_weight_zero_is_no_original(rng):
    X, y = np.tile(rng.normal(size=(50, 2)), (2, 1)), np.zeros(100)
    assert TrainingData(X, y, np.repeat([0.0, 1.0], 50)).n_copies == 0


@pytest.mark.parametrize("has_groups", [False, True])
def test_no_split_parts_copies_or_groups(has_groups, rng):
    rows = repeated(rng, 300, 0.2)
    X, y = (
        rng.normal(size=(300, 3))[rows],
        rng.integers(3, size=300, dtype=np.int32)[rows],
    )
    groups = np.arange(360) // 3 if has_groups else None
    data = TrainingData(X, y, groups=groups, classes=np.arange(3))
    folds = (
        make_folds(data, data.present, 4, 0),
        make_folds(data, data.present, 4, 0, True),
    )
    for train, held in [hold_out(data, data.present, 0.2, 0), *folds[0], *folds[1]]:
        assert sorted([*train, *held]) == list(range(360))
        assert not set(rows[train]) & set(rows[held])
        assert groups is None or not set(groups[train]) & set(groups[held])


def test_copies_that_would_join_all_groups_are_named(rng):
    rows = repeated(rng, 100)
    X, y = rng.normal(size=(100, 3))[rows], rng.normal(size=100)[rows]
    model = fc.MLPRegressor(early_stopping=True, validation_fraction=0.3, max_iter=1)
    with pytest.warns(UserWarning, match="join the 5 groups into 1"):
        model.fit(X, y, groups=np.arange(200) % 5)


@pytest.mark.parametrize(("share", "times"), [(0.2, 2), (0.5, 2), (1, 2), (1, 3)])
def test_intervals_and_the_score_stay_honest(share, times, rng):
    X = rng.normal(size=(3400, 6))
    y, rows = X[:, 0] + 1.5 * rng.normal(size=3400), repeated(rng, 400, share, times)
    model = fc.CommitteeRegressor(5, **QUICK).fit(X[rows], y[rows])
    low, high = model.predict_interval(X[400:])
    assert 0.85 < np.mean((low <= y[400:]) & (y[400:] <= high)) < 0.95
    assert abs(model.oof_score_ - model.score(X[400:], y[400:])) < 0.1
    assert model.summary().n_copies == len(rows) - 400


def test_oversampling_is_as_with_groups_that_name_the_originals(read_table):
    X, y = read_table("credit-g")
    rare = np.flatnonzero(y[:700] == "bad")
    rows, found = np.r_[:700, rare, rare], []
    for groups in None, rows:
        model = fc.CommitteeClassifier(5, **QUICK).fit(
            X.iloc[rows], y[rows], groups=groups
        )
        recall = recall_score(y[700:], model.predict(X.iloc[700:]), pos_label="bad")
        found.append([model.oof_score_, recall])
    np.testing.assert_allclose(*found, atol=0.06)


def test_a_table_of_a_few_discrete_columns_loses_nothing(rng):
    X = rng.integers([2, 3, 4], size=(6000, 3))
    chance = rng.uniform(0.1, 0.9, (2, 3, 4))[tuple(X.T)]
    y = rng.random(6000) < chance
    model = fc.CommitteeClassifier(5, **QUICK).fit(X[:2000], y[:2000])
    best = log_loss(y[2000:], chance[2000:])
    assert log_loss(y[2000:], model.predict_proba(X[2000:])) < best + 0.02
    assert model.summary().n_copies == 0


@pytest.fixture
def noise(rng):
    """Labels that nothing predicts, on rows that are each there three times."""
    rows = repeated(rng, 200, times=3)
    return rng.normal(size=(200, 30))[rows], rng.integers(2, size=200)[rows]


@pytest.mark.filterwarnings("ignore:Some inputs do not have OOB")
@pytest.mark.parametrize(
    ("model", "attribute"),
    [
        (
            fc.MLPClassifier(early_stopping=True, validation_fraction=0.3, **EAGER),
            "validation_scores_",
        ),
        (
            fc.MLPClassifier(early_stopping="cv", cv=2, scoring="accuracy", **EAGER),
            "cv_scores_",
        ),
        (
            fc.AveragingClassifier(
                KNeighborsClassifier(1),
                1,
                combine="best",
                validation_fraction=0.3,
                random_state=0,
            ),
            "validation_scores_",
        ),
        (fc.BaggingClassifier(None, 40, oob_score=True, random_state=0), "oob_score_"),
    ],
)
def test_no_estimator_scores_itself_on_copies(model, attribute, noise):
    assert np.max(getattr(model.fit(*noise), attribute)) < 0.68


def test_target_means_do_not_see_a_rows_target_through_its_copy(rng):
    rows = repeated(rng, 400, times=3)
    X = pd.DataFrame({"x": rng.normal(size=400), "shop": rng.integers(200, size=400)})
    X, y = X.iloc[rows], rng.normal(size=400)[rows]
    encoded = fc.TableEncoder(["shop"]).fit_transform(X, y)
    assert abs(np.corrcoef(encoded[:, -1], y)[0, 1]) < 0.2


@pytest.mark.parametrize(
    "model",
    [
        fc.CommitteeClassifier(2, cv=KFold(2), max_iter=1),
        fc.MLPClassifier(early_stopping="cv", cv=KFold(2), max_iter=1),
    ],
)
def test_a_splitter_of_the_users_that_parts_copies_is_named(model, noise):
    with pytest.warns(UserWarning, match="rows that cv holds out are copies"):
        model.fit(*noise)


@pytest.mark.parametrize("n_settings", [24, 40, 96])
def test_settings_that_come_again_and_again_are_no_copies(n_settings, rng):
    setting = rng.integers(n_settings, size=2500)
    angle, y = 2 * np.pi * setting / n_settings, rng.normal(size=n_settings)[setting]
    for X in angle[:, np.newaxis], np.column_stack([np.sin(angle), np.cos(angle)]):
        model = fc.CommitteeRegressor(families=["trees"], cv=2, effort="fast", n_jobs=1)
        assert model.fit(X[:2000], y[:2000]).summary().n_copies == 0
        assert model.score(X[2000:].round(10), y[2000:]) > 0.95


def test_many_copies_of_wide_or_of_some_rows_are_still_copies(rng):
    X, y = rng.normal(size=(200, 6)), rng.normal(size=200)
    rows = repeated(rng, 200, times=10)
    assert TrainingData(X[rows], y[rows]).n_copies == 1800
    rows = repeated(rng, 200, share=0.1, times=50)
    assert TrainingData(X[rows, :1], y[rows]).n_copies == 980
