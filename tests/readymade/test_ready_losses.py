"""The regressor's losses: each finds its own statistic, and keeps its intervals."""

import functools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import fastcommittee as fc

ALL = ["networks", "trees", "linear"]


def wild(rng, level):
    return (level + rng.normal(size=len(level))) * rng.choice(
        [1, 30], len(level), p=[0.98, 0.02]
    )


def claims(rng, level):
    return rng.gamma(rng.poisson(level / 20), 20)


# How the targets scatter about a level, which is what the loss should find.
DRAWS = {
    "absolute_error": wild,
    "huber": wild,
    "poisson": lambda rng, level: rng.poisson(level),
    "gamma": lambda rng, level: rng.gamma(3, level / 3),
    "tweedie": claims,
    "squared_log_error": lambda rng, level: (
        (1 + level) * rng.lognormal(0, 0.7, len(level)) - 1
    ),
}
EACH = pytest.mark.parametrize("loss", DRAWS)


def draw(loss, n_rows, seed):
    rng = np.random.default_rng(seed)
    X = rng.uniform(size=(n_rows, 2))
    level = 5 * np.exp(1.5 * X[:, 0])
    return X, DRAWS[loss](rng, level), level


@functools.cache
def fitted(loss):
    model = fc.CommitteeRegressor(
        loss=loss, families=ALL, effort="fast", random_state=0
    )
    return model.fit(*draw(loss, 3000, 0)[:2])


@EACH
def test_every_family_finds_the_statistic_of_the_loss(loss):
    model, (X, _, level) = fitted(loss), draw(loss, 1000, 1)
    for found in model.predict(X), *(model.predict_members(X, f).mean(0) for f in ALL):
        assert np.mean(found / level) == pytest.approx(1, abs=0.1)
    tolerance = 0.15 if loss == "tweedie" else 0.06
    assert np.abs(model.predict(X) / level - 1).mean() < tolerance


@EACH
def test_intervals_cover_under_every_loss(loss):
    model, (X, y, _) = fitted(loss), draw(loss, 10_000, 1)
    low, high = model.predict_interval(X)
    assert 0.87 < np.mean((low <= y) & (y <= high)) < 0.94
    assert (np.diff(model.predict_quantiles(X, [0.1, 0.5, 0.9])) >= 0).all()
    mean, std = model.predict(X, return_std=True)
    assert_array_equal(mean, model.predict(X))
    assert (std > 0).all()


@EACH
def test_a_network_alone_gives_the_users_units_or_their_log(loss):
    model, (X, *_) = fitted(loss), draw(loss, 50, 1)
    alone = model.estimators_[0].predict(model.encoder_.transform(X))
    alone = np.expm1(alone) if loss == "squared_log_error" else alone
    assert_allclose(alone, model.predict_members(X)[0], rtol=1e-4)


@EACH
def test_a_stored_model_keeps_its_loss(loss, tmp_path):
    model, (X, *_) = fitted(loss), draw(loss, 50, 1)
    fc.save(model, tmp_path / "model.fcm")
    found = fc.load(tmp_path / "model.fcm").predict_interval(X)
    assert_array_equal(found, model.predict_interval(X))


def test_under_the_log_error_the_density_is_lognormal():
    model, (X, y, level) = (
        fitted("squared_log_error"),
        draw("squared_log_error", 5000, 1),
    )
    truth = stats.lognorm.logpdf(1 + y, 0.7, scale=1 + level)
    assert model.log_likelihood(X, y).mean() == pytest.approx(truth.mean(), abs=0.02)


def test_an_exposure_goes_in_as_the_weight_of_a_rate(rng):
    X, exposure = rng.integers(2, size=(4000, 1)), rng.uniform(0.001, 1, 4000)
    counts = rng.poisson(exposure * (0.2 + 0.6 * X[:, 0]))
    model = fc.CommitteeRegressor(loss="poisson", effort="fast", random_state=0)
    model.fit(X, counts / exposure, exposure)
    expected = np.bincount(X[:, 0], counts) / np.bincount(X[:, 0], exposure)
    assert_allclose(model.predict([[0], [1]]), expected, atol=0.02)


@pytest.mark.parametrize(
    ("loss", "value", "message"),
    [
        ("poisson", -1, "none negative, but y holds -1"),
        ("tweedie", -1, "none negative, but y holds -1"),
        ("gamma", 0, "above 0, but y holds 0"),
        ("squared_log_error", -1, "above -1, but y holds -1"),
        ("quantile", 1, "The 'loss' parameter"),
    ],
)
def test_targets_outside_the_domain_are_refused(loss, value, message, rng):
    X, y = rng.normal(size=(30, 2)), np.append(np.ones(29), value)
    with pytest.raises(ValueError, match=message):
        fc.CommitteeRegressor(loss=loss).fit(X, y)


def test_counts_that_are_all_zero_are_refused_but_a_single_claim_is_not(rng):
    X, y = rng.normal(size=(60, 2)), np.zeros(60)
    model = fc.CommitteeRegressor(loss="poisson", effort="fast", random_state=0)
    with pytest.raises(ValueError, match="all of y is 0"):
        model.fit(X, y)
    y[7] = 3
    assert 0 <= model.fit(X, y).predict(X).mean() < 0.2
