"""Weights on the errors of single outputs, against the twin."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from reference import Optimiser, WeightedNet

from fastcommittee._core.networks.data import Inputs, Targets
from fastcommittee._core.networks.learner import Learner, Rule
from fastcommittee._core.networks.network import Network
from fastcommittee._core.networks.training import train, train_side_by_side

pytestmark = [pytest.mark.kernels, pytest.mark.usefixtures("isa")]

HEADS = [
    ("tanh", "softmax", "log_loss"),
    ("logistic", "logistic", "squared_error"),
    ("relu", "identity", "squared_error"),
]
N_ROWS, RATE = 37, 0.01


def learner_of(network, X, targets, **rule):
    rows = np.arange(len(X), dtype=np.int32)
    rule = Rule(network, **rule)
    return Learner(rule, Inputs(X), targets, rows, rate=RATE, max_epochs=2)


@pytest.mark.parametrize("batch_size", [1, 20])
@pytest.mark.parametrize("n_outputs", [3, 16, 19])
@pytest.mark.parametrize("head", HEADS, ids="-".join)
def test_weighted_outputs_follow_the_twin(rng, head, n_outputs, batch_size):
    network, rows = Network((4, 5, n_outputs), *head), np.arange(N_ROWS)
    shapes = [*network.shapes, 5, n_outputs]
    twin = WeightedNet([rng.normal(size=shape) / 2 for shape in shapes], *head)
    X = rng.standard_normal((N_ROWS, 4), np.float32)
    labels = rng.integers(n_outputs, size=N_ROWS, dtype=np.int32)
    v = rng.random((N_ROWS, n_outputs), np.float32) ** 8
    v[rows, labels] = 1
    weights = rng.uniform(0.5, 2, N_ROWS).astype("f") if batch_size > 1 else None
    targets = Targets(labels, None, 0.9, 0.02, v).with_weights(weights)
    learner = learner_of(network, X, targets, batch_size=batch_size)
    network.pack(twin.parameters, learner.arrays[0])
    while learner.state == "running":
        train(learner)
    t = np.hstack([np.where(labels[:, None] == range(n_outputs), 0.9, 0.02), v])
    optimiser = Optimiser(RATE, batch_size)
    losses = [optimiser.epoch(twin, X, t, rows, weights) for _ in range(2)]
    assert_allclose(learner.loss_curve, losses, rtol=2e-5)
    found = network.unpack(learner.arrays[0])
    for ours, theirs in zip(found, twin.parameters, strict=True):
        assert_allclose(ours, theirs, atol=3e-6)


@pytest.mark.parametrize("head", HEADS, ids="-".join)
def test_the_twins_deltas_are_the_slopes_of_its_loss(rng, head):
    twin, z, t = WeightedNet([], *head), rng.normal(size=(5, 3)), rng.random((5, 6))
    for k, step in enumerate(1e-6 * np.eye(3)):
        rise = twin.score(z + step, t)[0] - twin.score(z - step, t)[0]
        assert_allclose(twin.score(z, t)[1][:, k], rise / 2e-6, atol=1e-7)


def test_output_weights_that_do_not_fit_are_refused():
    network, X = Network((2, 3), *HEADS[0]), np.zeros((4, 2))
    targets, ones = Targets(np.zeros(4, np.int32)), np.ones((4, 3), np.float32)
    with pytest.raises(ValueError, match="one label for each"):
        targets.with_output_weights(ones[:3])
    with pytest.raises(ValueError, match="a column for each"):
        learner_of(network, X, targets.with_output_weights(ones[:, :2].copy()))
    with pytest.raises(ValueError, match="lanes"):
        train_side_by_side([learner_of(network, X, targets.with_output_weights(ones))])
