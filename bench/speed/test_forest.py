"""Workload J: a random forest of 100 full-depth trees on 100,000 x 20, in whole calls.

Each split draws the square root of the columns. A forest of ours must also come within 3%
of the error of scikit-learn's, on 100,000 other rows.
"""

import functools

import pytest
from sklearn.datasets import make_classification, make_friedman1
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

import fastcommittee as fc

from ..race import CORES, OURS, Case

N_ROWS, N_TREES = 100_000, 100
PEER = "scikit-learn"
FITS = {
    Case("J", "forest, classes", N_TREES, "tree", 5): "classes",
    Case("J", "forest, numbers", N_TREES, "tree"): "numbers",
}
PREDICTIONS = {
    Case("J", f"forest, {task}: prediction", N_ROWS, "row"): task
    for task in FITS.values()
}


@functools.cache
def data(task):
    """Return the training rows and the test rows, each with their targets."""
    if task == "classes":
        X, y = make_classification(2 * N_ROWS, 20, n_informative=10, random_state=0)
    else:
        X, y = make_friedman1(2 * N_ROWS, 20, noise=1, random_state=0)
    return (X[:N_ROWS], y[:N_ROWS]), (X[N_ROWS:], y[N_ROWS:])


@functools.cache
def forest(task, contender):
    """Return the one model that the tests of a task and a contender share."""
    settings = {"n_estimators": N_TREES, "n_jobs": CORES, "random_state": 0}
    if contender == PEER:
        peer = RandomForestClassifier if task == "classes" else RandomForestRegressor
        return peer(max_features="sqrt", **settings)
    if task == "classes":
        return fc.BaggingClassifier(fc.TreeClassifier(max_features="sqrt"), **settings)
    return fc.BaggingRegressor(fc.TreeRegressor(max_features="sqrt"), **settings)


def fitted(task, contender):
    model = forest(task, contender)
    return model if hasattr(model, "estimators_") else model.fit(*data(task)[0])


@pytest.mark.parametrize("contender", [OURS, PEER])
@pytest.mark.parametrize("case", FITS, ids=str)
def test_fit(race, case, contender):
    """Validation and binning are timed too."""
    model, (training, _) = forest(FITS[case], contender), data(FITS[case])
    race(lambda: model.fit(*training), rounds=3 if contender == OURS else 1)
    assert len(model.estimators_) == N_TREES


@pytest.mark.parametrize("contender", [OURS, PEER])
@pytest.mark.parametrize("case", PREDICTIONS, ids=str)
def test_predict(race, case, contender):
    model, (_, (X, _)) = fitted(PREDICTIONS[case], contender), data(PREDICTIONS[case])
    assert len(race(lambda: model.predict(X))) == N_ROWS


@pytest.mark.parametrize("task", FITS.values())
def test_the_errors_are_alike(task, capsys):
    """The error is the share of wrong labels, or 1 - R²."""
    ours, theirs = (1 - fitted(task, who).score(*data(task)[1]) for who in (OURS, PEER))
    with capsys.disabled():
        print(f"\nForest, {task}: error {ours:.5f}; {PEER}'s {theirs:.5f}")
    assert ours <= 1.03 * theirs
