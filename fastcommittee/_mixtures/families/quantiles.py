"""Quantiles of mixtures, whose experts lie along axis 0."""

from collections.abc import Callable

import numpy as np

from .base import total


def flattened(*arrays: np.ndarray) -> np.ndarray:
    """Broadcast arrays together, and stack them as arrays x experts x the rest."""
    stacked = np.stack(np.broadcast_arrays(*arrays))
    return stacked.reshape(*stacked.shape[:2], -1)


def continuous_quantile(
    tail: float,
    own: np.ndarray,
    mass_and_density: Callable[..., tuple[np.ndarray, np.ndarray]],
    *parameters: np.ndarray,
) -> np.ndarray:
    """Return the point below which a mixture has mass ``tail``.

    The first parameter is the experts' weights. ``mass_and_density(at, *the others)``
    describes each expert, and ``own`` holds their own quantiles, between which the point
    lies. Newton's method finds it, and bisects wherever it would leave that bracket or is
    slow to narrow it.
    """
    parts = flattened(*parameters)
    low, high = own.min(axis=0).ravel(), own.max(axis=0).ravel()
    at = total(parameters[0] * own).ravel()
    found, left = at.copy(), np.arange(len(at))
    for attempt in range(150):
        masses, densities = mass_and_density(at, *parts[1:])
        excess, density = total(parts[0] * masses) - tail, total(parts[0] * densities)
        found[left] = at
        low, high = np.where(excess < 0, at, low), np.where(excess < 0, high, at)
        goes_on = (np.abs(excess) > 1e-13 * tail) & (high - low > 4e-16 * np.abs(at))
        if not goes_on.any():
            break
        newton = at - excess / np.maximum(density, 1e-200)
        is_good = (low < newton) & (newton < high) & (attempt < 8 or attempt % 2 == 1)
        at = np.where(is_good, newton, (low + high) / 2)
        at, low, high, left = at[goes_on], low[goes_on], high[goes_on], left[goes_on]
        parts = parts[..., goes_on]
    return found.reshape(own.shape[1:])


def count_interval(
    tail: float,
    variances: np.ndarray,
    masses: tuple[Callable[..., np.ndarray], Callable[..., np.ndarray]],
    weights: np.ndarray,
    means: np.ndarray,
    *others: np.ndarray,
) -> list[np.ndarray]:
    """Return the counts that leave at most the mass ``tail`` below and above them.

    ``masses`` give each expert's chance of at most k, and of more, from
    ``(k, means, *others)``. Cantelli's inequality brackets both ends for a bisection.
    """
    mean = total(weights * means)
    variance = total(weights * (variances + (means - mean) ** 2))
    reach = np.sqrt(variance / tail) + 1
    ends, parts = [], flattened(weights, means, *others)
    for mass, sign in zip(masses, (1, -1), strict=True):
        # The end is above `low`, and at most `high`.
        low = np.maximum(np.floor(mean - reach), -1).ravel()
        high, left = np.ceil(mean + reach).ravel(), np.arange(mean.size)
        while len(left):
            k = np.floor((low[left] + high[left]) / 2)
            is_open = (low[left] < k) & (k < high[left])
            k, left = k[is_open], left[is_open]
            found = total(parts[0][:, left] * mass(k, *parts[1:, :, left]))
            is_enough = sign * found >= sign * tail
            high[left[is_enough]], low[left[~is_enough]] = k[is_enough], k[~is_enough]
        ends.append(high.reshape(mean.shape))
    return ends
