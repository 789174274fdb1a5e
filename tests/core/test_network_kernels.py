"""The engine against its float64 twin, on every instruction set."""

import functools
import pickle
from dataclasses import dataclass

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import Net, Optimiser, dropout_keeps, splitmix64
from scipy import sparse

from fastcommittee._core.networks.data import Inputs, Targets
from fastcommittee._core.networks.learner import Learner, Rule
from fastcommittee._core.networks.network import Network
from fastcommittee._core.networks.prediction import Predictor
from fastcommittee._core.networks.training import (
    max_side_by_side,
    train,
    train_side_by_side,
)

pytestmark = [pytest.mark.kernels, pytest.mark.usefixtures("isa")]

# On both sides of 4, 8 and 16 lanes, of the tiles, and of the padded stride at 128.
SIZES = [
    (1, 1),
    (2, 2, 2),
    (3, 5, 7),
    (4, 8, 4),
    (9, 7, 17, 3),
    (16, 40, 26),
    (33, 3, 1),
    (128, 13, 9, 6, 5),
    (75, 9),
]
HEADS = [
    ("logistic", "logistic", "squared_error"),
    ("tanh", "identity", "squared_error"),
    ("relu", "softmax", "log_loss"),
    ("silu", "logistic", "log_loss"),
    ("identity", "exp", "poisson"),
    ("tanh", "identity", "gaussian"),
]
RULES = [
    {},
    {"momentum": 0.5},
    {"momentum": 0.8, "nesterov": True, "alpha": 0.05, "weight_decay": 0.1},
    {"adam": True, "alpha": 0.05, "weight_decay": 0.1},
]
SIDE_BY_SIDE = ["lanes", "quartet"]
RATE = 0.002  # low enough that no trajectory is chaotic


@functools.cache
def trained_twin(pickled):
    """Train a twin once for all instruction sets, since it takes far longer than they do."""
    twin, rule, *data = pickle.loads(pickled)
    optimiser = Optimiser(RATE, **rule)
    return twin, [optimiser.epoch(twin, *data) for _ in range(3)]


@dataclass
class Problem:
    network: Network
    twin: Net
    X: np.ndarray
    t: np.ndarray

    def learner(self, rule, rows=None, *, X=None, targets=None, epochs=3, **options):
        rows = np.arange(len(self.X)) if rows is None else rows
        learner = Learner(
            rule,
            Inputs(self.X if X is None else X),
            targets or Targets(self.t),
            rows.astype(np.int32),
            rate=RATE,
            max_epochs=epochs,
            **options,
        )
        self.network.pack(self.twin.parameters, learner.arrays[0])
        return learner

    def check_trajectory(self, learner, rule, rows=None, weights=None):
        rows = np.arange(len(self.X)) if rows is None else rows
        X, t = self.X.astype(float), self.t.astype(float)
        twin, losses = trained_twin(
            pickle.dumps((self.twin, rule, X, t, rows, weights))
        )
        assert_allclose(learner.loss_curve, losses, rtol=2e-5, atol=1e-6)
        # Adam divides by a gradient's size, which magnifies the rounding of a small one.
        atol = 2e-5 if rule.get("adam") else 2e-6
        found = self.network.unpack(learner.arrays[0])
        for ours, theirs in zip(found, twin.parameters, strict=True):
            assert_allclose(ours, theirs, rtol=2e-6, atol=atol)


def make_problem(rng, sizes, head, n_rows=13, skip=False, scales=False, **layout):
    n_targets = sizes[-1]
    if head[2] == "gaussian":
        sizes = (*sizes[:-1], 2 * n_targets)
    network = Network(sizes, *head, skip, scales, **layout)
    parameters = [rng.normal(size=s) / np.sqrt(2 * s[0]) for s in network.shapes]
    parameters += [rng.normal(size=n) / 3 for n in sizes[1:]]
    parameters[-1][n_targets:] += 3  # a narrow Gaussian would make the steps stiff
    parameters += [rng.uniform(0.5, 1.5, sizes[0])] * scales
    parameters = [w.astype(np.float32).astype(float) for w in parameters]
    X = rng.standard_normal((n_rows, sizes[0]), np.float32)
    t = rng.random((n_rows, n_targets), np.float32) / np.float32(n_targets**0.5)
    return Problem(network, Net(parameters, *head, skip), X, t)


