"""The loss of counts and rates."""

import numpy as np
from scipy.special import xlogy

from .base import DevianceLoss


class PoissonLoss(DevianceLoss):
    """y log(y / μ) - y + μ."""

    kernel = "poisson"
    power = 1

    def of_rows(self, y: np.ndarray, scores: np.ndarray) -> np.ndarray:
        return xlogy(y, y) - y * (scores[:, 0] + 1) + self.predict(scores)
