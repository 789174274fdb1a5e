"""Trees as members of bagging, averaging and boosting."""

import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.datasets import make_friedman1
from sklearn.ensemble import ExtraTreesRegressor, RandomForestRegressor

import fastcommittee as fc
from fastcommittee._tables.encodings.features import FeatureMap
from fastcommittee._trees.cart import grower, nodes

SHALLOW = fc.TreeClassifier(max_depth=3)
COMMITTEES = [
    fc.BaggingClassifier(fc.TreeClassifier(max_features="sqrt"), 6),
    fc.BaggingClassifier(SHALLOW, 6, max_features=2, combine="vote"),
    fc.BaggingClassifier(SHALLOW, 6, bootstrap_features=True, combine="best"),
    fc.BaggingRegressor(fc.TreeRegressor(), 20, max_features=3, oob_score=True),
    fc.AveragingClassifier(fc.TreeClassifier(max_features=1), 4, combine="best"),
    fc.AveragingRegressor(fc.TreeRegressor(max_features=1), 4),
    fc.AdaBoostClassifier(SHALLOW, n_estimators=5),
    fc.AdaBoostClassifier(SHALLOW, n_estimators=5, algorithm="SAMME.R"),
    fc.AdaBoostClassifier(SHALLOW, n_estimators=5, sampling="resample"),
    fc.AdaBoostRegressor(fc.TreeRegressor(max_depth=3), n_estimators=5),
]


class PlainClassifier(fc.TreeClassifier):
    """A subclass goes through ``fit`` and ``predict``, as any estimator does."""


class PlainRegressor(fc.TreeRegressor):
    pass


def examples(model, n_rows=300):
    rng = np.random.default_rng(0)
    X = rng.integers(6, size=(n_rows, 4)).astype(float)
    y = X[:, 0] * (X[:, 1] % 2) + X[:, 2] + rng.normal(size=n_rows)
    X[rng.random(n_rows) < 0.1, 2] = np.nan
    return X, np.array(list("abc"))[np.digitize(y, [2, 5])] if is_classifier(
        model
    ) else y


def as_frame(X):
    frame = pd.DataFrame(X, columns=["size", "code", "age", "town"])
    towns = "town " + frame["town"].astype(int).astype(str)
    return frame.assign(code=pd.Categorical(frame["code"]), town=towns)


def seeded(model, **parameters):
    return clone(model).set_params(random_state=0, **parameters)


def finest(model, X):
    return getattr(model, "predict_proba", model.predict)(X)


@pytest.mark.parametrize("model", COMMITTEES)
def test_fused_members_agree_with_trees_fitted_one_by_one(model):
    X, y = examples(model)
    plain = PlainClassifier if is_classifier(model) else PlainRegressor
    twin = seeded(model, estimator=plain(**model.estimator.get_params()))
    assert_allclose(finest(seeded(model).fit(X, y), X), finest(twin.fit(X, y), X))


@pytest.mark.parametrize("model", COMMITTEES)
def test_a_frame_is_read_and_binned_once(model, monkeypatch):
    X, y = examples(model)
    declared = seeded(model, estimator__categorical_features=[1, 3]).fit(X, y)
    calls = []
    for owner, name in (FeatureMap, "rows_of"), (grower, "bin_matrix"):
        real = getattr(owner, name)
        monkeypatch.setattr(
            owner, name, lambda *a, real=real, **k: calls.append(1) or real(*a, **k)
        )
    fitted = seeded(model).fit(as_frame(X), y)
    found = finest(fitted, as_frame(X))
    assert len(calls) == 3
    assert_array_equal(found, finest(declared, X))


@pytest.mark.parametrize("model", COMMITTEES)
def test_threads_and_blocks_give_the_same_bits(model, monkeypatch):
    X, y = examples(model)
    expected = finest(seeded(model).fit(X, y), X)
    monkeypatch.setattr(nodes, "BLOCK_VALUES", 100)
    monkeypatch.setattr(nodes, "LEAST_BLOCK", 10)
    fitted = seeded(model, n_jobs=3).fit(X, y)
    assert_array_equal(finest(fitted, X), expected)
    assert_array_equal(finest(fitted, sparse.csr_array(X)), expected)


