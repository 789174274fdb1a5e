"""The compiled integrated gradients, against their twin and the true integral."""

from itertools import pairwise

import explaining_reference as reference
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fastcommittee._networks import integrated_gradients as module
from fastcommittee._networks.integrated_gradients import integrated_gradients

pytestmark = pytest.mark.kernels


def problem(rng, sizes, n_rows):
    coefs = [
        rng.normal(size=shape) * 1.5 / shape[0] ** 0.5 for shape in pairwise(sizes)
    ]
    layers = coefs, [rng.normal(size=size) / 2 for size in sizes[1:]]
    return layers, rng.normal(size=(n_rows, sizes[0])), rng.normal(size=sizes[0]) / 3


@pytest.mark.parametrize("activation", reference.UNITS)
@pytest.mark.parametrize(
    ("sizes", "n_rows"),
    [
        ((5, 2), 3),
        ((3, 7, 1), 50),
        ((21, 9, 17, 3), 101),
        ((4, 5, 1, 6, 2), 1),
        ((700, 50, 8, 1), 20),
    ],
)
def test_they_equal_their_twin_and_add_up(rng, isa, activation, sizes, n_rows):
    layers, X, baseline = problem(rng, sizes, n_rows)
    groups = rng.integers(3, size=sizes[0])
    values, base = integrated_gradients(
        layers, activation, X, baseline, groups, 4, n_steps=3
    )
    by_input = reference.along_chords(layers, activation, X, baseline, 3)
    expected = np.einsum("rik,ig->rgk", by_input, np.eye(4)[groups])
    assert_allclose(values, expected, atol=1e-4)
    outputs = reference.net_inputs(layers, activation, X)[-1]
    assert_allclose(base + values.sum(axis=1), outputs, atol=2e-5)


@pytest.mark.parametrize(
    ("activation", "error"), [("silu", 3e-3), ("tanh", 1e-2), ("relu", 5e-2)]
)
def test_the_default_steps_come_close_to_the_integral(rng, activation, error):
    layers, X, baseline = problem(rng, (10, 20, 20, 2), 30)
    values, _ = integrated_gradients(layers, activation, X, baseline, np.arange(10), 10)
    exact = reference.integrated_gradients(layers, activation, X, baseline, 500)
    assert np.abs(values - exact).mean() < error * np.abs(exact).mean()


@pytest.mark.parametrize("activation", ["silu", "relu"])
def test_an_input_at_the_baseline_gets_nothing(rng, activation):
    layers, X, baseline = problem(rng, (4, 8, 8, 1), 3)
    X[0], X[1, 2], X[2] = baseline, baseline[2], baseline + 1e-6
    values, _ = integrated_gradients(layers, activation, X, baseline, np.arange(4), 4)
    assert not values[0].any()
    assert values[1, 2] == 0 != values[1, 1]
    assert np.abs(values[2]).max() < 1e-5


def test_a_row_has_the_same_bits_in_any_company(rng, isa, monkeypatch):
    layers, X, baseline = problem(rng, (19, 12, 12, 2), 200)

    def values(rows, **options):
        groups = np.arange(19) % 5
        return integrated_gradients(
            layers, "silu", rows, baseline, groups, 5, **options
        )[0]

    whole = values(X)
    assert_array_equal(values(X[77:78])[0], whole[77])
    monkeypatch.setattr(module, "TASK_WORK", 1)
    assert_array_equal(values(np.asfortranarray(X), n_threads=3), whole)


def test_bad_arguments_are_refused(rng):
    layers, X, baseline = problem(rng, (4, 8, 8, 1), 3)
    good = {"X": X, "baseline": baseline, "groups": np.arange(4), "n_groups": 4}
    for change, message in [
        ({"X": X[:, :3]}, "4 inputs"),
        ({"groups": np.arange(3)}, "4 inputs"),
        ({"n_groups": 3}, "groups"),
        ({"n_steps": 0}, "a step or more"),
        ({"baseline": baseline[:3]}, "shape"),
        ({"X": X * np.nan}, "not finite"),
    ]:
        with pytest.raises(ValueError, match=message):
            integrated_gradients(layers, "silu", **good | change)
