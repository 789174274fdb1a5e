"""Gaussian experts, whose dispersion is the standard deviation."""

import numpy as np
from scipy.special import ndtr, ndtri

from .._core.mixture import gaussian_statistics
from .family import Components, Experts, NumberFamily, Step, total
from .newton import STARVED, ridge, solve
from .rows import Rows

HALF_LOG_2_PI = np.log(2 * np.pi) / 2


class Gaussian(NumberFamily):
    """Independent normal outputs."""

    scales_targets = has_dispersion = True

    def log_densities(
        self, outputs: np.ndarray, log_dispersions: np.ndarray, rows: Rows
    ) -> np.ndarray:
        """Add up the outputs' normal log densities."""
        log_stds = log_dispersions[..., None]
        errors = (rows.targets[:, : rows.n] - outputs) * np.exp(-log_stds)
        return -total((errors**2 / 2 + (log_stds + HALF_LOG_2_PI)).swapaxes(0, 1))

    def m_step(self, old: Experts, step: Step) -> Experts:
        """Solve the least squares at the old variances, then fit the variances."""
        (weights, log_stds), (rows, counts, alpha, spread, pause) = old, step
        squares, gradients, moments = gaussian_statistics(
            weights, rows.expert_x, rows.targets, counts, pause
        )
        masses, variances = moments[:, 0, :1], np.exp(2 * log_stds)
        steps, is_fed = np.empty_like(weights), masses > STARVED
        for k in range(len(rows.targets)):
            penalties = variances[:, k, None] * ridge(alpha, weights.shape[2])
            matrices = moments.copy()
            np.einsum("mii->mi", matrices)[...] += penalties
            slopes = gradients[:, k] - penalties * weights[:, k]
            steps[:, k] = solve(matrices, slopes, is_fed[:, 0], pause)
        squares += (steps * (steps @ moments - 2 * gradients)).sum(axis=2)
        if spread.is_tied:
            variances[:] = squares.sum(axis=0) / masses.sum()
        else:
            np.divide(squares, masses, out=variances, where=is_fed)
        log_stds = np.log(np.maximum(variances, 1e-300)) / 2
        return weights + steps, np.maximum(log_stds, spread.floor)

    def variances(self, means: np.ndarray, dispersions: np.ndarray) -> np.ndarray:
        """Square the deviations."""
        return dispersions**2

    def interval(self, tail: float, components: Components) -> list[np.ndarray]:
        """Find the upper end by symmetry, since 1 - tail would be rounded."""
        weights, means, stds = components
        return [s * lower_quantile(tail, weights, s * means, stds) for s in (1, -1)]

    def draw(
        self, means: np.ndarray, dispersions: np.ndarray, random: np.random.RandomState
    ) -> np.ndarray:
        """Add normal noise to the means."""
        return means + dispersions * random.standard_normal(means.shape)


def lower_quantile(
    tail: float, weights: np.ndarray, means: np.ndarray, stds: np.ndarray
) -> np.ndarray:
    """Return the point below which a mixture of normals (along axis 0) has mass ``tail``.

    It lies between the experts' own quantiles. Newton's method finds it, and bisects
    wherever it would leave that bracket or is slow to narrow it.
    """
    own = means + stds * ndtri(tail)
    shape = own.shape[1:]
    parts = np.stack(np.broadcast_arrays(weights, means, stds)).reshape(3, len(own), -1)
    low, high = own.min(axis=0).ravel(), own.max(axis=0).ravel()
    at = total(weights * own).ravel()
    found, left = at.copy(), np.arange(len(at))
    for attempt in range(150):
        weights, means, stds = parts
        z = (at - means) / stds
        excess = total(weights * ndtr(z)) - tail
        density = total(weights / stds * np.exp(-(z**2) / 2)) / np.sqrt(2 * np.pi)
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
    return found.reshape(shape)
