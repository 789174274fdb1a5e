"""max_time is kept or the fit says why not, and a useless model says that it is."""

import itertools
import warnings
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.exceptions import ConvergenceWarning

from fastcommittee import CommitteeClassifier, CommitteeRegressor
from fastcommittee._boosting.gradient import booster
from fastcommittee._networks.training import trainer as network_training
from fastcommittee._readymade.derived import residuals
from fastcommittee._readymade.families import trees
from fastcommittee._readymade.selection import budget, race, schedule

QUICK = {"cv": 3, "hidden_layer_sizes": (16,), "n_jobs": 1, "random_state": 0}


@pytest.fixture
def clock(monkeypatch):
    """Return a function that makes a time pass whenever the clock is read."""

    def start(tick):
        ticks = itertools.count(0, tick)
        modules = budget, race, schedule, network_training, trees, residuals, booster
        for module in modules:
            monkeypatch.setattr(
                module, "time", SimpleNamespace(monotonic=ticks.__next__)
            )
        return ticks.__next__

    return start


def sum_of_a_few(rng, n_rows, n_columns):
    X = rng.standard_normal((n_rows, n_columns), np.float32)
    return X, X[:, :5].sum(axis=1)


@pytest.mark.parametrize("time_feature", [None, 5])
def test_time_goes_first_to_one_good_network(time_feature, clock, rng):
    X, y = sum_of_a_few(rng, 400, 6)
    now = clock(1)
    model = CommitteeRegressor(
        9, max_time=100, max_iter=99, time_feature=time_feature, **QUICK
    )
    model.fit(X, y)
    assert 60 < now() < 110
    assert model.stop_reason_ == "max_time"
    assert time_feature or len(model.estimators_) == 1
    assert model.score(X, y) > 0.95
    assert 0.1 < np.isfinite(model.oof_prediction_).mean() < 0.34


def test_members_are_planned_only_as_there_is_time(clock, rng):
    now = clock(1)
    model = CommitteeRegressor(1_000_000, max_time=500, max_iter=10, **QUICK)
    model.set_params(families=["networks"])
    model.fit(*sum_of_a_few(rng, 200, 5))
    assert now() < 550
    assert 20 < len(model.estimators_) < 45


@pytest.mark.parametrize("max_time", [1e6, 1e300])
def test_time_to_spare_changes_nothing(max_time, rng):
    X, y = sum_of_a_few(rng, 300, 5)
    free = CommitteeRegressor(7, max_iter=10, **QUICK).fit(X, y)
    bound = CommitteeRegressor(7, max_iter=10, max_time=max_time, **QUICK).fit(X, y)
    assert_array_equal(bound.predict_interval(X), free.predict_interval(X))
    assert bound.stop_reason_ == free.stop_reason_


@pytest.mark.parametrize("n_columns", [500, 5000])
def test_a_wide_table_gets_a_useful_model_in_a_few_epochs(n_columns, clock, rng):
    X, y = sum_of_a_few(rng, 5300, n_columns)
    clock(0.05)
    model = CommitteeRegressor(max_time=2, n_jobs=1, random_state=0).fit(
        X[300:], y[300:]
    )
    assert model.n_iter_ <= 2 / 0.05
    assert model.score(X[:300], y[:300]) > 0.8
    assert "strongest inputs" in str(model.summary())
    assert model.encoder_.kinds_.count("unused") == n_columns - 500


def test_choosing_among_many_columns_does_not_flatter_the_score(clock, rng):
    X, y = sum_of_a_few(rng, 2000, 3000)
    clock(0.05)
    model = CommitteeRegressor(max_time=1, n_jobs=1, random_state=0)
    with pytest.warns(ConvergenceWarning, match="no better than a constant"):
        model.fit(X, rng.permutation(y))


def test_a_sample_is_of_the_rows_that_have_weight(clock, rng):
    X, y = sum_of_a_few(rng, 60_000, 50)
    weights = np.arange(60_000) % 2
    clock(0.005)
    model = CommitteeRegressor(max_time=0.2, n_jobs=1, random_state=0).fit(
        X, y, weights
    )
    assert np.isnan(model.oof_prediction_[::2]).all()
    assert model.score(X[:500], y[:500]) > 0.8


def test_a_long_table_is_sampled_with_every_class(clock, rng):
    X, y = sum_of_a_few(rng, 200_000, 50)
    labels = np.where(np.arange(len(y)) < 2, 2, y > 0)
    clock(0.02)
    model = CommitteeClassifier(max_time=0.5, n_jobs=1, random_state=0).fit(X, labels)
    assert model.predict_proba(X[:5]).shape == (5, 3)
    assert model.score(X[:1000], labels[:1000]) > 0.9
    assert 0 < np.isfinite(model.oof_prediction_[:, 0]).mean() < 0.03
    assert "time for a sample of 1" in str(model.summary())


@pytest.mark.parametrize("kind", [CommitteeClassifier, CommitteeRegressor])
def test_a_late_fit_says_what_could_not_be_cut(kind, rng):
    X, y = sum_of_a_few(rng, 200, 5)
    with pytest.warns(
        ConvergenceWarning, match="more than max_time=1e-09: .* on reading"
    ):
        model = kind(max_time=1e-9, **QUICK).fit(X, (y > 0).astype(int))
    assert np.isfinite(model.predict(X)).all()


@pytest.mark.parametrize("kind", [CommitteeClassifier, CommitteeRegressor])
@pytest.mark.parametrize("is_shuffled", [True, False])
def test_a_model_no_better_than_a_constant_says_so(kind, is_shuffled, rng):
    X, y = sum_of_a_few(rng, 400, 8)
    y = (rng.permutation(y) if is_shuffled else y) > 0
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        kind(3, max_iter=30, **QUICK).fit(X, y)
    is_named = any("no better than a constant" in str(one.message) for one in caught)
    assert is_named == is_shuffled


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", [CommitteeClassifier, CommitteeRegressor])
def test_a_constant_target_is_no_failure(kind, rng):
    model = kind(3, max_iter=3, **QUICK).fit(rng.normal(size=(50, 2)), np.full(50, 7))
    assert model.predict([[0, 0]]) == pytest.approx(7)
