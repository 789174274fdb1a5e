"""The loss of positive amounts whose spread grows in step with their mean."""

import numpy as np

from .base import DevianceLoss


class GammaLoss(DevianceLoss):
    """log(μ / y) + y / μ - 1."""

    kernel = "gamma"
    power = 2

    def of_rows(self, y: np.ndarray, scores: np.ndarray) -> np.ndarray:
        return scores[:, 0] - np.log(y) + y / self.predict(scores) - 1
