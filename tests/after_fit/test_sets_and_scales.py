"""Prediction sets for each class, and explanations from the training rows' mean."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, logit, softmax

import fastcommittee as fc

QUICK = {"effort": "fast", "max_iter": 20, "random_state": 0}


def rare(rng, n_rows):
    X = rng.normal(size=(n_rows, 3))
    return X, rng.random(n_rows) < expit(1.5 * X[:, 0] + X[:, 1] ** 2 / 2 - 3.2)


def test_each_class_is_covered(rng):
    (X, y), (X_new, y_new) = rare(rng, 6000), rare(rng, 30_000)
    model = fc.CommitteeClassifier(**QUICK).fit(X, y)
    assert model.predict_set(X_new)[y_new, 1].mean() < 0.5
    sets = model.predict_set(X_new, per_class=True)
    assert 0.86 < sets[y_new, 1].mean() < 0.95
    assert 0.88 < sets[~y_new, 0].mean() < 0.93
    assert model.predict_set(X_new, 0.3, per_class=True).any(axis=1).all()


def test_a_class_of_too_few_rows_is_in_every_set(rng):
    X, y = rare(rng, 400)
    y = np.where(np.arange(400) < 5, "few", np.where(y, "yes", "no"))
    model = fc.CommitteeClassifier(**QUICK).fit(X, y)
    with pytest.warns(UserWarning, match=r"classes \['few'\] are too few"):
        sets = model.predict_set(X, per_class=True)
    assert sets.all(axis=0).tolist() == [True, False, False]


def totals(explanation):
    return explanation.base_values + explanation.values.sum(axis=1)


def check_scales(model, X, weights, predicted, raw):
    for scale, expected in ("prediction", predicted), ("raw", raw):
        explanation = model.explain(X, scale=scale)
        assert_allclose(totals(explanation), expected, rtol=1e-3, atol=1e-3)
        mean = np.average(expected, 0, weights)
        assert_allclose(explanation.base_values[0], mean, rtol=1e-4, atol=1e-4)
        biases = np.average(explanation.values, 0, weights)
        assert np.abs(biases).max() < 0.25 * np.std(expected)


def test_two_classes_are_explained_in_log_odds(rng):
    X, y = rare(rng, 1000)
    weights = rng.choice([0, 1, 3], 1000)
    model = fc.CommitteeClassifier(**QUICK).fit(X, y, weights)
    chances = model.predict_proba(X)[:, 1]
    check_scales(model, X, weights, chances, logit(chances))
    with pytest.raises(ValueError, match="scale must be one of"):
        model.explain(X, scale="logit")


def test_more_classes_are_explained_in_logits(rng):
    X = rng.normal(size=(600, 3))
    y = (X + np.array([1, 0, -1]) + rng.gumbel(size=X.shape)).argmax(axis=1)
    model = fc.CommitteeClassifier(**QUICK).fit(X, y)
    chances, logits = model.predict_proba(X), totals(model.explain(X, scale="raw"))
    assert_allclose(softmax(logits, axis=1), chances, atol=1e-4)
    check_scales(model, X, None, chances, logits)


@pytest.mark.parametrize(
    ("loss", "link"),
    [
        ("squared_error", np.positive),
        ("gamma", np.log),
        ("squared_log_error", np.log1p),
    ],
)
def test_numbers_are_explained_on_the_scale_of_the_link(rng, loss, link):
    X = rng.normal(size=(600, 3))
    y = 20 + 10 * np.exp(X[:, :2] / 2) + rng.random((600, 2))
    model = fc.CommitteeRegressor(loss=loss, **QUICK).fit(X, y)
    check_scales(model, X, None, model.predict(X), link(model.predict(X)))


def test_a_long_table_gets_its_mean_from_a_sample(rng):
    X, y = rare(rng, 40_000)
    model = fc.CommitteeClassifier(families=["linear"], **QUICK).fit(X, y)
    base = model.explain(X[:1]).base_values[0]
    assert base == pytest.approx(model.predict_proba(X)[:, 1].mean(), abs=0.004)