def finish(*learners, layout="alone"):
    while any(learner.state == "running" for learner in learners):
        if layout == "alone":
            train(*learners)
        else:
            train_side_by_side(learners, layout == "quartet")
    return learners[0]


@pytest.mark.parametrize("batch_size", [1, 5])
@pytest.mark.parametrize("head", HEADS, ids=lambda head: "-".join(head))
@pytest.mark.parametrize("sizes", SIZES, ids=str)
def test_one_network_follows_the_twin(rng, sizes, head, batch_size):
    problem = make_problem(rng, sizes, head)
    for rule in RULES:
        rule = rule | {"batch_size": batch_size}
        learner = finish(problem.learner(Rule(problem.network, **rule)))
        problem.check_trajectory(learner, rule)


def test_a_network_in_narrow_vectors_follows_the_twin(rng):
    problem = make_problem(rng, SIZES[4], HEADS[2], is_narrow=True)
    assert problem.network.lanes <= 8
    for rule in RULES:
        learner = finish(problem.learner(Rule(problem.network, **rule)))
        problem.check_trajectory(learner, rule)


@pytest.mark.parametrize("head", HEADS[:-1], ids=lambda head: "-".join(head))
@pytest.mark.parametrize(
    ("sizes", "n_members", "layout"),
    [
        *[(SIZES[i], n, "lanes") for i, n in [(0, 1), (1, 17), (2, 9), (4, 3)]],
        *[(SIZES[i], n, "quartet") for i, n in [(0, 1), (2, 4), (3, 2), (4, 3)]],
    ],
)
def test_members_in_lanes_follow_the_twin(rng, sizes, n_members, layout, head):
    problem = make_problem(rng, sizes, head)
    targets = Targets(problem.t)
    n_members = min(n_members, max_side_by_side(problem.network))
    orders = [rng.integers(13, size=4 + i % 3) for i in range(n_members)]
    for rule in RULES:
        compiled = Rule(problem.network, **rule)
        learners = [problem.learner(compiled, rows, targets=targets) for rows in orders]
        finish(*learners, layout=layout)
        for learner, rows in zip(learners, orders, strict=True):
            problem.check_trajectory(learner, rule, rows)


@pytest.mark.parametrize("layout", SIDE_BY_SIDE)
def test_a_lane_does_not_depend_on_its_neighbours(rng, layout):
    problem = make_problem(rng, (9, 7, 3), HEADS[2], n_rows=40)
    rule, targets = Rule(problem.network, **RULES[3], shuffle=True), Targets(problem.t)

    def last_of(n):
        rows = [np.arange(40 - i) for i in reversed(range(n))]
        learners = [problem.learner(rule, one, targets=targets) for one in rows]
        finish(*learners, layout=layout)
        return learners[-1].arrays, learners[-1].loss_curve

    most = max_side_by_side(problem.network, layout == "quartet")
    np.testing.assert_equal(last_of(1), last_of(most))


@pytest.mark.parametrize("batch_size", [3, 4, 7, 8, 9, 16, 17, 129, 300])
@pytest.mark.parametrize("rule", [RULES[1], RULES[3]], ids=["sgd", "adam"])
def test_weighted_batches_of_any_size_follow_the_twin(rng, batch_size, rule):
    problem = make_problem(rng, (9, 14, 5), HEADS[3], n_rows=300)
    weights = rng.uniform(0.1, 2, 300).astype(np.float32)
    rule = rule | {"batch_size": batch_size}
    targets = Targets(problem.t, weights)
    learner = finish(problem.learner(Rule(problem.network, **rule), targets=targets))
    problem.check_trajectory(learner, rule, weights=weights.astype(float))


