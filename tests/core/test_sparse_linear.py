"""Lazy decay and momentum on sparse rows, against the twin that moves every weight."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import Net, Optimiser
from sparse_samples import sparse_rows

import fastcommittee as fc
from fastcommittee._core.networks.data import Inputs, Targets
from fastcommittee._core.networks.learner import Learner, Rule
from fastcommittee._core.networks.network import Network
from fastcommittee._core.networks.sparse_linear import (
    is_sparse_linear,
    train_sparse_linear,
)

pytestmark = [pytest.mark.kernels, pytest.mark.usefixtures("isa")]

HEAD = "identity", "identity", "squared_error"
RATE = 0.05
RULES = [
    {},
    {"weight_decay": 0.2},
    {"momentum": 0.9},
    {"momentum": 0.7, "weight_decay": 0.2},
    {"momentum": 0.5, "weight_decay": 10},  # the scale runs down within an epoch
    {"momentum": 0.5, "weight_decay": 20},  # each step keeps nothing
    {"weight_decay": 30},  # each step turns the signs
]


def learner_of(network, X, targets, **rule):
    rows = np.arange(X.shape[0], dtype=np.int32)
    rule = Rule(network, **rule)
    return Learner(rule, Inputs(X), targets, rows, rate=RATE, max_epochs=3)


@pytest.mark.parametrize("rule", RULES, ids=str)
@pytest.mark.parametrize(("n_outputs", "batch_size"), [(1, 1), (17, 1), (3, 4)])
def test_sparse_rows_follow_the_twin(rng, rule, n_outputs, batch_size):
    X, rule = sparse_rows(rng, 70, 203), rule | {"batch_size": batch_size}
    t = rng.standard_normal((70, n_outputs), np.float32)
    weights = rng.uniform(0.5, 2, 70).astype(np.float32) if batch_size > 1 else None
    network = Network((203, n_outputs), *HEAD)
    twin = Net([rng.normal(size=(203, n_outputs)), rng.normal(size=n_outputs)], *HEAD)
    learner = learner_of(network, X, Targets(t, weights), **rule)
    network.pack(twin.parameters, learner.arrays[0])
    while learner.state == "running":
        train_sparse_linear(learner)
    optimiser, rows = Optimiser(RATE, **rule), np.arange(70)
    losses = [optimiser.epoch(twin, X.toarray(), t, rows, weights) for _ in range(3)]
    assert_allclose(learner.loss_curve, losses, rtol=2e-5)
    expected = [twin.parameters, optimiser.first.values()][: 1 + ("momentum" in rule)]
    for flat, arrays in zip(learner.arrays, expected, strict=False):
        for ours, theirs in zip(network.unpack(flat), arrays, strict=True):
            assert_allclose(ours, theirs, rtol=2e-5, atol=2e-5)


def test_other_learners_are_refused(rng):
    X, targets = sparse_rows(rng, 9, 203), Targets(np.zeros((9, 1), np.float32))
    network = Network((203, 1), *HEAD)
    for learner in (
        learner_of(network, X.toarray(), targets),
        learner_of(Network((203, 2, 1), *HEAD), X, targets),
        learner_of(network, X, targets, adam=True),
        learner_of(network, X, targets, alpha=0.1),
        learner_of(network, X, targets, momentum=0.5, nesterov=True),
        learner_of(network, X, targets, masks=[np.ones((203, 1))]),
    ):
        assert not is_sparse_linear(learner)
        with pytest.raises(ValueError, match="one plain layer"):
            train_sparse_linear(learner)


@pytest.mark.parametrize("batch_size", [1, 3])
@pytest.mark.parametrize("schedule", ["cosine", "invscaling"])
@pytest.mark.parametrize("momentum", [0, 0.8])
def test_the_delta_rule_gives_the_dense_result(rng, momentum, schedule, batch_size):
    X, y = sparse_rows(rng, 700, 300), rng.integers(3, size=700)
    model = fc.DeltaRuleClassifier(
        batch_size=batch_size,
        learning_rate=schedule,
        momentum=momentum,
        weight_decay=0.05,
        max_iter=4,
        tol=None,
        random_state=0,
    )
    expected = model.fit(X.toarray(), y).coef_
    assert_allclose(model.fit(X, y).coef_, expected, atol=1e-5)


@pytest.mark.filterwarnings("ignore:Maximum iterations")
def test_the_perceptron_gives_the_dense_result(rng):
    X, y = sparse_rows(rng, 200, 300), rng.integers(3, size=200)
    X.data = np.rint(4 * X.data)  # whole numbers add up alike in any order
    model = fc.PerceptronClassifier(max_iter=5, random_state=0)
    expected = model.fit(X.toarray(), y).coef_
    assert_array_equal(model.fit(X, y).coef_, expected)


def test_epochs_in_separate_calls_give_the_same_bits(rng):
    X, y = sparse_rows(rng, 300, 200_000), rng.normal(size=300)
    options = {"momentum": 0.5, "weight_decay": 0.1, "tol": None, "random_state": 0}
    whole = fc.DeltaRuleRegressor(max_iter=3, **options).fit(X, y)
    parts = fc.DeltaRuleRegressor(**options)
    for _ in range(3):
        parts.partial_fit(X, y)
    assert whole.coef_.any()
    assert_array_equal(parts.coef_, whole.coef_)
