"""Contributions that go on adding up while links, means and calibration are applied.

A function of one number scales them by the slope of its chord from the base to the total.
"""

from collections.abc import Callable, Iterable
from functools import singledispatch
from typing import NamedTuple

import numpy as np

from ..losses import LogLoss, Loss
from ..losses.log_loss import LEAST_PROBABILITY

SHORT_CHORD = 1e-5  # a shorter one is lengthened, since rounding would swamp its slope


class Attributions(NamedTuple):
    """Values (rows x columns x outputs) that lead from a base to each row's total.

    The base is 1 x outputs, and the totals are rows x outputs.
    """

    values: np.ndarray
    base: np.ndarray
    totals: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, base: np.ndarray) -> "Attributions":
        """Add up the values and a flat base."""
        return cls(values, base[np.newaxis], base + values.sum(axis=1))

    def linear(self, function: Callable[[np.ndarray], np.ndarray]) -> "Attributions":
        """Apply a linear function of the last axis."""
        return Attributions(*map(function, self))

    def through(
        self, function: Callable[[np.ndarray], np.ndarray], unit: float = 1.0
    ) -> "Attributions":
        """Apply a function to each output. It bends little within ``unit`` of 0."""
        middle = (self.totals + self.base) / 2
        least = SHORT_CHORD * np.maximum(np.abs(middle), unit)
        is_short = np.abs(self.totals - self.base) < least
        start = np.where(is_short, middle - least / 2, self.base)
        end = np.where(is_short, middle + least / 2, self.totals)
        slopes = (function(end) - function(start)) / (end - start)
        values = self.values * slopes[:, np.newaxis]
        return Attributions(values, function(self.base), function(self.totals))

    def softmax(self) -> "Attributions":
        """Turn logits z into probabilities p. A column's values then sum to 0.

        With L the slope of exp between the two ends of log p, Δp = L (Δz - c). The
        constant c is the mean of Δz under the weights L, because the Δp sum to 0.
        """
        base, totals = map(_log_softmax, (self.base, self.totals))
        distances = np.maximum(np.abs(totals - base), 1e-12)
        slopes = np.exp(np.maximum(base, totals)) * -np.expm1(-distances) / distances
        weights = slopes / slopes.sum(axis=1, keepdims=True)
        means = (self.values * weights[:, np.newaxis]).sum(axis=2, keepdims=True)
        values = (self.values - means) * slopes[:, np.newaxis]
        return Attributions(values, np.exp(base), np.exp(totals))


def _log_softmax(logits: np.ndarray) -> np.ndarray:
    logits = logits - logits.max(axis=1, keepdims=True)
    return logits - np.log(np.exp(logits).sum(axis=1, keepdims=True))


def weighted_sum(
    parts: Iterable[Attributions], weights: Iterable[float]
) -> Attributions:
    """Add the parts one by one, so that they need not all be held at once."""
    sums: list = [0.0, 0.0, 0.0]
    for part, weight in zip(parts, weights, strict=True):
        for place, array in enumerate(part):
            sums[place] += weight * array
    return Attributions(*sums)


@singledispatch
def through_inverse_link(loss: Loss, scores: Attributions) -> Attributions:
    """Turn the shares of raw scores into those of means or probabilities."""
    return scores.through(loss.inverse_link)


@through_inverse_link.register
def _(loss: LogLoss, scores: Attributions) -> Attributions:
    return scores.linear(loss.logits).softmax()


@singledispatch
def through_link(loss: Loss, answers: Attributions) -> Attributions:
    """Turn the shares of means or probabilities into those of raw scores."""
    return answers.through(loss.link, unit=1e-30)


@through_link.register
def _(loss: LogLoss, answers: Attributions) -> Attributions:
    logs = answers.through(
        lambda p: np.log(np.maximum(p, LEAST_PROBABILITY)), unit=LEAST_PROBABILITY
    )
    return logs.linear(np.diff) if loss.parameter == 2 else logs
