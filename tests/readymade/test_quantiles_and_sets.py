"""Quantiles, conformal sets, and answers that keep the sign of the targets."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from fastcommittee import CommitteeClassifier, CommitteeRegressor

QUICK = {"hidden_layer_sizes": (32,), "max_iter": 40, "n_jobs": 1, "random_state": 0}


def test_costs_that_are_mostly_zero_get_no_negative_answer(rng):
    X = rng.normal(size=(4000, 4))
    cost = (X[:, 0] + rng.normal(size=4000) > 1.47) * rng.gamma(2, 500, 4000)
    y = np.column_stack([cost, cost - 1])
    model = CommitteeRegressor(5, **QUICK).fit(X[:1500], y[:1500])
    X, y = X[1500:], y[1500:]
    low, high = model.predict_interval(X)
    quantiles = model.predict_quantiles(X, [0.01, 0.5]).min(axis=1)
    mean, _ = model.predict(X, return_std=True)
    for values in model.predict(X), mean, low, quantiles, model.oof_prediction_:
        assert values[:, 0].min() == 0
        assert values[:, 1].min() <= -1
    assert model.predict(X)[:, 1].min() < -1
    assert low[:, 1].min() == -1  # where the targets pile up
    assert np.mean((low <= y) & (y <= high), axis=0).min() > 0.87


def test_quantiles_hold_their_share_and_never_cross(rng):
    X = rng.uniform(size=(6000, 2))
    y = X[:, 1] - 3 + (0.2 + X[:, 0]) * rng.exponential(size=6000)
    model = CommitteeRegressor(5, **QUICK).fit(X[:2000], y[:2000])
    levels = np.array([0.5, 0.05, 0.95, 0.25, 0.75])
    found = model.predict_quantiles(X[2000:], levels)
    assert_allclose((y[2000:, None] <= found).mean(axis=0), levels, atol=0.04)
    assert (np.diff(found[:, np.argsort(levels)]) > 0).all()
    assert_allclose(found[:, 1:3].T, model.predict_interval(X[2000:]), atol=0.03)


@pytest.mark.parametrize(
    "quantiles", [[0], [0.5, 1], [np.nan], [[0.5]], ["median"], 50]
)
def test_other_quantiles_are_refused(quantiles, rng):
    X = rng.normal(size=(30, 2))
    model = CommitteeRegressor(2, cv=2, **QUICK).fit(X, X[:, 0])
    with pytest.raises(ValueError, match="quantiles must be"):
        model.predict_quantiles(X, quantiles)


def test_too_few_rows_for_a_tail_are_named(rng):
    X = rng.normal(size=(30, 2))
    numbers = CommitteeRegressor(2, cv=2, **QUICK).fit(X, X[:, 0])
    with pytest.warns(UserWarning, match="30 held-out rows are too few"):
        numbers.predict_quantiles(X, [0.5, 0.99])
    classes = CommitteeClassifier(2, cv=2, **QUICK).fit(X, X[:, 0] > 0)
    with pytest.warns(UserWarning, match="hold every class"):
        assert classes.predict_set(X, 0.99).all()


def test_sets_cover_and_are_never_empty(rng):
    X = rng.normal(size=(6000, 5))
    y = (1.5 * X + rng.gumbel(size=X.shape)).argmax(axis=1)
    model = CommitteeClassifier(5, **QUICK).fit(X[:2000], y[:2000])
    X, y, rows = X[2000:], y[2000:], np.arange(4000)
    for coverage in 0.8, 0.9, 0.97:
        sets = model.predict_set(X, coverage)
        assert (sets.dtype, sets.shape) == (bool, (4000, 5))
        assert sets[rows, y].mean() == pytest.approx(coverage, abs=0.025)
    smallest = model.predict_set(X, 0.01)
    assert (smallest.sum(axis=1) == 1).all()
    assert smallest[rows, model.predict(X)].all()
