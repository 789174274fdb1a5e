"""Workloads D and E: weighted draws and softmax."""

import numpy as np
import pytest
from scipy import special

from fastcommittee import kernels

from ..race import OURS, Case

DRAWS = {
    Case("D", f"{n:,} draws", n, "draw", target): n
    for n, target in ((10**4, 8), (10**6, 15))
}
SOFTMAX = {Case("E", f"200,000 x {k}", 200_000 * k, "value", 5): k for k in (4, 32)}


@pytest.mark.parametrize("contender", [OURS, "NumPy"])
@pytest.mark.parametrize("case", DRAWS, ids=str)
def test_weighted_draws(race, case, contender):
    n, rng = DRAWS[case], np.random.default_rng(0)
    chances = rng.exponential(size=n)
    chances /= chances.sum()
    draw = {
        OURS: lambda: kernels.weighted_resample(chances, n),
        "NumPy": lambda: rng.choice(n, n, p=chances),
    }[contender]
    drawn = race(draw, rounds=10**7 // n)
    assert len(drawn) == n
    assert chances[drawn].mean() == pytest.approx(chances @ chances, rel=0.05)


@pytest.mark.parametrize("contender", [OURS, "SciPy"])
@pytest.mark.parametrize("case", SOFTMAX, ids=str)
def test_softmax(race, case, contender):
    shape = 200_000, SOFTMAX[case]
    scores = np.random.default_rng(0).standard_normal(shape, np.float32)
    softmax = {
        OURS: lambda: kernels.softmax(scores),
        "SciPy": lambda: special.softmax(scores, axis=1),
    }[contender]
    expected = np.exp(scores) / np.exp(scores).sum(axis=1, keepdims=True)
    np.testing.assert_allclose(race(softmax, rounds=20), expected, rtol=1e-5)
