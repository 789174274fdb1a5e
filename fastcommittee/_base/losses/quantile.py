"""The pinball loss, which is least at a quantile."""

import numpy as np

from .base import ResidualLoss


class QuantileLoss(ResidualLoss):
    """q r above the score and (q - 1) r below it, with the quantile q for its parameter."""

    kernel = "pinball"
    degree = 1
    is_robust = True

    @property
    def leaf_quantile(self) -> float:
        return self.parameter

    def start(self, y: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        return np.array([weighted_quantile(y, weights, self.leaf_quantile)])

    def of_rows(self, y: np.ndarray, scores: np.ndarray) -> np.ndarray:
        residuals = y - scores[:, 0]
        return residuals * (self.leaf_quantile - (residuals < 0))


def weighted_quantile(y: np.ndarray, weights: np.ndarray | None, share: float) -> float:
    """Return the least value that has this share of the weight at or below it."""
    if weights is not None:
        # Their sum might overflow. A power of 2 scales them without rounding.
        _, exponent = np.frexp(weights.max())
        weights = np.ldexp(weights, -exponent)
    return float(np.quantile(y, share, weights=weights, method="inverted_cdf"))


def median_distance(y: np.ndarray, weights: np.ndarray | None, centre: float) -> float:
    """Return the median distance from a centre, among the targets that differ from it.

    It is 0 if none does.
    """
    distances = np.abs(y - np.float64(centre))
    differs = distances > 0
    if weights is not None:
        differs &= weights > 0
        weights = weights[differs]
    if not differs.any():
        return 0.0
    return weighted_quantile(distances[differs], weights, 0.5)
