"""Half the squared error, which is least at the mean."""

import numpy as np

from .base import ResidualLoss


class SquaredErrorLoss(ResidualLoss):
    """r² / 2."""

    kernel = "squared_error"
    degree = 2
    has_fixed_curvature = True

    def start(self, y: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        # About one of them, so that equal targets have just that mean.
        return np.array([y[0] + np.average(y - y[0], weights=weights)])

    def of_rows(self, y: np.ndarray, scores: np.ndarray) -> np.ndarray:
        return (y - scores[:, 0]) ** 2 / 2
