"""The mixtures' kernels against their twins and against finite differences."""

import os
from dataclasses import replace
from itertools import pairwise

import mixture_reference as twin
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import linalg, special

from fastcommittee._core.mixtures import mixture as kernels
from fastcommittee._core.mixtures.descent import Descent
from fastcommittee._core.mixtures.gate_tree import GateTree
from fastcommittee._core.networks.data import Inputs, Targets
from fastcommittee._mixtures.families import FAMILIES
from fastcommittee._mixtures.families.base import Spread
from fastcommittee._mixtures.families.newton import newton_matrices, solve_for_all
from fastcommittee._mixtures.fitting.gradient import Gradient, network_rows
from fastcommittee._mixtures.fitting.problem import MixtureProblem
from fastcommittee._mixtures.inference.information import information
from fastcommittee._mixtures.mixture import Mixture
from fastcommittee._mixtures.rows import Groups, StandardRows, padded, padded_copy

pytestmark = pytest.mark.kernels

TREES = [(1,), (3,), (2, 3), (2, 1, 2), (3, (2, 1, 3))]
KINDS = list(FAMILIES)
GLMS = ["poisson", "binomial", "gamma", "gamma_inverse"]


def random_targets(rng, kind, n, n_outputs, trials):
    match kind:
        case "gaussian":
            return rng.standard_normal((n_outputs, n))
        case "softmax":
            return rng.integers(n_outputs, size=(1, n))
        case "poisson":
            return rng.poisson(2, (1, n))
        case "binomial":
            return rng.binomial(trials, 0.4, (1, n))
    return rng.gamma(3, 1 / 3, (1, n))


def random_case(rng, kind, branching, n, n_features=3, n_outputs=2, hidden=()):
    tree, family = GateTree(branching), FAMILIES[kind]
    n_outputs = 1 if kind in GLMS else n_outputs
    gate_x, expert_x = padded(3, n), padded(1 + n_features, n)
    for x in gate_x, expert_x:
        x[0], x[1:, :n] = 1, rng.standard_normal((len(x) - 1, n))
    trials, weights = rng.integers(6, size=n), padded_copy(rng.uniform(0.2, 2, n))
    targets = padded_copy(random_targets(rng, kind, n, n_outputs, trials))
    rows = StandardRows(n, gate_x, expert_x, targets, weights)
    if n_outputs == 1:
        rows = replace(rows, offsets=padded_copy(rng.uniform(0, 0.5, n)))
    if kind == "binomial":
        rows = replace(rows, trials=padded_copy(trials))
    layers = [
        rng.normal(0, 0.5, (tree.n_leaves, b, 1 + a))
        for a, b in pairwise((n_features, *hidden, n_outputs))
    ]
    if kind == "gamma_inverse":  # whose scores must be positive
        layers[-1] /= 8
        layers[-1][..., 0] += 1.2
    logs = rng.uniform(-0.3, 0.5, (tree.n_leaves, n_outputs * family.has_dispersion))
    gates = rng.normal(0, 0.7, (tree.n_branches, 3))
    mixture = Mixture(branching, gates, layers, "tanh", kind, logs)
    return mixture, replace(rows, targets=family.coded(targets, rows))