@pytest.mark.parametrize("batch_size", [1, 6])
@pytest.mark.parametrize("sizes", [(3, 2), (3, 5, 7), (9, 7, 17, 4, 3)], ids=str)
@pytest.mark.parametrize("device", ["skip", "masks", "scales"])
def test_other_connections_follow_the_twin(rng, sizes, batch_size, device):
    problem = make_problem(
        rng, sizes, HEADS[1], skip=device != "scales", scales=device == "scales"
    )
    extra = {"batch_size": batch_size, "scale_rate": 3.0}
    if device == "masks":
        extra["masks"] = [rng.random(shape) < 0.6 for shape in problem.network.shapes]
        for weights, mask in zip(problem.twin.parameters, extra["masks"], strict=False):
            weights *= mask
    for rule in RULES[2:]:
        learner = finish(problem.learner(Rule(problem.network, **rule | extra)))
        problem.check_trajectory(learner, rule | extra)


@pytest.mark.parametrize("batch_size", [1, 4])
@pytest.mark.parametrize("n_outputs", [1, 3, 9])
def test_labels_stand_for_their_targets(rng, n_outputs, batch_size):
    problem = make_problem(rng, (5, n_outputs), ("identity", "identity", "perceptron"))
    labels = rng.integers(max(n_outputs, 2), size=13, dtype=np.int32)
    problem.t = np.where(
        labels[:, None] == (range(n_outputs) if n_outputs > 1 else 1), 1, -1
    )
    rule, targets = {"batch_size": batch_size}, Targets(labels, None, 1, -1)
    for layout in ["alone", *SIDE_BY_SIDE * (batch_size == 1)]:
        learner = problem.learner(Rule(problem.network, **rule), targets=targets)
        problem.check_trajectory(finish(learner, layout=layout), rule)


@pytest.mark.parametrize("skip", [False, True])
@pytest.mark.parametrize("head", HEADS, ids=lambda head: "-".join(head))
def test_gradient_agrees_with_finite_differences(rng, head, skip):
    problem = make_problem(rng, (3, 5, 4, 2), head, n_rows=9, skip=skip)
    learner = problem.learner(Rule(problem.network, batch_size=9))
    found = problem.network.unpack(learner.gradient(0, 9)[2])

    def loss():
        return problem.twin.gradient(problem.X, problem.t.astype(float), np.ones(9))[0]

    for array, gradient in zip(problem.twin.parameters, found, strict=True):
        for place in np.ndindex(array.shape):
            array[place] += 1e-6
            above = loss()
            array[place] -= 2e-6
            slope = (above - loss()) / 2e-6
            array[place] += 1e-6
            assert gradient[place] == pytest.approx(slope, rel=1e-4, abs=1e-5)


def test_dropout_follows_the_twin(rng):
    problem = make_problem(rng, (4, 11, 6, 3), HEADS[3], n_rows=29)
    learner = problem.learner(
        Rule(problem.network, batch_size=29, dropout=0.25), seed=7
    )
    words = splitmix64(7)
    keeps = [dropout_keeps(words, 29, n_units, 0.25) for n_units in (11, 6)]
    assert np.mean(np.hstack(keeps) == 0) == pytest.approx(0.25, abs=0.06)
    loss, gradient = problem.twin.gradient(problem.X, problem.t, np.ones(29), keeps)
    found_loss, _, flat = learner.gradient(0, 29)
    assert found_loss == pytest.approx(loss, rel=1e-5)
    for ours, theirs in zip(problem.network.unpack(flat), gradient, strict=True):
        assert_allclose(ours, theirs, atol=1e-5)


