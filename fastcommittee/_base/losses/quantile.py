"""The pinball loss, which is least at a quantile."""

import numpy as np

from .base import ResidualLoss, ScoreUnits
from .outliers import median_distance, weighted_quantile


class QuantileLoss(ResidualLoss):
    """q r above the score and (q - 1) r below it, with the quantile q for its parameter."""

    kernel = "pinball"
    degree = 1
    is_robust = True
    has_fixed_curvature = True
    reach = 6.0

    @property
    def leaf_quantile(self) -> float:
        return self.parameter

    @property
    def coverage(self) -> float | None:
        return self.parameter

    def scaling(self, y: np.ndarray, start: np.ndarray) -> ScoreUnits:
        """Measure by the usual distance from the start, which wild targets do not move."""
        scale = median_distance(y, None, start[0]) or 1.0
        return ScoreUnits(float(start[0]), scale, scale)

    def start(self, y: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        return np.array([weighted_quantile(y, weights, self.leaf_quantile)])

    def of_rows(self, y: np.ndarray, scores: np.ndarray) -> np.ndarray:
        residuals = y - scores[:, 0]
        return residuals * (self.leaf_quantile - (residuals < 0))
