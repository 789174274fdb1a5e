"""Huber's loss: the squared error of small residuals, and the absolute error of large ones."""

import numpy as np

from .base import Loss, ResidualLoss, ScoreUnits
from .outliers import median_distance, weighted_quantile


class HuberLoss(ResidualLoss):
    """r² / 2 up to a threshold, which is its parameter, and a straight line from there."""

    kernel = "huber"
    degree = 2
    is_robust = True
    reach = 6.0
    least_curvature = 1 / reach  # that of a residual of so many thresholds

    @property
    def leaf_quantile(self) -> float:
        """The median, since far from the scores the loss is the absolute error."""
        return 0.5

    def adapted(self, y: np.ndarray, weights: np.ndarray | None) -> Loss:
        """Set the threshold to the usual distance from the median."""
        median = weighted_quantile(y, weights, 0.5)
        return HuberLoss(median_distance(y, weights, median) or 1.0)

    def start(self, y: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        """Return the median, which is near the best constant and needs no search."""
        return np.array([weighted_quantile(y, weights, 0.5)])

    def of_rows(self, y: np.ndarray, scores: np.ndarray) -> np.ndarray:
        residuals = y - scores[:, 0]
        clipped = residuals.clip(-self.parameter, self.parameter)
        return clipped * (residuals - clipped / 2)

    def scaling(self, y: np.ndarray, start: np.ndarray) -> ScoreUnits:
        """Measure in thresholds, which wild targets do not move."""
        return ScoreUnits(float(start[0]), self.parameter, self.parameter**self.degree)

    def kernel_parameter(self, scaling: ScoreUnits) -> float:
        return self.parameter / scaling.scale
