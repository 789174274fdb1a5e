"""The absolute error, which is least at the median."""

from dataclasses import replace

import numpy as np

from .base import ScoreUnits
from .quantile import QuantileLoss


class AbsoluteErrorLoss(QuantileLoss):
    """|r|, which is twice the pinball loss of the median."""

    @property
    def leaf_quantile(self) -> float:
        return 0.5

    @property
    def coverage(self) -> None:
        """None, since overfitting moves a median neither way."""

    def of_rows(self, y: np.ndarray, scores: np.ndarray) -> np.ndarray:
        return np.abs(y - scores[:, 0])

    def scaling(self, y: np.ndarray, start: np.ndarray) -> ScoreUnits:
        scaling = super().scaling(y, start)
        return replace(scaling, loss_scale=2 * scaling.loss_scale)

    def kernel_parameter(self, scaling: ScoreUnits) -> float:
        return self.leaf_quantile
