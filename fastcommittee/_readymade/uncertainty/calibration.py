"""Calibrating probabilities on held-out rows: q = softmax(power log p + offsets)."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from ..._base.checks.weights import effective_size
from ..._base.stored import record
from ..._core.arrays import softmax
from .entities import EntityKey

# Normal priors about "no change", so that a few rows cannot move it far.
LOG_POWER_DEVIATION = 0.3
OFFSET_DEVIATION = 0.1
MAX_VALUES = 1 << 21  # rows x classes that the fit looks at


@record
class Calibration(NamedTuple):
    """A power for all classes, and an offset for each."""

    power: float
    offsets: np.ndarray

    def apply(self, logs: np.ndarray) -> np.ndarray:
        """Turn logits or log probabilities, as rows x classes, into calibrated ones."""
        probabilities = np.ascontiguousarray(self.power * logs + self.offsets)
        softmax(probabilities, probabilities)
        return probabilities

    def of_probabilities(self, probabilities: np.ndarray) -> np.ndarray:
        """Calibrate probabilities, of which some may be 0."""
        return self.apply(logs_of(probabilities))


@record
class NewLevels(NamedTuple):
    """A second calibration, for the rows whose level of a key training did not have."""

    key: EntityKey
    calibration: Calibration


def logs_of(probabilities: np.ndarray) -> np.ndarray:
    """Return logarithms that are finite."""
    return np.log(np.maximum(probabilities, np.finfo(np.float64).tiny))


def calibrate(
    logs: np.ndarray, codes: np.ndarray, weights: np.ndarray | None, seed: int
) -> Calibration:
    """Find the most probable calibration, given the true classes of these rows."""
    rows = np.arange(len(codes)) if weights is None else np.flatnonzero(weights)
    n_classes = logs.shape[1]
    if len(rows) * n_classes > MAX_VALUES:
        size = MAX_VALUES // n_classes + 1
        rows = np.random.default_rng(seed).choice(rows, size, replace=False)
    logs, truth = logs[rows], (np.arange(len(rows)), codes[rows])
    counts = np.ones(len(rows)) if weights is None else weights[rows] / weights.max()
    counts *= effective_size(counts) / counts.sum()
    precisions = np.array([LOG_POWER_DEVIATION] + [OFFSET_DEVIATION] * n_classes) ** -2

    def loss_and_gradient(point: np.ndarray) -> tuple[float, np.ndarray]:
        scaled = np.exp(point[0]) * logs
        calibrated = log_softmax(scaled + point[1:], axis=1)
        errors = np.exp(calibrated)
        errors[truth] -= 1
        errors *= counts[:, np.newaxis]
        loss = (precisions * point**2).sum() / 2 - (counts * calibrated[truth]).sum()
        gradient = np.append((errors * scaled).sum(), errors.sum(axis=0))
        return loss, gradient + precisions * point

    bounds = [(-3, 3)] + [(None, None)] * n_classes
    start = np.zeros(n_classes + 1)  # the log of the power, and then the offsets
    best = minimize(loss_and_gradient, start, jac=True, bounds=bounds).x
    return Calibration(float(np.exp(best[0])), best[1:])
