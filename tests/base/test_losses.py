"""What holds for every loss in the table."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import metrics

import fastcommittee as fc
from fastcommittee._base.losses import CENTRAL_LOSSES, LOSSES, REGRESSION_LOSSES
from fastcommittee._base.losses.outliers import weighted_quantile

PARAMETERS = {"quantile": 0.8, "tweedie": 1.4, "huber": 0.7}


def make(name):
    return LOSSES[name](PARAMETERS.get(name, 0))


@pytest.fixture
def rows(rng):
    return rng.gamma(2, 3, 200), rng.normal(1.5, 0.5, (200, 1)), rng.random(200)


@pytest.mark.parametrize(
    ("name", "factor", "metric", "options"),
    [
        ("squared_error", 0.5, metrics.mean_squared_error, {}),
        ("absolute_error", 1, metrics.mean_absolute_error, {}),
        ("quantile", 1, metrics.mean_pinball_loss, {"alpha": 0.8}),
        ("poisson", 0.5, metrics.mean_poisson_deviance, {}),
        ("gamma", 0.5, metrics.mean_gamma_deviance, {}),
        ("tweedie", 0.5, metrics.mean_tweedie_deviance, {"power": 1.4}),
    ],
)
def test_the_mean_is_the_usual_metric(name, factor, metric, options, rows):
    (y, scores, weights), loss = rows, make(name)
    expected = metric(y, loss.predict(scores), sample_weight=weights, **options)
    assert_allclose(loss.mean(y, scores, weights), factor * expected)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_log_loss_is_the_usual_metric(n_classes, rng):
    loss, y = LOSSES["log_loss"](n_classes), rng.integers(n_classes, size=50)
    start = loss.start(y, None)
    assert_allclose(loss.predict(start[None])[0], np.bincount(y) / 50)
    scores = rng.normal(size=(50, len(start)))
    assert_allclose(loss.mean(y, scores), metrics.log_loss(y, loss.predict(scores)))


@pytest.mark.parametrize("name", sorted(set(REGRESSION_LOSSES) - {"huber"}))
def test_no_constant_beats_the_start(name, rows):
    (y, _, weights), loss = rows, make(name)
    start = np.full((len(y), 1), loss.start(y, weights))
    others = [loss.mean(y, start + step, weights) for step in (-0.01, 0.01)]
    assert loss.mean(y, start, weights) < min(others)


@pytest.mark.parametrize("name", REGRESSION_LOSSES)
def test_a_perfect_prediction_loses_nothing(name, rows):
    y, loss = rows[0], make(name)
    scores = y if loss.predict(np.zeros((1, 1))) == 0 else np.log(y)
    assert_allclose(loss.of_rows(y, scores[:, None]), 0, atol=1e-12)


def test_the_ends_of_the_tweedie_family_are_poisson_and_gamma(rows):
    y, scores, _ = rows
    for power, near in [(1, 1.00001), (2, 1.99999)]:
        end, inside = LOSSES["tweedie"](power), LOSSES["tweedie"](near)
        assert_allclose(end.mean(y, scores), inside.mean(y, scores), rtol=1e-4)


@pytest.mark.parametrize("name", CENTRAL_LOSSES)
def test_a_line_in_the_table_reaches_every_regressor(name, rows):
    y, X = rows[0], rows[1]
    for model in (
        fc.MLPRegressor(hidden_layer_sizes=(), max_iter=2, n_iter_no_change=None),
        fc.BoostedTreesRegressor(max_iter=2),
        fc.CommitteeRegressor(cv=2, families=["linear"], max_iter=2, n_jobs=1),
    ):
        model.set_params(loss=name, random_state=0).fit(X[:30], y[:30])
        assert np.isfinite(model.predict(X)).all()


@pytest.mark.parametrize("scale", [1, 1e307])
def test_whole_weights_count_as_repeats_in_a_quantile(scale, rng):
    y, counts = rng.normal(size=50), rng.integers(4, size=50)
    for share in 0.101, 0.503, 0.907:
        expected = weighted_quantile(y.repeat(counts), None, share)
        assert weighted_quantile(y, scale * counts.astype(float), share) == expected
