"""Calibrated probabilities, deviations and intervals, against known truths."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit, log_softmax, softmax

from fastcommittee import CommitteeClassifier, CommitteeRegressor
from fastcommittee._readymade.uncertainty.calibration import calibrate
from fastcommittee._readymade.uncertainty.conformal import equally_weighted
from fastcommittee._readymade.uncertainty.residuals import Residuals

NOISES = {
    "even": lambda x, rng: 0.5 * rng.normal(size=len(x)),
    "uneven": lambda x, rng: (0.1 + x) * rng.normal(size=len(x)),
    "skewed": lambda x, rng: np.exp(2 * x + rng.normal(size=len(x))),
    "heavy": lambda x, rng: 0.3 * rng.standard_t(2.5, size=len(x)),
}


def draw(noise, n_rows, seed):
    rng = np.random.default_rng(seed)
    X = rng.uniform(size=(n_rows, 3))
    return X, np.sin(6 * X[:, 1]) + NOISES[noise](X[:, 0], rng)


@pytest.fixture(scope="module")
def models():
    return {
        noise: CommitteeRegressor(5, max_iter=40, random_state=0).fit(
            *draw(noise, 1500, 0)
        )
        for noise in NOISES
    }


@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize(
    ("coverage", "least", "most"), [(0.9, 0.87, 0.94), (0.5, 0.46, 0.56)]
)
def test_intervals_cover_new_rows(models, noise, coverage, least, most):
    X, y = draw(noise, 10_000, 1)
    low, high = models[noise].predict_interval(X, coverage)
    assert least < np.mean((low <= y) & (y <= high)) < most


@pytest.mark.parametrize("noise", ["uneven", "skewed"])
def test_intervals_are_wider_where_the_noise_is(models, noise):
    X, y = draw(noise, 10_000, 1)
    low, high = models[noise].predict_interval(X)
    quiet, loud = X[:, 0] < 0.25, X[:, 0] > 0.75
    assert (high - low)[loud].mean() > 2.5 * (high - low)[quiet].mean()
    for rows in quiet, loud:
        assert 0.83 < np.mean(((low <= y) & (y <= high))[rows]) < 0.97


def test_intervals_lean_with_the_skew(models):
    X, _ = draw("skewed", 1000, 1)
    (low, high), mean = (
        models["skewed"].predict_interval(X),
        models["skewed"].predict(X),
    )
    assert (high - mean > 1.5 * (mean - low)).all()


def test_the_deviation_is_the_noise_and_the_disagreement(models):
    model, (X, y) = models["uneven"], draw("uneven", 5000, 1)
    mean, std = model.predict(X, return_std=True)
    np.testing.assert_array_equal(mean, model.predict(X))
    assert np.median(np.abs(std / (0.1 + X[:, 0]) - 1)) < 0.15
    np.testing.assert_allclose(
        model.log_likelihood(X, y), stats.norm.logpdf(y, mean, std)
    )
    far = np.array([[-9.0, 9.0, 9.0]])
    assert model.disagreement(far)[0] > 2 * np.median(model.disagreement(X))
    assert model.predict(far, return_std=True)[1][0] > model.disagreement(far)[0]


def test_rows_get_the_same_interval_in_any_block(models):
    X, _ = draw("uneven", 90_000, 1)
    whole = np.array(models["uneven"].predict_interval(X))
    np.testing.assert_array_equal(
        whole[:, -5:], models["uneven"].predict_interval(X[-5:])
    )


@pytest.mark.parametrize(
    ("n_scores", "coverage", "expected"),
    [
        (19, 0.9, (1, 19)),
        (99, 0.9, (5, 95)),
        (100, 0.9, (5, 96)),
        (9, 0.9, (-np.inf, 9)),
    ],
)
def test_the_bounds_are_the_conformal_ranks(n_scores, coverage, expected):
    scores = np.arange(1.0, n_scores + 1).reshape(1, -1, 1)
    residuals = Residuals(scores, np.empty((0, 1)), np.array([[-np.inf], [np.inf]]))
    ends = residuals.interval(np.zeros((1, 1)), np.ones((1, 1)), coverage)
    assert tuple(ends.ravel()) == expected


def test_heavy_rows_count_for_more_among_the_scores():
    scores, weights = np.arange(1000.0)[:, np.newaxis], np.repeat([1.0, 3.0], 500)
    assert np.mean(equally_weighted(scores, weights) >= 500) == pytest.approx(0.75)


def test_a_coverage_beyond_the_rows_is_endless_and_says_so(models):
    with pytest.warns(UserWarning, match="1500 held-out rows are too few"):
        low, high = models["even"].predict_interval([[0.5] * 3], 0.9999)
    assert (low[0], high[0]) == (-np.inf, np.inf)
    with pytest.raises(ValueError, match="coverage"):
        models["even"].predict_interval([[0.5] * 3], 90)


@pytest.mark.parametrize("power", [0.5, 2])
def test_calibration_undoes_a_wrong_temperature(rng, power):
    logits = 2 * rng.normal(size=(20_000, 4))
    codes = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    given = log_softmax(power * logits + [0.3, 0, 0, 0], axis=1)
    found = calibrate(given, codes, None, 0)
    assert found.power == pytest.approx(1 / power, rel=0.05)
    assert np.abs(found.apply(given) - softmax(logits, axis=1)).mean() < 0.01


def test_calibration_mends_an_undertrained_committee(rng):
    X = rng.normal(size=(3000, 2))
    truth = expit(3 * X[:, 0] - 1)
    model = CommitteeClassifier(5, hidden_layer_sizes=8, max_iter=4, random_state=0)
    model.fit(X, rng.uniform(size=3000) < truth)
    before = np.abs(model.predict_members(X).mean(axis=0)[:, 1] - truth).mean()
    assert np.abs(model.predict_proba(X)[:, 1] - truth).mean() < before / 2
