"""The standard units in which a regressor's members learn its targets, under each loss."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._base.checks.weights import limited
from .._base.losses import CENTRAL_LOSSES, POSITIVE_LOSSES, REGRESSION_LOSSES
from .._base.losses.outliers import median_distance, weighted_quantile
from .._base.stored import expect, expect_array, record

Weights = np.ndarray | None


def _mean_and_deviation(y: np.ndarray, weights: Weights) -> tuple[float, float]:
    mean = y[0] + np.average(y - y[0], weights=weights)  # exact for a constant
    return mean, np.sqrt(np.average((y - mean) ** 2, weights=weights))


def _median_and_distance(y: np.ndarray, weights: Weights) -> tuple[float, float]:
    """Measure by the usual distance from the median, which wild targets do not move."""
    median = weighted_quantile(y, weights, 0.5)
    return median, 1.5 * median_distance(y, weights, median)


def _zero_and_mean(y: np.ndarray, weights: Weights) -> tuple[float, float]:
    return 0.0, np.average(y, weights=weights)


class Treatment(NamedTuple):
    """What one of the regressor's losses asks for.

    Attributes
    ----------
    member_loss : str
        The loss of the targets in standard units.
    locate : callable
        Gives a target's centre and scale.
    reach : float
        The most standard units of a target that the encoder's means and steps count.
    least_scale : float
        As a share of the targets' range. It keeps wild or nearly weightless rows within
        reach of float32, unless the loss tames them.
    takes_log : bool
        Whether log(1 + y) stands in for y.
    """

    member_loss: str
    locate: Callable[[np.ndarray, Weights], tuple[float, float]]
    reach: float = np.inf
    least_scale: float = 1e-6
    takes_log: bool = False


def _treatment(name: str) -> Treatment:
    if name in POSITIVE_LOSSES:
        return Treatment(name, _zero_and_mean)
    if REGRESSION_LOSSES[name](0.0).is_robust:
        return Treatment(name, _median_and_distance, reach=4, least_scale=0)
    return Treatment(name, _mean_and_deviation)


TREATMENTS = {name: _treatment(name) for name in CENTRAL_LOSSES}
TREATMENTS["squared_log_error"] = TREATMENTS["squared_error"]._replace(takes_log=True)


class Course(NamedTuple):
    """What a trend does to the targets of some rows: a factor and then a shift for each."""

    factors: np.ndarray | float
    shifts: np.ndarray | float


LEVEL = Course(1.0, 0.0)


@record
@dataclass(frozen=True)
class TargetUnits:
    """A standard target is (y - centre) / scale, or the same of log(1 + y).

    The arrays have an entry for each target. Under a trend, y is first taken along its
    `Course` to the time of the latest training row.
    """

    centre: np.ndarray
    scale: np.ndarray
    takes_log: bool
    is_non_negative: np.ndarray

    def standard(self, y: np.ndarray, course: Course = LEVEL) -> np.ndarray:
        """Return y in standard units, as rows x targets."""
        return (_levelled(y, self.takes_log, course) - self.centre) / self.scale

    def restored(self, values: np.ndarray, course: Course = LEVEL) -> np.ndarray:
        """Return standard values (... x rows x targets) in the user's units."""
        values = values * self.scale + self.centre
        if course is not LEVEL:
            values = values * course.factors + course.shifts
        if not self.takes_log:
            return values
        with np.errstate(over="ignore"):  # the end of an interval may be infinite
            return np.expm1(values)

    def predictions(self, values: np.ndarray, course: Course = LEVEL) -> np.ndarray:
        """Restore values, and keep the sign that all the targets had."""
        least = np.where(self.is_non_negative, 0, -np.inf)
        return np.maximum(self.restored(values, course), least)

    def slopes(self, values: np.ndarray, course: Course = LEVEL) -> np.ndarray:
        """Return the size of a standard unit, in the user's, at these standard values."""
        growth = 1 + self.restored(values, course) if self.takes_log else course.factors
        return self.scale * growth

    def restored_layer(
        self, coef: np.ndarray, intercept: np.ndarray, is_exponential: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """Move the centre and the scale into a network's last layer."""
        if is_exponential:
            return coef, (intercept + np.log(self.scale)).astype(np.float32)
        intercept = intercept * self.scale + self.centre
        return (coef * self.scale).astype(np.float32), intercept.astype(np.float32)

    def check_stored(self, n_targets: int) -> None:
        """Refuse arrays from a file that are not of these targets."""
        for values in self.centre, self.scale:
            expect_array(values, "a scale of the targets", "f", n_targets)
        expect((self.scale > 0).all(), "a scale of the targets is not positive")
        expect_array(self.is_non_negative, "is_non_negative", "b", n_targets)


def check_targets(y: np.ndarray, name: str, loss: str, power: float) -> None:
    """Refuse targets at which the loss is not defined."""
    treatment = TREATMENTS[loss]
    REGRESSION_LOSSES[treatment.member_loss](power).check_targets(y, name)
    if treatment.takes_log and (least := y.min()) <= -1:
        raise ValueError(
            f"The {loss} loss needs targets above -1, but {name} holds {least}."
        )


def _levelled(y: np.ndarray, takes_log: bool, course: Course) -> np.ndarray:
    columns = y.reshape(len(y), -1)
    if takes_log:
        columns = np.log1p(columns)
    return columns if course is LEVEL else (columns - course.shifts) / course.factors


def learn_units(
    y: np.ndarray, weights: Weights, loss: str, course: Course = LEVEL
) -> TargetUnits:
    """Learn from the training targets."""
    treatment, given = TREATMENTS[loss], y.reshape(len(y), -1)
    columns = _levelled(y, treatment.takes_log, course)
    weights = None if weights is None else limited(weights)
    located = [treatment.locate(column, weights) for column in columns.T]
    centre = np.array([own for own, _ in located])
    scale = np.array([own for _, own in located])
    if treatment.locate is _zero_and_mean and not scale.all():
        raise ValueError(f"The {loss} loss needs a target above 0, but all of y is 0.")
    scale = np.maximum(scale, treatment.least_scale * np.ptp(columns, axis=0))
    scale = np.where(scale > 0, scale, np.finfo(np.float32).tiny)
    return TargetUnits(centre, scale, treatment.takes_log, given.min(axis=0) >= 0)
