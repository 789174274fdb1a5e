"""Awkward data and bad arguments: a finite, sensible fit or a clear error."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning, NotFittedError

from fastcommittee import MixtureOfExpertsClassifier as Classifier
from fastcommittee import MixtureOfExpertsRegressor as Regressor

METHODS = {
    "em": {},
    "em-unpenalised": {"alpha": 0, "gate_alpha": 0},
    "soft": {"solver": "gradient"},
    "stochastic": {"gating": "stochastic"},
    "networks": {"expert_hidden_layer_sizes": (4,)},
}


@pytest.fixture(params=METHODS)
def method(request):
    return {"n_init": 2, "max_iter": 150, "random_state": 0} | METHODS[request.param]


def make_v(rng, n=200):
    x = rng.uniform(-1, 1, n)
    return x[:, None], np.abs(x) + 0.02 * rng.standard_normal(n)


def assert_finite(model, X, y):
    assert np.isfinite(model.log_likelihood(X, y)).all()
    assert np.isfinite(model.objective_curve_).all()
    assert np.isfinite(model.gate_coef_).all()


def test_a_target_far_from_zero(rng, method):
    X = rng.random((100, 1))
    y = 1000 + 100 * X[:, 0]
    assert Regressor(**method).fit(X, y).score(X, y) > 0.99


@pytest.mark.parametrize("solver", ["em", "gradient"])
def test_every_seed_finds_the_v(rng, solver):
    X, y = make_v(rng)
    for seed in range(8):
        model = Regressor(2, solver=solver, random_state=seed).fit(X, y)
        assert_allclose(model.coef_[:, 0], [-1, 1], atol=0.03)


@pytest.mark.parametrize("point", [(0.5, 1.0), (0.5, 3.0), (3.0, 0.0)])
def test_ten_identical_rows(rng, method, point):
    x = rng.uniform(-1, 1, 100)
    X = np.r_[x, [point[0]] * 10][:, None]
    y = np.r_[2 * x + 0.3 * rng.standard_normal(100), [point[1]] * 10]
    model = Regressor(2, **method).fit(X, y)
    assert_finite(model, X, y)
    assert model.std_.min() >= 0.999e-3 * y.std()
    assert np.median(np.abs(model.predict(X[:100]) - 2 * x)) < 0.2


def test_a_collapsed_restart_loses_to_a_lower_likelihood(rng):
    x = np.r_[rng.uniform(-1, 1, 100), [0.5] * 10]
    y = 2 * x + np.r_[0.3 * rng.standard_normal(100), [0] * 10]
    model = Regressor(3, n_init=20, random_state=0).fit(x[:, None], y)
    objectives, collapsed = model.restart_objectives_, model.restart_collapsed_
    assert model.objective_curve_[-1] == objectives[~collapsed].max() < objectives.max()
    assert model.std_.min() > 0.005


def test_warns_if_every_restart_collapses(rng):
    x = np.r_[rng.uniform(-1, 1, 100), [3] * 10]
    y = np.r_[2 * x[:100] + 0.3 * rng.standard_normal(100), [0] * 10]
    with pytest.warns(ConvergenceWarning, match="collapsed expert"):
        Regressor(2, random_state=0).fit(x[:, None], y)


@pytest.mark.filterwarnings("error")
def test_a_target_without_noise_is_no_collapse():
    X = np.linspace(-1, 1, 100)[:, None]
    model = Regressor(2, random_state=0).fit(X, np.abs(X[:, 0]))
    assert_allclose(model.coef_[:, 0], [-1, 1], atol=1e-3)


@pytest.mark.parametrize("value", [0.0, 0.1, -7e9])
def test_constant_target(rng, method, value):
    X, y = rng.standard_normal((60, 2)), np.full(60, value)
    model = Regressor(2, **method).fit(X, y)
    assert_finite(model, X, y)
    assert_allclose(model.predict(X), value, rtol=1e-15)


def test_one_class(rng, method):
    X = rng.standard_normal((30, 2))
    model = Classifier(2, **method).fit(X, ["a"] * 30)
    assert_array_equal(model.predict_proba(X), np.ones((30, 1)))


def test_duplicated_rows(rng, method):
    X, y = make_v(rng, 40)
    model = Regressor(2, **method).fit(np.tile(X, (10, 1)), np.tile(y, 10))
    assert model.score(X, y) > 0.95


@pytest.mark.filterwarnings("ignore:X is not of full rank")
@pytest.mark.filterwarnings("ignore:No column is left")
def test_all_rows_alike(rng, method):
    X, y = np.ones((80, 2)), rng.normal(5, 1, 80)
    assert_allclose(Regressor(2, **method).fit(X, y).predict(X), y.mean(), atol=0.4)
    model = Classifier(2, **method).fit(X, np.arange(80) % 4 == 0)
    assert_allclose(model.predict_proba(X[:1]), [[0.75, 0.25]], atol=0.05)


@pytest.mark.filterwarnings("ignore:X is not of full rank")
def test_collinear_and_constant_columns(rng, method):
    X, y = make_v(rng)
    X = np.column_stack([X, 3 * X + 1, np.full(200, 0.1), np.zeros(200)])
    moved = X + np.array([0, 0, 5, 5])
    for model, target in (
        (Regressor(2, **method), y),
        (Classifier(2, **method), y > 0.5),
    ):
        assert model.fit(X, target).score(X, target) > 0.93
        assert_finite(model, X, target)
        assert_allclose(model.predict_members(moved), model.predict_members(X))


def test_separable_gates(rng, method):
    x = np.r_[rng.uniform(-2, -1, 100), rng.uniform(1, 2, 100)]
    y = 5 * np.sign(x) + 0.1 * rng.standard_normal(200)
    model = Regressor(2, **method).fit(x[:, None], y)
    assert_finite(model, x[:, None], y)
    assert_array_equal(model.apply(x[:, None]), x > 0)


def test_classes_missing_from_a_region(rng, method):
    X = rng.standard_normal((200, 2)) + np.repeat([[-5, 0], [5, 0]], 100, axis=0)
    y = 2 * (X[:, 0] > 0) + (X[:, 1] > 0)
    model = Classifier(2, **method).fit(X, y)
    assert model.score(X, y) > 0.95
    assert_finite(model, X, 3 - y)


@pytest.mark.filterwarnings("ignore:X is not of full rank")
def test_too_few_rows(rng, method):
    X, y = rng.standard_normal((6, 9)), rng.standard_normal(6)
    with pytest.raises(ValueError, match=r"8 experts need .* n_samples=6"):
        Regressor((2, 4), **method).fit(X, y)
    assert_finite(Regressor(6, **method).fit(X, y), X, y)
    assert_finite(Classifier(6, **method).fit(X, y > 0), X, y > 0)


def test_hardly_more_rows_than_parameters_warns(rng):
    with pytest.warns(ConvergenceWarning, match="hardly more distinct rows"):
        Regressor(2, random_state=0).fit(rng.random((8, 3)), rng.random(8))


@pytest.mark.parametrize(("scale", "shift"), [(1e-200, 0), (1e30, 0), (100, 1.7e9)])
def test_units_do_not_matter(rng, scale, shift):
    X, y = make_v(rng)
    plain = Regressor(2, random_state=0).fit(X, y)
    X_far, y_far = scale * X + shift, scale * y + shift
    far = Regressor(2, random_state=0).fit(X_far, y_far)
    assert_allclose(far.coef_, plain.coef_, rtol=1e-4)
    assert_allclose(far.std_ / scale, plain.std_, rtol=1e-3)
    expected = plain.log_likelihood(X, y).mean() - np.log(scale)
    assert far.log_likelihood(X_far, y_far).mean() == pytest.approx(expected, abs=1e-4)


def test_far_rows_are_predicted_and_absurd_ones_refused(rng, method):
    model = Regressor(2, **method).fit(*make_v(rng))
    far = [[-1e9], [1e9]]
    assert np.isfinite([*model.predict(far, True), *model.predict_interval(far)]).all()
    assert_allclose(model.posterior_proba(far, [1e9, -1e9]).sum(axis=1), 1)
    with pytest.raises(ValueError, match="same units"):
        model.predict([[1e30]])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_experts": 0}, "n_experts"),
        ({"n_experts": ()}, "n_experts"),
        ({"n_experts": (2, 2.5)}, "n_experts"),
        ({"n_experts": (2,) * 13}, "more than 4096"),
        ({"expert_hidden_layer_sizes": (10**6, 10**6)}, "may have"),
        ({"expert_hidden_layer_sizes": 3, "solver": "em"}, "linear experts only"),
        ({"expert_hidden_layer_sizes": 3, "expert_features": []}, "need a column"),
        ({"gating": "stochastic", "solver": "em"}, "stochastic"),
        ({"n_experts": 1000, "solver": "em"}, "Newton systems"),
        ({"gate_features": ["c"]}, "names 'c'"),
        ({"gate_features": [2]}, "position 2"),
        ({"gate_features": ["a", 0]}, "twice"),
        ({"expert_features": [True]}, "mask of 1"),
        ({"expert_features": [0.5]}, "names or positions"),
        ({"min_std": -1}, "min_std"),
        ({"solver": "gradient", "learning_rate_init": 1e30}, "diverged"),
    ],
)
def test_bad_parameters(rng, options, message):
    X, model = (
        pd.DataFrame(rng.random((30, 2)), columns=["a", "b"]),
        Regressor(**options),
    )
    with pytest.raises(ValueError, match=message):
        model.fit(X, rng.random(30))
    with pytest.raises(NotFittedError):
        model.predict(X)


@pytest.mark.parametrize(
    "posteriors",
    [
        np.ones((200, 3)),
        np.zeros((200, 2)),
        -np.ones((200, 2)),
        np.full(200, 2),
        [0, 1],
    ],
)
def test_bad_starts(rng, posteriors):
    with pytest.raises(ValueError, match="init_posteriors"):
        Regressor(2).fit(*make_v(rng), init_posteriors=posteriors)


def test_bad_rows(rng):
    X, y = make_v(rng)
    with pytest.raises(TypeError, match="toarray"):
        Regressor().fit(sparse.csr_array(X), y)
    with pytest.raises(ValueError, match="sample_weight_val"):
        Regressor().fit(X, y, X_val=X, y_val=y, sample_weight_val=[1])
    model = Regressor(2, n_init=1).fit(X, y)
    with pytest.raises(ValueError, match="y has 2 columns"):
        model.log_likelihood(X, np.column_stack([y, y]))
    with pytest.raises(ValueError, match="coverage"):
        model.predict_interval(X, coverage=90)
    with pytest.raises(ValueError, match="not set up for"):
        Classifier(1).fit(X, y > 0.5).posterior_proba(X, np.full(200, 7))