def in_groups(rng, rows):
    labels, gate_x = rng.integers(rows.n // 3, size=rows.n), rows.gate_x.copy()
    gate_x[:, : rows.n] = gate_x[:, labels]
    groups = Groups.of(labels, gate_x, rows.weights[: rows.n], 1)
    return replace(rows, gate_x=gate_x, groups=groups)


def expect(mixture, rows, counts, pause=None):
    return kernels.expect(
        mixture.tree,
        mixture.gates[None],
        rows.gate_x,
        mixture.layers[0],
        rows.expert_x,
        mixture.log_dispersions,
        mixture.family.responses(rows),
        rows.weights,
        counts,
        pause,
    )


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("branching", TREES)
@pytest.mark.parametrize("n", [1, 7, 33, 600])
def test_e_step(isa, rng, kind, branching, n):
    mixture, rows = random_case(rng, kind, branching, n)
    counts = padded(mixture.tree.n_branches, n)
    total = expect(mixture, rows, counts)
    assert total == pytest.approx(twin.log_likelihood(mixture, rows), rel=1e-13)
    joint = twin.log_gates(mixture, rows) + twin.log_densities(mixture, rows)
    leaves = special.softmax(joint, axis=0) * rows.weights[:n]
    assert_allclose(counts[-len(leaves) :, :n], leaves, rtol=1e-12)
    for above, branches in enumerate(mixture.tree.gates[1:]):
        assert_allclose(counts[above], counts[branches].sum(axis=0), rtol=1e-14)
    assert_allclose(mixture.tree.totals(leaves), counts[:, :n], rtol=1e-12)
    assert not counts[:, n:].any()


@pytest.mark.parametrize("scale", [1e-3, 1, 1e4])
def test_log_paths_hold_at_any_steepness(isa, rng, scale):
    mixture, rows = random_case(rng, "gaussian", (5, 2, 7), 300)
    gates = scale * mixture.gates
    expected = np.vstack(twin.log_paths(mixture.branching, gates @ rows.gate_x))
    found = kernels.log_paths(mixture.tree, gates[None], rows.gate_x)
    assert_allclose(found, expected, rtol=1e-14, atol=1e-14 * scale)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("hidden", [(), (9, 3)])
def test_fitted_densities(isa, rng, kind, hidden):
    mixture, rows = random_case(rng, kind, (2, 2), 41, hidden=hidden)
    expected = twin.log_densities(mixture, rows)
    limit = 1e-5 if hidden else 1e-12
    assert_allclose(mixture.log_densities(rows), expected, rtol=limit, atol=limit)


@pytest.mark.parametrize("n_features", [0, 2, 3, 10])
@pytest.mark.parametrize(("n", "n_outputs"), [(3, 1), (300, 4)])
def test_gaussian_statistics(isa, rng, n_features, n, n_outputs):
    mixture, rows = random_case(rng, "gaussian", (3,), n, n_features, n_outputs)
    weights, x = mixture.layers[0], rows.expert_x
    counts = rng.random((3, x.shape[1])) * rows.weights
    residuals = rows.targets - weights @ x
    expected = (
        np.einsum("mi,mki->mk", counts, residuals**2),
        np.einsum("mi,mki,ai->mka", counts, residuals, x),
        np.einsum("mi,ai,bi->mab", counts, x, x),
    )
    found = kernels.gaussian_statistics(weights, x, rows.targets, counts)
    for one, other in zip(found, expected, strict=True):
        assert_allclose(one, other, rtol=1e-11, atol=1e-12)


@pytest.mark.parametrize("has_labels", [False, True])
@pytest.mark.parametrize(("n", "n_features", "n_classes"), [(5, 0, 2), (300, 4, 4)])
def test_softmax_derivatives(isa, rng, has_labels, n, n_features, n_classes):
    mixture, rows = random_case(rng, "softmax", (2,), n, n_features, n_classes)
    weights, x, labels = mixture.layers[0], rows.expert_x, None
    by_class = rng.random((2, n_classes, x.shape[1])) * rows.weights
    if has_labels:
        labels = rows.targets
        by_class *= labels == np.arange(n_classes)[:, None]
    counts = by_class.sum(axis=1) if has_labels else by_class.reshape(2 * n_classes, -1)

    def statistics(at):
        return kernels.softmax_statistics(
            at.reshape(weights.shape), x, labels, counts, True
        )

    def value(at):
        logs = special.log_softmax(at.reshape(weights.shape) @ x, axis=1)
        return (by_class * logs).sum(axis=(1, 2))

    values, gradients, pairs = statistics(weights)
    assert_allclose(values, value(weights), rtol=1e-13)
    slopes = twin.differences(value, weights.ravel()).sum(axis=1)
    assert_allclose(gradients.ravel(), slopes, atol=1e-7)
    move = rng.standard_normal(weights.shape)
    move -= move.mean(axis=1, keepdims=True)
    change = statistics(weights - 1e-5 * move)[1] - statistics(weights + 1e-5 * move)[1]
    bent = newton_matrices(pairs, np.zeros(len(x))) @ move.reshape(2, -1, 1)
    assert_allclose(bent.ravel(), change.ravel() / 2e-5, atol=1e-6)


@pytest.mark.parametrize("kind", GLMS)
@pytest.mark.parametrize(("n", "n_features"), [(5, 0), (300, 4)])
def test_glm_statistics(isa, rng, kind, n, n_features):
    mixture, rows = random_case(rng, kind, (3,), n, n_features)
    mixture.log_dispersions[:] = 0
    weights, responses = mixture.layers[0], mixture.family.responses(rows)
    counts = rng.random((3, len(rows.weights))) * rows.weights

    def statistics(at, derivatives=True):
        return kernels.glm_statistics(at, rows.expert_x, responses, counts, derivatives)

    def fit(at):
        moved = replace(mixture, layers=[at.reshape(weights.shape)])
        return (counts[:, :n] * twin.log_densities(moved, rows)).sum(axis=1)

    values, gradients, moments = statistics(weights)
    assert_allclose(
        values - statistics(weights * 0.9, False)[0], fit(weights * 0.9) - fit(weights)
    )
    slopes = twin.differences(fit, weights.ravel()).sum(axis=1)
    assert_allclose(gradients.ravel(), slopes, atol=1e-6)
    move = rng.standard_normal(weights.shape)
    change = statistics(weights - 1e-6 * move)[1] - statistics(weights + 1e-6 * move)[1]
    assert_allclose(move @ moments, change / 2e-6, atol=1e-5)


@pytest.mark.parametrize("log_dispersion", [-7, -4, -1.4, 0, 3])
def test_the_gamma_constant_at_any_shape(isa, rng, log_dispersion):
    mixture, rows = random_case(rng, "gamma", (1,), 1, 0)
    mixture.log_dispersions[:] = log_dispersion
    mixture.layers[0][:] = np.log(rows.targets[0, 0]) - rows.offsets[0]
    expected = twin.log_likelihood(mixture, rows)
    assert expect(mixture, rows, padded(1, 1)) == pytest.approx(expected, abs=1e-8)
    assert mixture.log_likelihoods(rows) * rows.weights[0] == pytest.approx(
        expected, abs=1e-8
    )


@pytest.mark.parametrize("kind", GLMS)
def test_absurd_scores_give_finite_deviances(isa, rng, kind):
    mixture, rows = random_case(rng, kind, (1,), 8)
    scores = np.array([[-1e18, -800, -30, 0, 1e-300, 30, 800, 1e18]])
    values, _, curvatures = found = kernels.deviances(
        mixture.family.responses(rows), scores
    )
    assert np.isfinite(found).all()
    assert min(values.min(), curvatures.min()) > -1e-15


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("branching", "grouped"), [((3,), True), ((2, (2, 1)), False)])
def test_the_observed_information_is_minus_the_hessian(rng, kind, branching, grouped):
    mixture, rows = random_case(rng, kind, branching, 30, 1)
    rows = in_groups(rng, rows) if grouped else rows
    found, at = information(mixture, rows), mixture.flat()
    slopes = twin.differences(
        lambda w: twin.log_likelihood(mixture.with_flat(w), rows), at
    )
    assert_allclose(found.gradient, slopes, atol=1e-6)
    hessian = twin.differences(
        lambda w: information(mixture.with_flat(w), rows).gradient, at
    )
    assert_allclose(found.observed, -hessian, atol=1e-5)


