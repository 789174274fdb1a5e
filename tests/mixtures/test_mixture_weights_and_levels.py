"""Weights that are not counts are relative, and a category is one whatever its labels."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fastcommittee import MixtureOfExpertsClassifier as Classifier
from fastcommittee import MixtureOfExpertsRegressor as Regressor

QUICK = {"n_init": 2, "random_state": 0}


def two_lines(rng, n_rows=300):
    X = rng.uniform(-1, 1, (n_rows, 1))
    return X, np.abs(X[:, 0]) + 0.05 * rng.standard_normal(n_rows)


@pytest.mark.parametrize("spread", [0, 1])
@pytest.mark.parametrize("total", [1, 1e6 + 0.1])
def test_a_search_finds_two_experts_at_any_scale_of_the_weights(rng, spread, total):
    (X, y), weights = two_lines(rng), rng.lognormal(0, spread, 300)
    model = Regressor("auto", max_experts=4, alpha=0, gate_alpha=1e-6, **QUICK)
    assert model.fit(X, y, weights * total / weights.sum()).n_experts_ == 2


@pytest.mark.parametrize("groups", [{}, {"group_feature": 1, "gate": "constant"}])
@pytest.mark.parametrize("estimator", [Regressor, Classifier])
def test_the_scale_of_relative_weights_changes_nothing(rng, estimator, groups):
    (X, y), weights = two_lines(rng), rng.uniform(0.2, 2, 300)
    X = np.column_stack([X, np.arange(300) // 5])
    y = y + rng.normal(0, 0.2, 300) > 0.5 if estimator is Classifier else y
    found = []
    for scale in 1, 2.0**-40, 2.0**10, 2.0**70:
        given = X, y, weights * scale
        model = estimator(2, alpha=1, max_iter=10, **groups, **QUICK).fit(*given)
        criteria = model.bic(*given), model.aic(*given), model.icl(*given)
        errors = model.summary(*given).covariance.ravel()
        fitted = model.coef_.ravel().copy()
        streamed = model.partial_fit(X, y, sample_weight=given[2]).coef_.ravel()
        found.append([*fitted, *criteria, *errors, *streamed])
    assert_allclose(found, [found[0]] * 4, rtol=1e-9)


def test_equal_shares_are_no_weights_and_whole_weights_are_counts(rng):
    X, y = two_lines(rng)
    model = Regressor(2, **QUICK).fit(X, y)
    assert model.bic(X, y, np.full(300, 1 / 300)) == pytest.approx(model.bic(X, y))
    twice = model.bic(np.vstack([X, X]), np.tile(y, 2))
    assert model.bic(X, y, np.full(300, 2.0)) == pytest.approx(twice)


def test_errors_under_uneven_weights_are_those_of_a_weighted_mean(rng):
    X, weights = rng.normal(size=(2000, 1)), rng.exponential(size=2000)
    y = rng.normal(size=2000)
    model = Regressor(1, expert_features=[]).fit(X, y, weights)
    variance = model.summary(X, y, weights).covariance[0, 0]
    assert variance == pytest.approx(weights @ weights / weights.sum() ** 2, rel=0.15)


@pytest.mark.parametrize("n_levels", [2, 6, 50])
def test_a_categorical_of_integers_has_an_effect_for_each_level(rng, n_levels):
    codes, effects = rng.integers(n_levels, size=800), rng.permutation(n_levels)
    X = pd.DataFrame({"shop": pd.Categorical(7 * codes + 1), "x": rng.normal(size=800)})
    y = effects[codes] / effects.std() + X["x"] + rng.normal(0, 0.1, 800)
    model = Regressor(1).fit(X, y)
    assert len(model.input_names_["expert"]) == n_levels
    assert model.score(X, y) > 0.99
    assert_array_equal(model.predict(X.astype({"shop": int})), model.predict(X))


@pytest.mark.parametrize("container", [np.asarray, pd.DataFrame, np.ndarray.tolist])
def test_an_empty_column_is_left_out(rng, container):
    X, y = two_lines(rng)
    wider = container(np.insert(X, 0, np.nan, axis=1))
    expected = Regressor(2, **QUICK).fit(X, y).predict(X)
    assert_array_equal(Regressor(2, **QUICK).fit(wider, y).predict(wider), expected)
