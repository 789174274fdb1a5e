"""The delta rule and the perceptron."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LinearRegression

from fastcommittee import (
    BaggingRegressor,
    DeltaRuleClassifier,
    DeltaRuleRegressor,
    PerceptronClassifier,
)


@pytest.fixture
def lines(rng):
    X = rng.normal(size=(500, 6)) @ (np.eye(6) + 0.2) + 0.5
    return X, X @ rng.normal(size=(6, 2)) + [3, -1] + rng.normal(size=(500, 2))


@pytest.mark.usefixtures("isa")
@pytest.mark.parametrize("is_weighted", [False, True])
def test_the_batch_rule_reaches_least_squares(lines, rng, is_weighted):
    weights = rng.exponential(size=500) if is_weighted else None
    exact = LinearRegression().fit(*lines, weights)
    model = DeltaRuleRegressor(batch_size="full", tol=None).fit(*lines, weights)
    assert_allclose(model.coef_, exact.coef_, atol=2e-5)
    assert_allclose(model.intercept_, exact.intercept_, atol=2e-5)
    assert (np.diff(model.loss_curve_) < 1e-6).all()
    assert (model.n_iter_, model.stop_reason_) == (1000, "max_iter")


@pytest.mark.parametrize(
    "settings", [{}, {"batch_size": 16}, {"batch_size": "full"}, {"momentum": 0.9}]
)
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_the_defaults_stop_near_least_squares(lines, settings, container):
    X, y = lines
    model = DeltaRuleRegressor(random_state=0, **settings).fit(container(X), y[:, 0])
    assert model.stop_reason_ == "converged"
    assert_allclose(model.coef_, LinearRegression().fit(X, y[:, 0]).coef_, atol=0.03)


@pytest.mark.parametrize("scale", [1e-3, 1e3, 1e9])
@pytest.mark.parametrize("batch_size", [1, 8, "full"])
def test_the_automatic_rate_is_stable_at_any_scale(lines, scale, batch_size):
    X, y = lines[0] * scale, lines[1]
    X[7] *= 100
    member = DeltaRuleRegressor(batch_size=batch_size, max_iter=20)
    for one in BaggingRegressor(member, 5, random_state=0).fit(X, y).estimators_:
        assert one.loss_curve_[-1] < (y**2).sum(axis=1).mean()


def test_the_classifier_is_least_squares_on_plus_and_minus_one(iris):
    X, y = iris
    model = DeltaRuleClassifier(
        batch_size="full", momentum=0.9, max_iter=5000, tol=None
    )
    exact = LinearRegression().fit(X, 2 * np.eye(3)[y] - 1).predict(X)
    assert_allclose(model.fit(X, y).decision_function(X), exact, atol=2e-3)
    assert_allclose(model.fit(X, y == 2).decision_function(X), exact[:, 2], atol=2e-3)


def test_partial_fit_takes_the_same_steps(lines):
    model = DeltaRuleRegressor(
        learning_rate_init=0.01, momentum=0.5, shuffle=False, max_iter=1
    )
    stepwise = clone(model)
    for rows in np.array_split(np.arange(500), 7):
        stepwise.partial_fit(lines[0][rows], lines[1][rows])
    assert_array_equal(stepwise.coef_, model.fit(*lines).coef_)


def textbook_perceptron(X, t, n_epochs):
    w, updates = np.zeros(X.shape[1] + 1), 0
    for x, target in [*zip(np.c_[X, np.ones(len(X))], t, strict=True)] * n_epochs:
        if (1 if w @ x > 0 else -1) != target:
            w, updates = w + target * x, updates + 1
    return w, updates


@pytest.mark.usefixtures("isa")
def test_the_perceptron_is_the_textbook_rule(rng):
    X, y = rng.integers(-5, 6, (60, 9)), rng.integers(3, size=60)
    model = PerceptronClassifier(max_iter=7, pocket=False, shuffle=False).fit(X, y)
    units = [textbook_perceptron(X, np.where(y == k, 1, -1), 7) for k in range(3)]
    assert_array_equal(np.c_[model.coef_, model.intercept_], [w for w, _ in units])
    assert model.n_updates_ == sum(updates for _, updates in units)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_the_perceptron_stops_on_separable_data(rng, n_classes, is_weighted):
    X, y = make_blobs(300, centers=7 * np.eye(n_classes), random_state=0)
    weights = rng.uniform(0.05, 1, 300) if is_weighted else None
    model = PerceptronClassifier(random_state=0).fit(X, y, weights)
    assert (model.converged_, model.stop_reason_, model.score(X, y)) == (
        True,
        "converged",
        1,
    )
    assert model.n_iter_ < 100


def test_on_other_data_it_says_so_and_keeps_the_pocket(iris):
    X, y = iris[0][50:], iris[1][50:]
    with pytest.warns(ConvergenceWarning):
        model = PerceptronClassifier(max_iter=30, random_state=0).fit(X, y)
    assert (model.converged_, model.stop_reason_) == (False, "max_iter")
    lasts = [
        clone(model).set_params(pocket=False, max_iter=n).fit(X, y).score(X, y)
        for n in range(1, 31)
    ]
    assert model.score(X, y) == max(lasts) > min(lasts)


def test_the_perceptron_counts_updates_over_partial_fits():
    X, y, model = np.array([[2.0], [-1.0]]), [0, 1], PerceptronClassifier(shuffle=False)
    assert not model.partial_fit(X, y, classes=[0, 1]).converged_
    assert model.partial_fit(X, y).converged_
    assert model.n_updates_ == textbook_perceptron(X, [-1, 1], 2)[1]


def test_a_stream_of_single_rows_keeps_learning(lines):
    X, y = lines[0], lines[1][:, 0]
    model = DeltaRuleRegressor(random_state=0).fit(X, -y)
    for row in [*range(500)] * 3:
        model.partial_fit(X[row : row + 1], y[row : row + 1])
    assert model.score(X, y) > LinearRegression().fit(X, y).score(X, y) - 0.05


@pytest.mark.parametrize(
    "change", [lambda X: X + 1000, lambda X: X * [1, 1, 1, 1, 1, 1000]]
)
@pytest.mark.parametrize("batch_size", [1, "full"])
def test_a_stall_is_not_called_convergence(lines, change, batch_size):
    model = DeltaRuleRegressor(
        batch_size=batch_size, learning_rate_init=1e-8, random_state=0
    )
    with pytest.warns(ConvergenceWarning, match="Standardise X"):
        model.fit(change(lines[0]), lines[1])
    assert model.stop_reason_ == "stalled"


def test_converged_weights_win_a_tie_on_the_validation_rows(lines):
    X, y = lines[0], lines[0][:, 0] > 0
    model = PerceptronClassifier(random_state=0).fit(X, y, X_val=X[:3], y_val=y[:3])
    assert (model.converged_, model.score(X, y)) == (True, 1)
