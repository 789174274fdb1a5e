"""Where between two values a threshold lies, so that rounding moves no row across it."""

import numpy as np

from ..._base.checks.arguments import FLOAT32_MAX

# Later rows often have the very middle, as 0.2 is of 0.1 and 0.3. So a threshold lies above
# it, by a share of the gap that no round number has, or by a step of float32 if that is more.
LEAST_SHIFT, GREATEST_SHIFT = 2.0**-17, 1 / (10 * np.pi)
FLOAT32_STEP = 2.0**-23  # at most, as a share of the value
MAX_FLOAT32_SHIFT = 0.3  # of the gap


def between(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Return thresholds with low <= threshold < high, a little past halfway.

    Each is a `float32_edge`, unless float32 is too coarse for its gap.
    """
    middle, gap = (low + high) / 2, high - low
    step = FLOAT32_STEP * np.maximum(np.abs(low), np.abs(high))
    shift = np.minimum(np.maximum(step, LEAST_SHIFT * gap), GREATEST_SHIFT * gap)
    shifted = middle + shift
    edge = float32_edge(shifted)
    chosen = np.where(np.abs(edge - middle) <= MAX_FLOAT32_SHIFT * gap, edge, shifted)
    return np.where(chosen < high, chosen, low)


def float32_edge(thresholds: np.ndarray) -> np.ndarray:
    """Return the largest float64 that, once rounded to float32, is at most each threshold.

    That lies halfway between two float32s, so a number is above it just when its float32 is.
    """
    thresholds = np.clip(thresholds, -FLOAT32_MAX, FLOAT32_MAX)
    low = thresholds.astype(np.float32)
    with np.errstate(over="ignore"):
        low = np.where(low > thresholds, np.nextafter(low, np.float32(-np.inf)), low)
        high = np.nextafter(low, np.float32(np.inf))
    middle = np.minimum((low.astype(np.float64) + high) / 2, FLOAT32_MAX)
    rounds_down = middle.astype(np.float32) == low  # a tie goes to the even one
    return np.where(rounds_down, middle, np.nextafter(middle, -np.inf))
