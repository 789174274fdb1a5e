"""What every loss offers, and the two kinds of loss for numbers."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from ..checks.arguments import check_range
from ..data.training_data import TrainingData
from ..stored import record
from .outliers import drawn_in

MAX_STANDARD_TARGET = 1e15  # so that float32 holds the sum of many squares
MAX_LOG_MEAN = 600  # so that float64 holds the mean times any target


@record
@dataclass(frozen=True)
class ScoreUnits:
    """The units in which kernels see a problem, so that float32 keeps its precision.

    A raw score is ``offset + scale * score``, and a loss is ``loss_scale`` times theirs.
    """

    offset: float = 0.0
    scale: float = 1.0
    loss_scale: float = 1.0


@dataclass(frozen=True)
class Loss(ABC):
    """A loss of targets and raw scores, which its link turns into predictions.

    Attributes
    ----------
    parameter : float
        The one number that some losses have.
    kernel : str
        The name of its line in the table of csrc/api/losses.h.
    max_step : float
        The longest Newton step that is to be trusted, in the kernel's units.
    is_robust : bool
        Whether wild targets hardly move its best constant.
    has_fixed_curvature : bool
        Whether the kernel gives every row the same curvature, which then counts the rows.
    least_curvature : float
        Rows with less, on average, take their `leaf_quantile` and no Newton step.
    reach : float
        The longest step to such a quantile that a few rows may ask for, in the kernel's
        units.
    """

    parameter: float = 0.0
    kernel: ClassVar[str]
    max_step: ClassVar[float] = math.inf
    is_robust: ClassVar[bool] = False
    has_fixed_curvature: ClassVar[bool] = False
    least_curvature: ClassVar[float] = math.inf
    reach: ClassVar[float] = math.inf

    @abstractmethod
    def start(self, y: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        """Return the best constant raw score of each output."""

    @abstractmethod
    def link(self, predictions: np.ndarray) -> np.ndarray:
        """Return the raw scores of means or probabilities that are ... x outputs."""

    @abstractmethod
    def inverse_link(self, scores: np.ndarray) -> np.ndarray:
        """Return the means or probabilities of raw scores that are ... x outputs."""

    def predict(self, scores: np.ndarray) -> np.ndarray:
        """Return a number for each row of raw scores."""
        return self.inverse_link(scores)[:, 0]

    @abstractmethod
    def of_rows(self, y: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """Return each row's loss."""

    def of_outputs(self, y: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """Return each row's loss, summed over the columns of y if it has columns."""
        if y.ndim == 1:
            return self.of_rows(y, scores)
        losses = self.of_rows(y.ravel(), scores.reshape(-1, 1))
        return losses.reshape(y.shape).sum(axis=1)

    def mean(
        self, y: np.ndarray, scores: np.ndarray, weights: np.ndarray | None = None
    ) -> float:
        """Return the weighted mean of the rows' losses."""
        return float(np.average(self.of_rows(y, scores), weights=weights))

    def check_targets(self, y: np.ndarray, name: str) -> None:
        """Refuse targets at which the loss is not defined."""
        check_range(y, name)

    def tamed(self, data: TrainingData) -> TrainingData:
        """Draw the wildest targets in, if that leaves the best model as it is."""
        if not self.is_robust:
            return data
        given = None if data.validation is None else self.tamed(data.validation)
        return replace(data, y=drawn_in(data.y, data.weights), validation=given)

    def adapted(self, y: np.ndarray, weights: np.ndarray | None) -> "Loss":
        """Return the loss with a parameter that suits the training targets."""
        return self

    def scaling(self, y: np.ndarray, start: np.ndarray) -> ScoreUnits:
        """Choose the kernel's units for the training targets."""
        return ScoreUnits()

    def kernel_targets(self, y: np.ndarray, scaling: ScoreUnits) -> np.ndarray:
        """Return the targets in the kernel's units."""
        return y

    def kernel_parameter(self, scaling: ScoreUnits) -> float:
        """Return the parameter in the kernel's units."""
        return self.parameter

    @property
    def leaf_quantile(self) -> float:
        """The quantile of the residuals to use for want of a Newton step, or NaN."""
        return math.nan

    @property
    def coverage(self) -> float | None:
        """The share of new targets that are to be below the scores, if it promises one."""
        return None


class ResidualLoss(Loss):
    """A loss of the residual alone, with the identity link.

    Residuals c times as large have c to the ``degree`` times the loss.
    """

    degree: ClassVar[int]

    def link(self, predictions: np.ndarray) -> np.ndarray:
        return predictions

    def inverse_link(self, scores: np.ndarray) -> np.ndarray:
        return scores

    def scaling(self, y: np.ndarray, start: np.ndarray) -> ScoreUnits:
        scale = float(np.abs(y - start[0]).mean()) or 1.0
        return ScoreUnits(float(start[0]), scale, scale**self.degree)

    def kernel_targets(self, y: np.ndarray, scaling: ScoreUnits) -> np.ndarray:
        limit = MAX_STANDARD_TARGET * scaling.scale
        return (y - scaling.offset).clip(-limit, limit) / scaling.scale


class DevianceLoss(Loss):
    """Half the deviance of a family whose variance is its mean to a power. The link is log."""

    max_step = 2.0  # the curvature changes by e with each unit of the score

    @property
    @abstractmethod
    def power(self) -> float:
        """The power of the mean that the variance grows with."""

    def start(self, y: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        if (mean := np.average(y, weights=weights)) == 0:
            raise ValueError(
                f"The {self.kernel} loss needs a target above 0 among the training "
                "rows, but all of them are 0."
            )
        return np.log([mean])

    def link(self, predictions: np.ndarray) -> np.ndarray:
        return np.log(np.maximum(predictions, np.finfo(np.float32).tiny))

    def inverse_link(self, scores: np.ndarray) -> np.ndarray:
        return np.exp(np.minimum(scores, MAX_LOG_MEAN))

    def check_targets(self, y: np.ndarray, name: str) -> None:
        super().check_targets(y, name)
        if (least := y.min()) < 0 or (least == 0 and self.power == 2):
            bound = "above 0" if self.power == 2 else "of 0 or more, none negative"
            raise ValueError(
                f"The {self.kernel} loss needs targets {bound}, but {name} holds {least}."
            )

    def scaling(self, y: np.ndarray, start: np.ndarray) -> ScoreUnits:
        offset = float(start[0])
        return ScoreUnits(offset, 1.0, math.exp(offset * (2 - self.power)))

    def kernel_targets(self, y: np.ndarray, scaling: ScoreUnits) -> np.ndarray:
        mean = math.exp(scaling.offset)
        return np.minimum(y, MAX_STANDARD_TARGET * mean) / mean
