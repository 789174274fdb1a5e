"""The time of a per-row step in each kernel, by which the quickest is chosen.

The constants are nanoseconds, fitted to 29 shapes under AVX2 and AVX-512 on one Xeon. Only
their ratios matter. They are fixed, as a choice by the clock would change the bits.
"""

import math
from collections.abc import Sequence
from itertools import pairwise

LAYER = 55  # waiting for a layer's units, which need all of the layer below
NARROW_LAYER = 45  # the same, if narrower vectors than the CPU's widest are used
UNIT = 0.8  # summing across the lanes for a unit of a single network
FEATURE = 0.35  # putting one member's input into its lane
VECTOR = (1.25, 1.6, 6.2)  # moving a vector of weights that have 0, 1 or 2 moments
CACHE_FLOATS = 10_000  # about what the fastest cache holds
SPILLED_FLOAT = 0.18  # reading and writing a float once they are more


def _vectors(n_floats: int, lanes: int) -> int:
    return math.ceil(n_floats / lanes)


def _sweep(n_vectors: int, lanes: int, n_moments: int) -> float:
    n_floats = n_vectors * lanes * (1 + n_moments)
    spilled = SPILLED_FLOAT * n_floats if n_floats > CACHE_FLOATS else 0
    return max(VECTOR[n_moments] * n_vectors, spilled)


def cost_alone(
    sizes: Sequence[int], lanes: int, n_moments: int, wait: float = LAYER
) -> float:
    """Return the time of one network's step, with a unit's inputs in the lanes."""
    layers = list(pairwise(sizes))
    n_vectors = sum(_vectors(a, lanes) * b + _vectors(b, lanes) for a, b in layers)
    return (
        wait * len(layers) + UNIT * sum(sizes[1:]) + _sweep(n_vectors, lanes, n_moments)
    )


def cost_side_by_side(
    sizes: Sequence[int], lanes: int, n_moments: int, width: int
) -> float:
    """Return the time of one step of ``width`` members together."""
    layers = list(pairwise(sizes))
    n_vectors = sum((a + 1) * _vectors(b * width, lanes) for a, b in layers)
    gathering = FEATURE * sizes[0] * width
    return LAYER * len(layers) + gathering + _sweep(n_vectors, lanes, n_moments)


def gains_by_narrow_vectors(sizes: Sequence[int], n_moments: int) -> bool:
    """Tell whether a single network is quicker in vectors of 8 floats than of 16."""
    narrow = cost_alone(sizes, 8, n_moments, NARROW_LAYER)
    return narrow < cost_alone(sizes, 16, n_moments)