def test_processes_give_the_same_bits():
    X, y = examples(model := COMMITTEES[0])
    with parallel_config("loky"):
        fitted = seeded(model, n_jobs=2).fit(as_frame(X), y)
    expected = finest(seeded(model).fit(as_frame(X), y), as_frame(X))
    assert_array_equal(finest(fitted, as_frame(X)), expected)


def test_a_member_works_alone_on_its_own_columns():
    X, y = examples(model := COMMITTEES[1])
    forest, frame = seeded(model).fit(as_frame(X), y), as_frame(X)
    answers = forest.predict_members(frame)
    for tree, columns, own in zip(
        forest, forest.estimators_features_, answers, strict=True
    ):
        assert_array_equal(tree.predict_proba(frame.iloc[:, columns]), own)
        assert tree.export_text().split()[0] in frame.columns[columns]


@pytest.mark.parametrize("max_features", [3, 1.0])
def test_a_warm_start_may_bring_other_levels(max_features):
    forest = fc.BaggingRegressor(fc.TreeRegressor(), 2, max_features=max_features)
    X, y = examples(forest)
    forest, frame = seeded(forest, warm_start=True).fit(as_frame(X), y), as_frame(X)
    before = forest.predict_members(frame)
    forest.set_params(n_estimators=4).fit(as_frame(X[:40]), y[:40])
    after = forest.predict_members(frame)
    assert_array_equal(after[:2], before)
    assert_allclose(forest.predict(frame), after.mean(axis=0))


@pytest.mark.parametrize("model", [COMMITTEES[i] for i in (5, 6, 9)])
def test_rows_of_weight_zero_are_absent(model):
    X, y = examples(model)
    X[200:, 0], X[200:, 3] = X[200:, 0] + 0.5, 9
    weighted = seeded(model).fit(as_frame(X), y, np.arange(300) < 200)
    dropped = seeded(model).fit(as_frame(X)[:200], y[:200])
    assert_allclose(finest(weighted, as_frame(X)), finest(dropped, as_frame(X)))


def test_boosting_stops_on_a_frame():
    X, y = examples(model := COMMITTEES[6])
    frame = as_frame(X)
    model = seeded(model).fit(frame[:200], y[:200], X_val=frame[200:], y_val=y[200:])
    assert model.score(frame[200:], y[200:]) == max(model.validation_scores_) > 0.6


def test_filtering_takes_trees():
    X, y = examples(SHALLOW, 2000)
    model = fc.BoostingByFilteringClassifier(SHALLOW, random_state=0)
    assert model.fit(as_frame(X), y).score(as_frame(X), y) > 0.6


def test_a_forest_is_as_good_as_scikit_learns():
    X, y = make_friedman1(3000, noise=1, random_state=0)
    ours = fc.BaggingRegressor(fc.TreeRegressor(max_features="sqrt"), 60)
    theirs = RandomForestRegressor(60, max_features="sqrt")
    errors = [
        np.std(seeded(model).fit(X[:1000], y[:1000]).predict(X[1000:]) - y[1000:])
        for model in (ours, theirs)
    ]
    assert errors[0] == pytest.approx(errors[1], rel=0.05)


def test_random_thresholds_make_extremely_randomised_trees():
    X, y = make_friedman1(3000, noise=0.3, random_state=0)
    errors = [
        1 - model.fit(X[:1000], y[:1000]).score(X[1000:], y[1000:])
        for model in (
            fc.AveragingRegressor(
                fc.TreeRegressor(splitter="random"), 60, random_state=0
            ),
            ExtraTreesRegressor(60, random_state=0),
            fc.AveragingRegressor(fc.TreeRegressor(), 60, random_state=0),
        )
    ]
    assert errors[0] == pytest.approx(errors[1], rel=0.1)
    assert errors[0] < errors[2] / 2
