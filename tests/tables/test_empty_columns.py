"""A column that tells no rows apart changes no fit, wherever it stands."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone, is_classifier

import fastcommittee as fc

N_ROWS = 200
TREE = fc.TreeRegressor(max_features="sqrt")
MODELS = {
    "boosted": fc.BoostedTreesRegressor(max_iter=10),
    "quantile": fc.BoostedTreesRegressor(max_iter=5, loss="quantile", quantile=0.8),
    "depthwise": fc.BoostedTreesClassifier(max_iter=5, growth="depthwise"),
    "tree": TREE,
    "stump": fc.StumpClassifier(),
    "forest": fc.BaggingRegressor(TREE, 3),
    "subspaces": fc.BaggingRegressor(TREE, 3, max_features=0.7),
    "all columns": fc.BaggingRegressor(TREE, 3, max_features=3),
    "drawn stumps": fc.BaggingClassifier(
        fc.StumpClassifier(), 3, bootstrap_features=True
    ),
    "averaged": fc.AveragingRegressor(TREE, 2),
    "adaboost": fc.AdaBoostRegressor(TREE, n_estimators=3),
    "committee": fc.CommitteeRegressor(n_estimators=2, cv=2, max_iter=2),
}


def answers(name, X, y):
    model = clone(MODELS[name])
    if "random_state" in model.get_params():
        model.set_params(random_state=0)
    if is_classifier(model):
        return model.fit(X, y > 0).predict_proba(X)
    return model.fit(X, y).predict(X)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("name", MODELS)
def test_the_same_fit(rng, name):
    X = rng.normal(size=(N_ROWS, 3))
    y = X[:, 0] * X[:, 1] + X[:, 2] + rng.normal(size=N_ROWS)
    padded = np.insert(X, [0, 2, 3], [np.nan, 7, np.nan], axis=1)
    assert_array_equal(answers(name, padded, y), answers(name, X, y))
    frame = pd.DataFrame(X[:, :2], columns=["a", "b"])
    frame["town"] = rng.choice(list("uvwxyz"), N_ROWS)
    padded = frame.assign(last=None)
    padded.insert(0, "first", "")
    padded.insert(2, "constant", "same")
    assert_array_equal(answers(name, padded, y), answers(name, frame, y))


@pytest.mark.parametrize("name", ["boosted", "tree"])
def test_the_other_columns_keep_their_credit(rng, name):
    X = rng.normal(size=(N_ROWS, 3))
    model = clone(MODELS[name]).set_params(random_state=0)
    expected = model.fit(X, y := X @ [1, 2, 3]).feature_importances_
    model.fit(np.insert(X, 1, np.nan, axis=1), y)
    np.testing.assert_allclose(model.feature_importances_, np.insert(expected, 1, 0))


def test_bagging_draws_no_empty_column_for_any_member(rng):
    X = rng.normal(size=(N_ROWS, 3))
    y, padded = X @ [1, 2, 3], np.insert(X, 1, np.nan, axis=1)
    bag = fc.BaggingRegressor(MODELS["boosted"], 3, max_features=0.7, random_state=0)
    assert_array_equal(bag.fit(padded, y).predict(padded), bag.fit(X, y).predict(X))


def test_a_warm_start_beside_an_empty_column(rng):
    X = np.c_[np.full(N_ROWS, np.nan), rng.normal(size=(N_ROWS, 3))]
    y = X[:, 1:] @ [1, 2, 3]
    whole = fc.BoostedTreesRegressor(max_iter=8, early_stopping=False, random_state=0)
    warm = clone(whole).set_params(max_iter=4, warm_start=True).fit(X, y)
    warm.set_params(max_iter=8).fit(X, y)
    assert_array_equal(warm.predict(X), whole.fit(X, y).predict(X))
