"""The raw scale of the user's predictions: log-odds, or the scale of the link.

A raw value is a factor times the blend's score, plus an offset, plus any changes that one
column makes outside the blend.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..._base.losses import DevianceLoss, LogLoss, Loss
from ..._base.models.attributions import Attributions
from ..._tables.schema import Columns
from ..target_units import TargetUnits
from ..trend import Trend
from ..uncertainty.calibration import Calibration, NewLevels, logs_of
from ..uncertainty.newcomers import cohorts_of


class RawScale(ABC):
    """The way from the blend's scores to raw values, and from those to predictions."""

    @abstractmethod
    def factor_and_offset(self) -> tuple[np.ndarray | float, np.ndarray]:
        """Return what turns scores into raw values."""

    @abstractmethod
    def changes(
        self, raw: np.ndarray, table: Columns
    ) -> Iterator[tuple[int, np.ndarray]]:
        """Yield the place of a column, and what it adds to these rows' raw values."""

    @abstractmethod
    def link(self, predictions: np.ndarray) -> np.ndarray:
        """Return the raw values of one row's numbers or probabilities."""

    @abstractmethod
    def inverse_link(self, raw: Attributions) -> Attributions:
        """Turn attributions of raw values into those of the predictions."""

    def attributions(self, scores: Attributions, table: Columns) -> Attributions:
        """Turn attributions of some rows' scores into those of their raw values."""
        factor, offset = self.factor_and_offset()
        values, base, totals = scores.linear(lambda array: array * factor)
        totals += offset
        for place, change in list(self.changes(totals, table)):
            values[:, place] += change
            totals += change
        return Attributions(values, base + offset, totals)


@dataclass(frozen=True)
class ClassScale(RawScale):
    """The calibrated log-odds of the second class, or a logit for each of more."""

    calibration: Calibration
    new_levels: list[NewLevels]

    @property
    def _loss(self) -> LogLoss:
        return LogLoss(len(self.calibration.offsets))

    def _of_logits(self, logits: np.ndarray) -> np.ndarray:
        return np.diff(logits) if logits.shape[-1] == 2 else logits

    def factor_and_offset(self) -> tuple[float, np.ndarray]:
        return self.calibration.power, self._of_logits(self.calibration.offsets)

    def changes(
        self, raw: np.ndarray, table: Columns
    ) -> Iterator[tuple[int, np.ndarray]]:
        cohorts = cohorts_of([one.key for one in self.new_levels], table)
        for cohort, (key, (power, offsets)) in enumerate(self.new_levels, 1):
            change = (power - 1) * raw + self._of_logits(offsets)
            is_new = (cohorts == cohort)[:, np.newaxis]
            yield table.schema.fields[key.field].place, change * is_new

    def link(self, predictions: np.ndarray) -> np.ndarray:
        return self._of_logits(logs_of(predictions))

    def inverse_link(self, raw: Attributions) -> Attributions:
        n_scores = raw.base.shape[-1]
        probabilities = raw.linear(self._loss.logits).softmax()
        return probabilities.linear(lambda array: array[..., -n_scores:])


@dataclass(frozen=True)
class NumberScale(RawScale):
    """The logarithm of the mean, log(1 + y), or else the prediction before any clipping."""

    units: TargetUnits
    loss: Loss
    trend: Trend | None

    @property
    def _is_log(self) -> bool:
        return isinstance(self.loss, DevianceLoss)

    def factor_and_offset(self) -> tuple[np.ndarray | float, np.ndarray]:
        if self._is_log:
            return 1.0, np.log(self.units.scale)
        return self.units.scale, self.units.centre

    def changes(
        self, raw: np.ndarray, table: Columns
    ) -> Iterator[tuple[int, np.ndarray]]:
        if self.trend is not None:
            factors, shifts = self.trend.course(table)
            change = np.log(factors) if self._is_log else raw * (factors - 1) + shifts
            yield table.schema.fields[self.trend.field].place, change

    def link(self, predictions: np.ndarray) -> np.ndarray:
        if self._is_log:
            return logs_of(predictions)
        return np.log1p(predictions) if self.units.takes_log else predictions

    def inverse_link(self, raw: Attributions) -> Attributions:
        if self._is_log:
            return raw.through(self.loss.inverse_link)
        centre, scale = self.units.centre, self.units.scale
        standard = Attributions(
            raw.values / scale,
            (raw.base - centre) / scale,
            (raw.totals - centre) / scale,
        )
        return standard.through(self.units.predictions)