def test_shared_inputs_make_one_newton_system(rng):
    roots, gradients = rng.standard_normal((3, 8, 12)), rng.standard_normal((3, 2, 4))
    matrices = roots @ roots.transpose(0, 2, 1)
    places = np.arange(24).reshape(3, 2, 4)
    places[..., 2:] = places[0, :, 2:]
    ties = 1.0 * (places.reshape(-1, 1) == np.unique(places))
    whole = ties.T @ linalg.block_diag(*matrices) @ ties
    expected = ties @ np.linalg.solve(whole, ties.T @ gradients.ravel())
    found = solve_for_all(matrices, gradients, np.ones(3, bool), 2, lambda: None)
    assert_allclose(found.ravel(), expected, atol=1e-9)


def test_a_long_pass_pauses_and_can_be_ended(rng):
    mixture, rows = random_case(rng, "gaussian", (1024,), 2000)
    counts, pauses = padded(1024, 2000), []
    total = expect(mixture, rows, counts, lambda: pauses.append(None))
    assert pauses
    assert total == pytest.approx(twin.log_likelihood(mixture, rows), rel=1e-12)
    with pytest.raises(ZeroDivisionError):
        expect(mixture, rows, counts, lambda: 1 / 0)


def trainer(mixture, rows, **changes):
    problem = MixtureProblem(
        rows, mixture, 0, 0, Spread(-9), False, False, 1, 0, 2**30, 0.01
    )
    problem = replace(problem, **changes)
    run = Gradient(problem, network_rows(problem), 0, lambda: None)
    run.resume(mixture)
    return run


