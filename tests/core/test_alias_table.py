"""Weighted draws against a twin in whole numbers, so that a seed keeps its draws."""

import functools

import numpy as np
import pytest
from reference import splitmix64

from fastcommittee import kernels

pytestmark = [pytest.mark.kernels, pytest.mark.usefixtures("isa")]

FULL = 2**32
WEIGHTS = {
    "one": [3.0],
    "equal": [0.1] * 77,
    "sparse": [0, 5, -0.0, 1e-30, 5, 0, 2, 0],
    "uneven": np.random.default_rng(0).exponential(size=1001) ** 3,
    # So many that some columns have to be drawn again.
    "many": np.random.default_rng(0).exponential(size=150_001),
}


def masses_of(weights):
    n, paired = len(weights), len(weights) // 2 * 2
    even = np.cumsum([0, *weights[:paired:2], *weights[paired:]])[-1]
    scale, left = n * FULL / (even + np.cumsum([0, *weights[1:paired:2]])[-1]), n * FULL
    masses = []
    for mass in (weights * scale).astype(np.int64).tolist():
        masses.append(min(mass, left))
        left -= masses[-1]
    masses[weights.argmax()] += left
    return masses


def table_of(masses):
    """Return each column's threshold and alias, by Vose's method with two stacks."""
    table = [(0, i) for i in range(len(masses))]
    light = [i for i, mass in enumerate(masses) if mass < FULL]
    heavy = [i for i, mass in enumerate(masses) if mass >= FULL]
    while light:
        row = light.pop()
        table[row] = masses[row], heavy[-1]
        masses[heavy[-1]] -= FULL - masses[row]
        if masses[heavy[-1]] < FULL:
            light.append(heavy.pop())
    return table


@functools.cache
def twin(name):
    """Return draws from the seed 1, and how many columns were drawn again."""
    table = table_of(masses_of(np.array(WEIGHTS[name], float)))
    words, n, drawn, n_again = splitmix64(1), len(table), [], 0
    for _ in range(n + 100):
        bits, coin = divmod(next(words), FULL)
        while bits * n % FULL < FULL % n:
            bits, n_again = next(words) // FULL, n_again + 1
        threshold, alias = table[column := bits * n // FULL]
        drawn.append(column if coin < threshold else alias)
    return drawn, n_again


@pytest.mark.parametrize("name", WEIGHTS)
def test_draws_are_the_twins(name):
    expected, n_again = twin(name)
    drawn = kernels.weighted_resample(WEIGHTS[name], len(expected), seed=1)
    assert drawn.tolist() == expected
    assert (n_again > 0) == (name == "many")


@pytest.mark.parametrize("bad", [-1e-320, -1, np.nan, -np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("place", [0, 17, 36])
def test_a_bad_weight_is_found_anywhere(bad, place):
    weights = np.ones(37)
    weights[place] = bad
    with pytest.raises(ValueError, match="negative, NaN or infinite"):
        kernels.weighted_resample(weights, 1)
