"""The compiled Shapley values of complete trees, against every coalition."""

import sys

import explaining_reference as reference
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fastcommittee._core.explaining import add_shapley_values
from fastcommittee._trees.boosted import shapley
from fastcommittee._trees.boosted.complete import CompleteTrees
from fastcommittee._trees.boosted.shapley import mean_outputs, shapley_values

pytestmark = pytest.mark.kernels

PLAYERS = np.array([0, 1, 2, 3, 1, 3, 1])  # and player 4 has no column


def random_trees(rng, n_trees, n_outputs, depth, is_symmetric, n_columns=7):
    """Make trees with empty leaves and nodes, and subtrees that part nothing."""
    trees = CompleteTrees.zeros(n_trees, n_outputs, depth, is_symmetric)
    shape = trees.tests.shape[:2]
    trees.tests[..., 0] = rng.integers(n_columns, size=shape)
    trees.tests[..., 1:] = np.sort(rng.integers(256, size=(*shape, 2)))
    trees.values[:] = rng.normal(size=trees.values.shape)
    trees.covers[:] = rng.exponential(size=trees.covers.shape) ** 4
    trees.covers[rng.random(trees.covers.shape) < 0.3] = 0
    trees.covers[0, : 2**depth // 2] = 0
    trees.values[-1, :, 2**depth // 2 :] = 0.5
    return trees


def random_codes(rng, n_rows, n_columns=7):
    return rng.integers(256, size=(n_columns, n_rows), dtype=np.uint8)


@pytest.mark.parametrize("is_symmetric", [True, False])
@pytest.mark.parametrize(
    ("depth", "n_outputs", "n_rows"),
    [
        (1, 1, 70),
        (2, 3, 300),
        (3, 1, 1),
        (5, 2, 37),
        (8, 1, 300),
        (9, 2, 5),
        (12, 1, 3),
    ],
)
def test_they_equal_brute_force(rng, isa, is_symmetric, depth, n_outputs, n_rows):
    trees = random_trees(rng, 3, n_outputs, depth, is_symmetric)
    codes = random_codes(rng, n_rows)
    values = shapley_values(trees, codes, PLAYERS, 5)
    assert_allclose(
        values, reference.shapley_values(trees, codes, PLAYERS, 5), atol=5e-6
    )
    assert not values[:, 4].any()
    scores = np.zeros((n_outputs, n_rows), np.float32)
    trees.add_to(scores, codes)
    assert_allclose(values.sum(axis=1) + mean_outputs(trees), scores.T, atol=1e-5)


@pytest.mark.parametrize("depth", [4, 7])
def test_the_rule_is_exact_when_every_level_has_a_player_of_its_own(rng, depth):
    trees, players = random_trees(rng, 2, 1, depth, True, depth), np.arange(depth)
    trees.tests[..., 0] = players
    codes = random_codes(rng, 9, depth)
    expected = reference.shapley_values(trees, codes, players, depth)
    assert_allclose(shapley_values(trees, codes, players, depth), expected, atol=2e-6)


def test_trees_with_no_cover_or_no_split(rng):
    trees, codes = random_trees(rng, 2, 2, 3, False), random_codes(rng, 20)
    trees.covers[0], trees.values[1] = 0, 3
    expected = reference.shapley_values(trees, codes, PLAYERS, 4)
    assert_allclose(shapley_values(trees, codes, PLAYERS, 4), expected, atol=2e-6)
    unknown = reference.mean_given(trees, codes, np.zeros(7, bool))
    assert_allclose(mean_outputs(trees), unknown[0])


@pytest.mark.parametrize("is_symmetric", [True, False])
def test_a_row_has_the_same_bits_in_any_company(rng, isa, is_symmetric, monkeypatch):
    trees, codes = random_trees(rng, 9, 2, 5, is_symmetric), random_codes(rng, 1500)
    whole = shapley_values(trees, codes, PLAYERS, 4)
    assert_array_equal(shapley_values(trees, codes[:, 77:78], PLAYERS, 4)[0], whole[77])
    monkeypatch.setattr(shapley, "CALL_WORK", 5000)
    assert_array_equal(shapley_values(trees, codes, PLAYERS, 4, n_threads=3), whole)


@pytest.mark.skipif(sys.platform == "win32", reason="the memory is not known there")
def test_too_many_values_are_refused(rng):
    with pytest.raises(ValueError, match="fewer rows at a time"):
        shapley_values(
            random_trees(rng, 1, 1, 1, True), random_codes(rng, 9999), PLAYERS, 2**30
        )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"covers": np.ones((2, 4), np.float32)}, "cover"),
        ({"players": np.zeros(6, np.int32)}, "needs a player"),
        ({"players": np.full(7, 4, np.int32)}, "players"),
        ({"rule": np.ones((2, 1))}, "rule"),
        ({"codes": np.zeros((1, 16), np.uint8)}, "tests column"),
        ({"codes": np.zeros((7, 32), np.uint8)}, "padded rows"),
        ({"sums": np.zeros((4, 2, 16), np.float32)}, "outputs"),
    ],
)
def test_the_kernel_refuses_arrays_that_disagree(rng, change, message):
    trees = random_trees(rng, 2, 1, 3, True)
    arguments = {
        "covers": trees.covers,
        "players": PLAYERS.astype(np.int32),
        "rule": np.full((2, 2), 0.5),
        "codes": random_codes(rng, 16),
        "sums": np.zeros((4, 1, 16), np.float32),
    }
    with pytest.raises(ValueError, match=message):
        add_shapley_values(trees.tests, trees.values, **arguments | change)