def summed_gradient(run, order):
    """The batch is never full, so its gradient stays where it was summed."""
    run.descent.arrays[3] = 0
    loss = run.descent.train(order.astype(np.int32), 0, False)
    return loss, run.descent.arrays[3, run.places].astype(float)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("branching", "hidden", "n", "n_features"),
    [
        ((1,), (), 1, 3),
        ((3,), (), 150, 9),
        ((2, 1, 2), (), 9, 0),
        ((2, (1, 2)), (3, 2), 70, 2),
    ],
)
def test_soft_gradient_matches_finite_differences(
    isa, rng, kind, branching, hidden, n, n_features
):
    mixture, rows = random_case(rng, kind, branching, n, n_features, hidden=hidden)
    loss, gradient = summed_gradient(trainer(mixture, rows), rng.permutation(n))
    assert loss == pytest.approx(-twin.log_likelihood(mixture, rows), rel=1e-5)
    expected = twin.differences(
        lambda at: -twin.log_likelihood(mixture.with_flat(at), rows), mixture.flat()
    )
    assert_allclose(gradient, expected, atol=1e-5 * np.abs(expected).max())


@pytest.mark.parametrize("kind", KINDS)
def test_the_gradient_of_groups_under_their_posteriors(isa, rng, kind):
    mixture, rows = random_case(
        rng, kind, (2, 2), 40, n_outputs=1 + (kind == "softmax")
    )
    rows = in_groups(rng, rows)
    run = trainer(mixture, rows)
    assert run.expect_groups(mixture) == pytest.approx(
        twin.log_likelihood(mixture, rows)
    )
    run.descent.train(np.arange(40, dtype=np.int32), 0, False, run.group_posteriors)
    expected = -information(mixture, rows).gradient
    found = run.descent.arrays[3, run.places]
    assert_allclose(found, expected, atol=1e-5 * np.abs(expected).max())


@pytest.mark.parametrize("kind", ["gaussian", "softmax", "poisson", "gamma"])
@pytest.mark.parametrize(
    ("branching", "hidden", "baseline"), [((3,), (), 0), ((2, (3, 2)), (2,), 1.5)]
)
def test_stochastic_gradient_is_unbiased(isa, rng, kind, branching, hidden, baseline):
    mixture, rows = random_case(rng, kind, branching, 11, hidden=hidden)
    mixture.log_dispersions[0] = -1.5  # so that some rows have strayed
    run, caps = trainer(mixture, rows, stochastic=True), twin.loss_caps(mixture, rows)
    assert (
        -twin.log_densities(mixture, rows) > caps
    ).any() == mixture.family.has_dispersion
    # A sanitizer looks for bad accesses, which a fifth of the draws shows as well.
    repeats = 100 if "ASAN_OPTIONS" in os.environ else 500
    run.descent.counters = 1, 0, 0, baseline
    order = np.tile(np.arange(rows.n), repeats)
    draws = np.array([np.r_[summed_gradient(run, order)] for _ in range(99)]) / repeats
    exact = twin.differences(
        lambda at: twin.expected_loss(mixture.with_flat(at), rows, caps), mixture.flat()
    )
    expected = np.r_[twin.expected_loss(mixture, rows, caps), exact]
    assert run.problem.fit_of(mixture, rows) == pytest.approx(-expected[0], rel=1e-5)
    errors = draws.std(axis=0, ddof=1) / np.sqrt(len(draws))
    assert errors.max() < 0.01 * np.sqrt(2000 / repeats) * np.abs(exact).max()
    assert (np.abs(draws.mean(axis=0) - expected) < 4.5 * errors).all()


def test_a_stochastic_row_trains_one_expert(rng):
    mixture, rows = random_case(rng, "gaussian", (2, 3), 1)
    _, gradient = summed_gradient(trainer(mixture, rows, stochastic=True), np.zeros(1))
    gradient = mixture.with_flat(gradient)
    assert gradient.layers[0].any(axis=(1, 2)).sum() == 1
    assert gradient.gates.any(axis=1).sum() == 2 + 3


@pytest.mark.parametrize("tied", [False, True])
def test_full_batch_steps_are_adams_on_the_objective(isa, rng, tied):
    mixture, rows = random_case(rng, "gaussian", (2, 2), 20)
    mixture.log_dispersions[:] = 0.1
    run = trainer(
        mixture, rows, batch_size=20, alpha=3, gate_alpha=7, spread=Spread(-9, tied)
    )

    def loss(at):
        moved = mixture.with_flat(at)
        return moved.penalty(3, 7) - twin.log_likelihood(moved, rows)

    at, first, second = mixture.flat(), 0, 0
    rates = np.where(np.arange(len(at)) < mixture.gates.size, 0.02, 0.01)
    for t in range(1, 4):
        gradient = twin.differences(loss, at)
        if tied:
            spreads = mixture.with_flat(gradient).log_dispersions
            spreads[:] = spreads.sum(axis=0)
        first, second = 0.9 * first + 0.1 * gradient, 0.99 * second + 0.01 * gradient**2
        at = at - rates * first / (1 - 0.9**t) / np.sqrt(second / (1 - 0.99**t))
        run.step()
    assert_allclose(run.mixture.flat(), at, atol=1e-5)


