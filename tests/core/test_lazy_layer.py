"""A network's first layer on sparse rows, against the twin that moves every weight."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import Net, Optimiser
from sparse_samples import sparse_rows

from fastcommittee._core.networks.data import Inputs, Targets
from fastcommittee._core.networks.lazy_layer import LazyLayer, is_lazy
from fastcommittee._core.networks.learner import Learner, Rule
from fastcommittee._core.networks.network import Network
from fastcommittee._core.networks.prediction import Predictor
from fastcommittee._core.networks.training import train

pytestmark = [pytest.mark.kernels, pytest.mark.usefixtures("isa")]

HEAD = "tanh", "identity", "squared_error"
N_ROWS, N_COLUMNS, RATE = 70, 203, 0.02
RULES = [
    {},
    {"momentum": 0.9},
    {"alpha": 0.5},
    {"weight_decay": 50},  # each step keeps nothing
    {"momentum": 0.8, "alpha": 0.3, "weight_decay": 0.2},
    {"momentum": 0.9, "nesterov": True, "alpha": 0.1},
]
# On both sides of a vector, and of a slice of vectors.
SIZES = [(1,), (3, 2), (16, 1), (21, 5, 3), (131, 2)]


def problem(rng, sizes):
    network = Network((N_COLUMNS, *sizes), *HEAD, reads_sparse=True)
    twin = Net([rng.normal(size=s) / 8 for s in (*network.shapes, *sizes)], *HEAD)
    t = rng.standard_normal((N_ROWS, sizes[-1]), np.float32)
    return network, twin, sparse_rows(rng, N_ROWS, N_COLUMNS), t


def learner_of(network, twin, X, targets, **rule):
    rows, rule = np.arange(N_ROWS, dtype=np.int32), Rule(network, **rule)
    learner = Learner(rule, Inputs(X), targets, rows, rate=RATE, max_epochs=3)
    network.pack(twin.parameters, learner.arrays[0])
    return learner


@pytest.mark.parametrize(
    ("sizes", "batch_size"), [(SIZES[1], 1), *((sizes, 18) for sizes in SIZES)], ids=str
)
def test_lazy_steps_follow_the_twin(rng, sizes, batch_size):
    for rule in RULES:
        network, twin, X, t = problem(rng, sizes)
        rule = rule | {"batch_size": batch_size}
        weights = rng.uniform(0.5, 2, N_ROWS).astype("f") if batch_size > 1 else None
        learner = learner_of(network, twin, X, Targets(t, weights), **rule)
        layer = LazyLayer(learner)
        while learner.state == "running":
            layer.train()
        optimiser, rows = Optimiser(RATE, **rule), np.arange(N_ROWS)
        losses = [
            optimiser.epoch(twin, X.toarray(), t, rows, weights) for _ in range(3)
        ]
        assert_allclose(learner.loss_curve, losses, rtol=3e-5)
        expected = [twin.parameters, optimiser.first.values()][
            : 1 + bool(rule.keys() - {"batch_size"})
        ]
        for flat, arrays in zip(learner.arrays, expected, strict=False):
            for ours, theirs in zip(network.unpack(flat), arrays, strict=True):
                assert_allclose(ours, theirs, rtol=3e-5, atol=3e-5)


@pytest.mark.parametrize("rule", [{"adam": True, "alpha": 0.1}, RULES[4]], ids=str)
@pytest.mark.parametrize("sizes", SIZES, ids=str)
def test_full_steps_and_outputs_have_the_bits_of_dense_rows(rng, sizes, rule):
    network, twin, X, t = problem(rng, sizes)
    X.sum_duplicates()
    found = []
    for own, rows in (network, X), (Network(network.sizes, *HEAD), X.toarray()):
        learner = learner_of(own, twin, rows, Targets(t), batch_size=18, **rule)
        while learner.state == "running":
            train(learner)
        layers, out = own.unpack(learner.arrays[0]), np.empty((1, N_ROWS, sizes[-1]))
        members = [(layers[: len(sizes)], layers[len(sizes) :])]
        Predictor(own, Inputs(rows), members).predict(out, 0, N_ROWS)
        found.append([*layers, out])
    for ours, theirs in zip(*found, strict=True):
        assert_array_equal(ours, theirs)


def test_other_learners_are_refused(rng):
    network, twin, X, t = problem(rng, (3, 2))
    masks = [np.ones(shape) for shape in network.shapes]
    for learner in (
        learner_of(Network(network.sizes, *HEAD), twin, X, Targets(t)),
        learner_of(network, twin, X, Targets(t), adam=True),
        learner_of(network, twin, X, Targets(t), masks=masks),
        learner_of(network, twin, X, Targets(t), batch_size=N_ROWS),
    ):
        assert not is_lazy(learner)
        with pytest.raises(ValueError, match="small steps of SGD"):
            LazyLayer(learner)
    with pytest.raises(ValueError, match="laid out for sparse rows"):
        learner_of(network, twin, X.toarray(), Targets(t))
    with pytest.raises(ValueError, match="plain layered"):
        Network(network.sizes, *HEAD, skip_connections=True, reads_sparse=True)
