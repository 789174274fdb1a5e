"""The loss of amounts that are often 0: a Poisson number of Gamma terms."""

import numpy as np

from .base import DevianceLoss, Loss
from .gamma import GammaLoss
from .poisson import PoissonLoss


class TweedieLoss(DevianceLoss):
    """μ^b / b + y μ^-a / a - y^b / (a b), where the power is 1 + a = 2 - b."""

    kernel = "tweedie"

    @property
    def power(self) -> float:
        return self.parameter

    def of_rows(self, y: np.ndarray, scores: np.ndarray) -> np.ndarray:
        a, b, z = self.power - 1, 2 - self.power, scores[:, 0]
        return np.exp(b * z) / b + y * np.exp(-a * z) / a - y**b / (a * b)


def tweedie_loss(power: float) -> Loss:
    """Return the loss of a power from 1 to 2. At the ends the formula has only limits."""
    kernel_power = np.float32(power)
    if kernel_power == 1:
        return PoissonLoss(power)
    if kernel_power == 2:
        return GammaLoss(power)
    return TweedieLoss(power)
