"""Huber's loss: the squared error of small residuals, and the absolute error of large ones."""

import numpy as np

from .base import Loss, ResidualLoss, ScoreUnits
from .quantile import weighted_quantile


class Huber(ResidualLoss):
    """r² / 2 up to a threshold, which is its parameter, and a straight line from there."""

    kernel, degree = "huber", 2

    def adapted(self, y: np.ndarray, weights: np.ndarray | None) -> Loss:
        """Take the median distance from the median, among the targets that differ from it."""
        distances = np.abs(y - self.start(y, weights))
        if not (differs := distances > 0).any():
            return Huber(1.0)
        weights = None if weights is None else weights[differs]
        return Huber(weighted_quantile(distances[differs], weights, 0.5))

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
