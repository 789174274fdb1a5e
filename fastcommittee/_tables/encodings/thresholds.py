"""Where between two values a threshold lies, so that rounding moves no row across it."""

import numpy as np

from ..._core.tables.binning import float32_edges

# Later rows often have the very middle, as 0.2 is of 0.1 and 0.3. So a threshold lies above
# it, by a share of the gap that no round number has, or by a step of float32 if that is more.
LEAST_SHIFT, GREATEST_SHIFT = 2.0**-17, 1 / (10 * np.pi)
FLOAT32_STEP = 2.0**-23  # at most, as a share of the value
MAX_FLOAT32_SHIFT = 0.3  # of the gap


def between(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Return thresholds with low <= threshold < high, a little past halfway.

    Each is one of the `float32_edges`, unless float32 is too coarse for its gap.
    """
    middle, gap = (low + high) / 2, high - low
    step = FLOAT32_STEP * np.maximum(np.abs(low), np.abs(high))
    shift = np.minimum(np.maximum(step, LEAST_SHIFT * gap), GREATEST_SHIFT * gap)
    shifted = middle + shift
    edge = float32_edges(shifted)
    chosen = np.where(np.abs(edge - middle) <= MAX_FLOAT32_SHIFT * gap, edge, shifted)
    return np.where(chosen < high, chosen, low)
