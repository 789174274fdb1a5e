"""The delta rule and the perceptron on columns that are far from 0, or of any size."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.linear_model import LinearRegression, Ridge

import fastcommittee as fc
from fastcommittee._networks.column_statistics import ColumnStatistics

pytestmark = pytest.mark.filterwarnings("error")

CHANGES = {
    "shifted": lambda X: X + 1000,
    "times": lambda X: X + 1.7e9,
    "scales": lambda X: X * [1e-4, 1, 1e3, 1e6, 1e9],
    "tiny": lambda X: X * 1e-30,
    "huge": lambda X: X * 1e15,
    "float32": lambda X: (X + 1000).astype(np.float32),
    "sparse": lambda X: sparse.csr_array(X * [1, 1, 1e4, 1, 1] + [1e6, 0, 0, 50, 0]),
}
every_change = pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
RULE = fc.DeltaRuleRegressor(random_state=0)


@pytest.fixture
def line(rng):
    X = rng.normal(size=(400, 5))
    return X, X @ [1, -1, 0.5, 2, 0] + 0.8 * rng.normal(size=400)


@every_change
@pytest.mark.parametrize(
    "settings", [{}, {"batch_size": 16, "momentum": 0.9}, {"batch_size": "full"}]
)
def test_the_fit_is_least_squares_in_any_units(line, change, settings):
    X, y = line
    model = clone(RULE).set_params(**settings).fit(change(X), y)
    exact = LinearRegression().fit(X, y).predict(X)
    assert_allclose(model.predict(change(X)), exact, atol=0.05)
    assert model.stop_reason_ == "converged"


@every_change
def test_so_is_the_classifier(line, change):
    X, labels = line[0], np.digitize(line[1], [-1, 1])
    model = fc.DeltaRuleClassifier(random_state=0).fit(change(X), labels)
    exact = LinearRegression().fit(X, 2 * np.eye(3)[labels] - 1).predict(X)
    assert_allclose(model.decision_function(change(X)), exact, atol=0.05)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_targets_keep_their_digits(line, dtype):
    X, y = line[0].astype(dtype), np.c_[line[1] + 1.7e9, -line[1]]
    model = clone(RULE).fit(X, y, X_val=X, y_val=y)
    exact = LinearRegression().fit(line[0], y).predict(line[0])
    assert_allclose(model.predict(X), exact, rtol=0, atol=0.1)


def test_weights_count_and_absent_rows_do_not(line, rng):
    X, y, weights = line[0] + 1000, line[1], rng.exponential(size=400)
    X[:5], weights[:5] = 1e12, 0
    model = fc.DeltaRuleRegressor(batch_size="full").fit(X, y, weights)
    exact = LinearRegression().fit(X[5:], y[5:], weights[5:])
    assert_allclose(model.coef_, exact.coef_, atol=0.01)


def test_the_decay_stays_a_penalty_in_the_users_units(line):
    X, y = line[0] * [1, 1, 1, 1e5, 1] + 1000, line[1]
    model = fc.DeltaRuleRegressor(batch_size="full", weight_decay=0.1, tol=None)
    exact = Ridge(0.1 * len(X), solver="svd").fit(X, y)
    assert_allclose(model.fit(X, y).predict(X), exact.predict(X), atol=0.05)


def test_a_constant_gets_no_weight_for_its_rounding(line, rng):
    constant = 2020 + np.spacing(2020.0) * rng.integers(-20, 20, 400)
    model = clone(RULE).fit(np.c_[line[0], constant], line[1])
    assert abs(model.coef_[-1]) < 1e-9


@every_change
@pytest.mark.parametrize("size", [2, 100])
def test_a_stream_finds_its_own_units(line, change, size):
    X, y, model = change(line[0]), line[1], clone(RULE).set_params(momentum=0.5)
    for first in range(0, 400, size):
        model.partial_fit(X[first : first + size], y[first : first + size])
    assert model.score(X, y) > 0.85


@pytest.mark.parametrize("name", ["shifted", "times", "sparse"])
@pytest.mark.parametrize(
    "committee",
    [
        fc.AveragingRegressor(RULE, 20),
        fc.BaggingRegressor(RULE, 4, max_features=4),
        fc.AdaBoostRegressor(RULE, n_estimators=1),
    ],
)
def test_members_fit_alike_in_any_units(line, name, committee):
    (X, y), change = line, CHANGES[name]
    committee = clone(committee).set_params(random_state=0)
    expected = committee.fit(X, y).predict(X)
    assert_allclose(committee.fit(change(X), y).predict(change(X)), expected, atol=0.1)


def test_a_model_in_float64_is_stored_and_goes_on(line, tmp_path):
    X, y = line[0] + 1.7e9, line[1]
    model = clone(RULE).set_params(momentum=0.5).fit(X, y)
    assert_allclose(model.predict(X), X @ model.coef_ + model.intercept_, atol=1e-5)
    assert_array_equal(model.predict(X[7:8]), model.predict(X)[7:8])
    fc.save(model, tmp_path / "model.fcm")
    twins = fc.load(tmp_path / "model.fcm"), pickle.loads(pickle.dumps(model))
    expected = model.partial_fit(X, y).predict(X)
    for twin in twins:
        assert_array_equal(twin.partial_fit(X, y).predict(X), expected)


def test_a_rate_of_the_users_is_the_textbook_rule(line):
    X, y, w = line[0] + 10, line[1], np.zeros(6)
    for x, target in zip(np.c_[X, np.ones(400)], y, strict=True):
        w += 1e-3 * (target - w @ x) * x
    model = fc.DeltaRuleRegressor(learning_rate_init=1e-3, shuffle=False)
    model.partial_fit(X, y)
    assert_allclose(np.append(model.coef_, model.intercept_), w, atol=1e-4)


@every_change
def test_the_perceptron_separates_in_any_units(line, change):
    sums = line[0] @ [1, -1, 0.5, 2, 0]
    X, y = change(line[0][abs(sums) > 0.5]), sums[abs(sums) > 0.5] > 0
    model = fc.PerceptronClassifier(max_iter=100, random_state=0).fit(X, y)
    assert (model.converged_, model.score(X, y)) == (True, 1)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_statistics_merge_to_those_of_all_the_rows(rng, container):
    X = rng.normal(size=(50, 4)) * (rng.random((50, 4)) < [0.1, 0.5, 1, 1])
    X[:, 3] += 1e6
    first = ColumnStatistics.of(container(X), np.arange(20))
    whole = first.merged(ColumnStatistics.of(container(X[20:]), None))
    assert_allclose(whole.means, X.mean(axis=0))
    assert_allclose(whole.squares, 50 * X.var(axis=0))
    assert_array_equal(whole.n_filled, np.count_nonzero(X, axis=0))


def test_rows_too_few_for_units_and_too_large_to_square_are_refused():
    with pytest.raises(ValueError, match="overflow float32"):
        clone(RULE).partial_fit([[1e30]], [1])


@pytest.mark.parametrize(
    "model", [RULE, fc.BaggingRegressor(RULE, 2, max_features=4, random_state=0)]
)
def test_a_graph_keeps_the_digits_too(line, model):
    runtime = pytest.importorskip("onnxruntime")
    X, y = line[0] + 1.7e9, line[1] + 1e9
    model = clone(model).fit(X, y)
    session = runtime.InferenceSession(fc.to_onnx(model).SerializeToString())
    found = session.run(None, {"X": X})[0]
    assert_allclose(found.ravel(), model.predict(X), rtol=0, atol=1e-4)
