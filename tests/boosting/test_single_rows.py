"""No single row or weight decides a leaf, a scale or a stopping point of boosted trees."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import norm
from sklearn.base import clone
from sklearn.datasets import make_friedman1
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import mean_pinball_loss, roc_auc_score

import fastcommittee as fc

ROBUST = [("absolute_error", 0.5), ("huber", 0.5), ("quantile", 0.9), ("quantile", 0.2)]
NOISE = 0.3


def regressor(loss="squared_error", quantile=None, **settings):
    usual = {"max_iter": 80, "learning_rate": 0.16, "random_state": 0, "n_jobs": 1}
    return fc.BoostedTreesRegressor(loss, quantile=quantile, **usual | settings)


def plane(seed, n_rows=600):
    """Return rows, their true values, whose deviation is about 2, and noisy targets."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 4))
    truth = 10 + 1.6 * X[:, 0] + X[:, 1]
    return X, truth, truth + NOISE * rng.normal(size=n_rows)


def rare_events(seed):
    """Return 3,000 rows with 8 positives, and then more rows."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(23_000, 8))
    risk = 2 * X[:, 0] + X[:, 1] + rng.logistic(size=len(X))
    y = risk > np.sort(risk[:3000])[-9]
    return X[:3000], y[:3000], X[3000:], y[3000:]


def coverage(model, seed=99):
    X, y = make_friedman1(4000, noise=1, random_state=seed)
    return (y <= model.predict(X)).mean()


@pytest.mark.parametrize(("loss", "quantile"), ROBUST)
@pytest.mark.parametrize(
    ("seed", "wild", "settings"),
    [
        (1, [1e6], {"max_iter": 200}),
        (1, [-1e6], {"growth": "depthwise", "l2_regularization": 0.1}),
        (2, [1e30, -1e30, 1e11, 1e6], {"l2_regularization": 0.1}),
        (3, [1e30, -1e30] * 6, {}),
    ],
)
def test_wild_targets_move_no_prediction(loss, quantile, seed, wild, settings):
    X, truth, y = plane(seed)
    y[: len(wild)] = wild
    model = regressor(loss, quantile, **settings).fit(X, y)
    errors = np.abs(model.predict(X) - truth - NOISE * norm.ppf(quantile))
    assert errors.mean() < 0.6
    assert errors.max() < 6


@pytest.mark.parametrize("n_rows", [12, 60])
def test_one_wild_target_is_no_extreme_quantile_of_a_few_rows(n_rows):
    X, truth, y = plane(0, n_rows)
    y[0] = 1e6
    assert np.abs(regressor("quantile", 0.99).fit(X, y).predict(X) - truth).max() < 15


@pytest.mark.parametrize(("loss", "quantile"), ROBUST[:3])
@pytest.mark.parametrize("n_wild", [1, 15])
def test_wild_validation_targets_do_not_move_the_stop(loss, quantile, n_wild):
    X, _, y = plane(0, 1600)
    model, rounds = regressor(loss, quantile, n_iter_no_change=5), []
    for wild in 100, 1e30:
        y[-n_wild:] = wild
        model.fit(X[:300], y[:300], X_val=X[300:], y_val=y[300:])
        rounds.append(model.n_iter_)
    assert rounds[0] > 10
    assert rounds[0] == pytest.approx(rounds[1], abs=2)


def test_a_wild_target_sets_no_mean_of_a_level_and_no_score_of_a_word(rng):
    shop, is_good = rng.integers(30, size=900), rng.integers(2, size=900)
    words = [
        "one",
        "two",
        "red",
        "blue",
        "green",
        "fast",
        "slow",
        "cat",
        "dog",
        "tree",
        "rock",
        "fish",
    ]
    texts = [" ".join([*rng.choice(words, 7), ["bad", "good"][i]]) for i in is_good]
    X = pd.DataFrame({"shop": [f"shop {i}" for i in shop], "text": texts})
    truth = np.sin(shop) + 2 * is_good
    Y = np.column_stack([truth, -truth]) + rng.normal(size=(900, 2)) / 10
    Y[0, 0], Y[1, 1] = 1e9, -1e20
    found = regressor("absolute_error").fit(X[:600], Y[:600]).predict(X[600:])
    assert np.abs(found * [1, -1] - truth[600:, None]).mean() < 0.25


@pytest.mark.parametrize(("loss", "quantile"), ROBUST[:3])
def test_a_real_group_of_far_larger_targets_is_learnt(loss, quantile):
    X, truth, y = plane(0)
    X[:, 3] = np.arange(600) < 20
    y[:20] *= 1000
    found = regressor(loss, quantile).fit(X, y).predict(X)
    assert np.median(found[:20] / truth[:20]) == pytest.approx(1000, rel=0.25)
    assert np.abs(found - truth)[20:].mean() < 1.5


@pytest.mark.parametrize(("quantile", "most"), [(0.9, 0.65), (0.99, 0.8)])
def test_a_heavy_tail_is_learnt(quantile, most, rng):
    X = rng.normal(size=(23_000, 2))
    y = np.exp(1.5 * X[:, 0] + rng.normal(size=len(X)))
    found = regressor("quantile", quantile).fit(X[:3000], y[:3000]).predict(X[3000:])
    constant = np.full_like(found, np.quantile(y, quantile))
    own, other = (
        mean_pinball_loss(y[3000:], one, alpha=quantile) for one in (found, constant)
    )
    assert own < most * other
    assert (y[3000:] <= found).mean() == pytest.approx(
        quantile, abs=(1 - quantile) / 1.5
    )


@pytest.mark.parametrize(
    ("n_rows", "quantile", "margin"),
    [(80, 0.9, 0.06), (150, 0.9, 0.05), (500, 0.9, 0.025), (500, 0.1, 0.025)],
)
def test_a_quantile_covers_its_share_of_new_rows(n_rows, quantile, margin):
    shares = []
    for seed in range(3):
        X, y = make_friedman1(n_rows, noise=1, random_state=seed)
        shares.append(coverage(regressor("quantile", quantile).fit(X, y)))
    assert np.mean(shares) == pytest.approx(quantile, abs=margin)


def test_a_quantile_is_corrected_with_weights_and_with_few_validation_rows(rng):
    X, y = make_friedman1(1030, noise=1, random_state=0)
    model = regressor("quantile", 0.9)
    model.fit(X[:1000], y[:1000], X_val=X[1000:], y_val=y[1000:])
    assert coverage(model) == pytest.approx(0.9, abs=0.035)
    is_light = np.arange(1030) % 4 == 0  # and they would raise the quantile
    model.fit(X, y + 5 * is_light, np.where(is_light, 1e-3, rng.uniform(1, 2, 1030)))
    assert coverage(model) == pytest.approx(0.9, abs=0.04)


@pytest.mark.parametrize("n_rows", [150, 500])
def test_the_correction_follows_stages_warm_starts_and_files(n_rows, tmp_path):
    X, y = make_friedman1(n_rows, noise=1, random_state=0)
    whole = regressor("quantile", 0.9, max_iter=30).fit(X, y)
    parts = clone(whole).set_params(warm_start=True, max_iter=12).fit(X, y)
    stages = list(whole.staged_predict(X))
    assert_array_equal(stages[parts.n_iter_ - 1], parts.predict(X))
    fc.save(parts, tmp_path / "model")
    parts = fc.load(tmp_path / "model").set_params(max_iter=30).fit(X, y)
    assert_array_equal(parts.predict(X), stages[-1])
    assert_array_equal(whole.predict(X), stages[-1])
    explained = whole.explain(X[:9])
    total = explained.values.sum(axis=1) + explained.base_values
    assert_allclose(total, stages[-1][:9], rtol=1e-5)
    whole._model_ = replace(whole._model_, offsets=whole._model_.offsets[1:])
    with pytest.raises(ValueError, match="offset"):
        fc.save(whole, tmp_path / "bad") or fc.load(tmp_path / "bad")


def test_the_correction_is_exported():
    runtime = pytest.importorskip("onnxruntime")
    X, y = make_friedman1(300, noise=1, random_state=0)
    X, model = X.astype(np.float32), regressor("quantile", 0.9, max_iter=20)
    session = runtime.InferenceSession(fc.to_onnx(model.fit(X, y)).SerializeToString())
    assert_allclose(session.run(None, {"X": X})[0].ravel(), model.predict(X), rtol=1e-5)


@pytest.mark.parametrize("n_more", [60, 200])
def test_a_warm_start_on_a_few_new_rows_keeps_the_coverage(n_more):
    X, y = make_friedman1(2000 + n_more, noise=1, random_state=0)
    model = regressor("quantile", 0.9, warm_start=True).fit(X[:2000], y[:2000])
    model.set_params(max_iter=90).fit(X[2000:], y[2000:])
    assert 0.8 < coverage(model) < 0.97


@pytest.mark.parametrize("seed", [0, 5])
def test_one_held_out_positive_does_not_stop_training(seed):
    X, y, later, truth = rare_events(seed)
    model = fc.BoostedTreesClassifier(random_state=seed, n_jobs=1).fit(X, y)
    assert model.stop_reason_ == "early_stopping"
    assert len(model.validation_loss_curve_) == model.n_iter_ >= 25
    assert roc_auc_score(truth, model.decision_function(later)) > 0.75


def test_nor_does_a_rare_class_among_several_or_a_rare_count():
    X, y, later, truth = rare_events(1)
    rng = np.random.default_rng(1)
    classes = np.where(y, 2, rng.integers(2, size=3000))
    model = fc.BoostedTreesClassifier(random_state=0, n_jobs=1).fit(X, classes)
    assert roc_auc_score(truth, model.predict_proba(later)[:, 2]) > 0.75
    counts = regressor("poisson").fit(X, y * rng.integers(1, 4, 3000))
    assert roc_auc_score(truth, counts.predict(later)) > 0.7


def test_a_small_table_trains_on_all_its_rows_and_stops_on_noise(rng):
    X, y = rng.normal(size=(120, 4)), rng.normal(size=120)
    model = regressor().fit(X, y)
    assert model.n_iter_ < 10
    assert model._model_.trees.covers[0].sum() == 120


def test_a_warm_start_learns_from_a_few_new_rows():
    X, truth, y = plane(0, 300)
    model = regressor(warm_start=True, max_iter=500).fit(X[:150], y[:150])
    assert model.fit(X[150:], y[150:] + 5).score(X, truth + 5) > 0.8


def test_filtering_shuffles_rows_that_are_sorted_by_a_column(rng):
    X = rng.normal(size=(3000, 2))
    X = X[np.argsort(X[:, 0])]
    y = X[:, 1] > np.abs(X[:, 0]) - 0.8
    model = fc.BoostingByFilteringClassifier(LogisticRegression(), 200, random_state=0)
    found = model.fit(X, y).predict_proba(X)
    assert_array_equal(found, model.set_params(shuffle=True).fit(X, y).predict_proba(X))