@pytest.mark.parametrize("density", [0.02, 0.5])
@pytest.mark.parametrize(
    ("batch_size", "lanes"),
    [(1, "alone"), (1, "lanes"), (1, "quartet"), (150, "alone")],
)
def test_every_layout_of_x_gives_the_same_bits(rng, density, batch_size, lanes):
    problem = make_problem(rng, (70, 5, 3), HEADS[2], n_rows=160)
    problem.X *= rng.random(problem.X.shape) < density
    X, rule = problem.X, Rule(problem.network, batch_size=batch_size, momentum=0.5)
    shuffled = rng.permutation(70).astype(np.int32)
    layouts = [
        {"X": X.astype(float)},
        {"X": np.asfortranarray(X)},
        {"X": X[::-1, ::-1].copy()[::-1, ::-1]},
        {"X": sparse.csr_array(X)},
        {"X": X[:, np.argsort(shuffled)], "features": shuffled},
    ]
    expected = finish(problem.learner(rule), layout=lanes).arrays
    for layout in layouts:
        found = finish(problem.learner(rule, **layout), layout=lanes).arrays
        assert_array_equal(found, expected)


def predict(problem, members, X, n_out, n_units):
    out = np.empty((n_out, X.shape[0], n_units))
    layers = [
        (net.parameters[: net.depth], net.parameters[net.depth :]) for net in members
    ]
    Predictor(problem.network, Inputs(X), layers).predict(out, 0, X.shape[0])
    return out


@pytest.mark.parametrize("skip", [False, True])
@pytest.mark.parametrize("head", HEADS, ids=lambda head: "-".join(head))
@pytest.mark.parametrize("sizes", SIZES, ids=str)
def test_fused_prediction_follows_the_twin(rng, sizes, head, skip):
    problems = [make_problem(rng, sizes, head, 137, skip) for _ in range(3)]
    first, members = problems[0], [problem.twin for problem in problems]
    expected = np.array([np.hstack(net.forward(first.X)[0][1:]) for net in members])
    n_units = expected.shape[-1]
    each = predict(first, members, first.X, 3, n_units)
    assert_allclose(each, expected, rtol=1e-5, atol=3e-6)
    assert_allclose(
        predict(first, members, first.X, 1, n_units)[0], each.mean(0), atol=1e-15
    )
    for rows in (slice(0, 1), slice(130, 137), slice(3, 20)):
        assert_array_equal(
            predict(first, members, first.X[rows], 3, n_units), each[:, rows]
        )


@pytest.mark.parametrize("unit", ["logistic", "tanh", "silu"])
def test_units_keep_their_precision_over_the_whole_range(unit):
    z = np.geomspace(1e-20, 80, 3000, dtype=np.float32)
    z = np.concatenate([z, -z])[:, None]
    head = unit, unit, "squared_error"
    twin = Net([np.ones((1, 1)), np.zeros(1)], *head)
    found = predict(Problem(Network((1, 1), *head), twin, z, z), [twin], z, 1, 1)[0]
    assert_allclose(found, twin.forward(z)[0][-1], rtol=5e-7)


def test_a_kernel_leaves_denormals_on(rng):
    problem = make_problem(rng, (2, 2), HEADS[0])
    for batch_size in (1, 4):
        finish(problem.learner(Rule(problem.network, batch_size=batch_size)))
        assert np.float32(1e-38) / np.float32(16) > 0


def test_the_compiled_layer_refuses_what_would_read_out_of_bounds(rng):
    problem = make_problem(rng, (3, 2), HEADS[0])
    rule, corrupt = Rule(problem.network), sparse.csr_array(problem.X)
    corrupt.indices[5] = 3
    for arguments, cause in [
        ({"rows": np.array([13])}, "index 13"),
        ({"rows": np.array([-1])}, "index -1"),
        ({"features": np.array([0, 1, 3], np.int32)}, "index 3"),
        ({"X": corrupt}, "index 3"),
        ({"X": problem.X[:, :2]}, "2 features"),
        ({"targets": Targets(problem.t[:5])}, "targets have 5"),
        ({"targets": Targets(problem.t[:, :1].copy())}, "1 columns"),
    ]:
        with pytest.raises(ValueError, match=cause):
            problem.learner(rule, **arguments)
