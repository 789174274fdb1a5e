"""The pinball loss, which is least at a quantile."""

import numpy as np

from .base import ResidualLoss


class Quantile(ResidualLoss):
    """q r above the score and (q - 1) r below it, with the quantile q for its parameter."""

    kernel, degree = "pinball", 1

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
    if weights is None:
        return float(np.quantile(y, share, method="inverted_cdf"))
    order = np.argsort(y)
    below = np.cumsum(weights[order])
    return float(y[order[np.searchsorted(below, share * below[-1])]])