def test_where_calls_end_between_batches_changes_no_bit(rng):
    mixture, rows = random_case(rng, "softmax", (3,), 100)
    whole, cut = (trainer(mixture, rows, batch_size=8, stochastic=True) for _ in "ab")
    order = np.arange(100, dtype=np.int32)
    whole.descent.train(order, 0.1, True)
    cut.descent.train(order[:48], 0.1, False)
    cut.descent.train(order[48:], 0.1, True)
    assert_array_equal(whole.mixture.flat(), cut.mixture.flat())


def test_shapes_are_checked_before_c_sees_them(rng):
    mixture, rows = random_case(rng, "gaussian", (2, 2), 20)
    counts, experts = padded(6, 20), mixture.layers[0]
    for broken in [
        replace(mixture, branching=(4,)),
        replace(mixture, gates=mixture.gates[:, :2].copy()),
        replace(
            mixture, layers=[experts[:3]], log_dispersions=mixture.log_dispersions[:3]
        ),
        replace(mixture, log_dispersions=mixture.log_dispersions[:3]),
        replace(mixture, family_name="softmax"),
    ]:
        with pytest.raises(ValueError, match=r"fit|shape"):
            expect(broken, rows, counts)
    with pytest.raises(ValueError, match="counts"):
        expect(mixture, rows, counts[1:])
    with pytest.raises(ValueError, match="rows"):
        expect(mixture, replace(rows, weights=rows.weights[:8]), counts)
    with pytest.raises(ValueError, match="counts"):
        kernels.gaussian_statistics(experts, rows.expert_x, rows.targets, counts)
    with pytest.raises(ValueError, match="counts"):
        kernels.softmax_statistics(experts, rows.expert_x, None, counts, True)
    with pytest.raises(ValueError, match="fit"):
        kernels.scores(experts, rows.expert_x[:, :20].copy())
    descent = trainer(mixture, rows).descent
    with pytest.raises(ValueError, match="index 20"):
        descent.train(np.int32([20]), 0.1, True)
    with pytest.raises(ValueError, match="guide"):
        descent.train(np.int32([0]), 0.1, True, np.zeros((20, 3), np.float32))
    short, long = Inputs(np.zeros((2, 1))), Inputs(np.zeros((3, 1)))
    labels, values = (
        Targets(np.zeros(3, np.int32)),
        Targets(np.zeros((3, 1), np.float32)),
    )
    classes = kernels.Responses("softmax", padded(1, 3))
    for gate_inputs, targets, options, message in [
        (short, labels, {}, "same rows"),
        (long, values, {}, "responses"),
        (long, labels, {"n_shared": 2}, "shared"),
        (long, labels, {"gate_shares": np.ones(2, np.float32)}, "shares"),
    ]:
        with pytest.raises(ValueError, match=message):
            Descent(
                GateTree([2]),
                gate_inputs,
                long,
                targets,
                classes,
                [1],
                "tanh",
                **options,
            )


def test_responses_and_trees_are_checked(rng):
    for arguments, message in [
        (("cauchy", padded(1, 3)), "no kernel"),
        (("poisson", padded(0, 3)), "shape"),
        (("poisson", padded(3, 3), np.zeros(16)), "offsets"),
    ]:
        with pytest.raises(ValueError, match=message):
            kernels.Responses(*arguments)
    for name, n_variables, message in (
        ("gaussian", 1, "no deviance"),
        ("gamma", 2, "shape"),
    ):
        with pytest.raises(ValueError, match=message):
            kernels.deviances(
                kernels.Responses(name, padded(n_variables, 3)), padded(1, 3)
            )
    counts = kernels.Responses("poisson", padded(3, 3))
    with pytest.raises(ValueError, match="Several outputs"):
        kernels.glm_statistics(
            np.ones((1, 2, 1)), padded(1, 3), counts, padded(1, 3), True
        )
    for branching in (2, (1,)), (2, (1, 0)), ((),), (-1,):
        with pytest.raises(ValueError, match="at least one branch"):
            GateTree(branching)
