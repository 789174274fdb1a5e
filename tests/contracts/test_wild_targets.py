"""Under a robust loss, wild targets leave networks and the ready-made committee as they were."""

import numpy as np
import pytest

import fastcommittee as fc

LOSSES = "absolute_error", "huber"


@pytest.fixture
def plane(rng):
    """Rows, true values and noisy targets, of which the first 400 are to train on."""
    X = rng.normal(size=(1400, 4))
    truth = 1.6 * X[:, 0] + X[:, 1]
    return X, truth, truth + 0.3 * rng.normal(size=1400)


def committee(**settings):
    return fc.CommitteeRegressor(effort="fast", n_jobs=1, random_state=0, **settings)


def assert_right(model, X, truth, y):
    assert np.abs(model.predict(X) - truth).mean() < 0.2
    low, high = model.predict_interval(X)
    assert 0.85 < ((low < y) & (y < high)).mean() < 0.96
    assert (high - low).mean() < 1.6


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("wild", [[1e11], [1e30, -1e30, 1e6]], ids=str)
def test_the_committee_predicts_and_bounds_the_other_rows(loss, wild, plane):
    X, truth, y = plane
    y[: len(wild)] = wild
    model = committee(loss=loss).fit(X[:400], y[:400])
    assert_right(model, X[400:], truth[400:], y[400:])


@pytest.mark.parametrize("weight", [400, 1e12])
@pytest.mark.filterwarnings("ignore:sample_weight gives row 7")
def test_so_it_does_beside_one_heavy_row(weight, plane):
    X, truth, y = plane
    model = committee().fit(X[:400], y[:400], np.where(np.arange(400) == 7, weight, 1))
    assert_right(model, X[400:], truth[400:], y[400:])


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("early_stopping", [False, True])
def test_a_network_trains_on_past_wild_targets(loss, early_stopping, plane):
    X, truth, y = plane
    y[:5] = 1e30
    model = fc.MLPRegressor(
        loss,
        hidden_layer_sizes=(16,),
        learning_rate_init=0.02,
        early_stopping=early_stopping,
        validation_fraction=0.4,
        random_state=0,
    )
    assert model.fit(X[:400], y[:400]).score(X[400:], truth[400:]) > 0.95
