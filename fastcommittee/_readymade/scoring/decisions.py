"""The rule by which a classifier picks a class, tuned for a metric of labels.

For two classes a rule is the threshold that the second's probability must exceed. For more
it has a weight for each class, and picks the largest probability times its weight.
"""

from typing import NamedTuple, TypeAlias

import numpy as np

from ..._base.stored import expect, expect_array, record
from .metrics import Answered, Metric

Rule: TypeAlias = float | np.ndarray

N_THRESHOLDS = 40
# The curve is smoothed, since the very best threshold is partly luck.
SMOOTHING = np.array([1, 2, 3, 2, 1]) / 9
POWERS = 0, 0.25, -0.25, 0.5, 0.75, 1, 1.25  # of 1 / a class's share, for its weight
FACTORS = 8, 3, 1.5  # by which single weights are then raised or lowered
MOST_TUNED_CLASSES = 10
PLENTY_OF_ROWS = 500  # in each class. A rule can then hardly follow their luck
N_PARTS = 3


@record
class ThresholdCurve(NamedTuple):
    """A metric's out-of-fold score at each of some ascending thresholds."""

    metric: str
    thresholds: np.ndarray
    scores: np.ndarray

    def check_stored(self) -> None:
        """Refuse arrays from a file that are no curve."""
        n_points = len(expect_array(self.thresholds, "thresholds", "f", None))
        is_paired = self.scores.dtype.kind == "f" and self.scores.shape == (n_points,)
        expect(is_paired, "the thresholds' curve is damaged")


class Tuned(NamedTuple):
    """A rule, the classes that it gives the rows without their luck, and any curve."""

    rule: Rule
    predicted: np.ndarray
    curve: ThresholdCurve | None = None


def plain_rule(n_classes: int) -> Rule:
    """Return the rule that picks the likeliest class."""
    return 0.5 if n_classes == 2 else np.ones(n_classes)


def decide(probabilities: np.ndarray, rule: Rule) -> np.ndarray:
    """Return the code of the class that each row gets."""
    if probabilities.shape[1] == 2:
        return (probabilities[:, 1] > np.float64(rule)).astype(np.intp)
    return np.asarray((probabilities * rule).argmax(axis=1))


def tune(metric: Metric, held: Answered) -> Tuned:
    """Find ever freer rules, and keep the one that does best on rows that did not choose it."""
    probabilities = _probabilities(held)
    rules, curve = _search(metric, held)
    decided = np.array([decide(probabilities, rule) for rule in rules])
    counts = np.bincount(held.y, minlength=probabilities.shape[1])
    if counts.min() < PLENTY_OF_ROWS and len(held.y) >= N_PARTS:
        by_class = np.argsort(held.y, kind="stable")
        for part in range(N_PARTS):
            own = by_class[part::N_PARTS]
            others = held.take(np.setdiff1d(by_class, own))
            found, _ = _search(metric, others)
            decided[:, own] = [decide(probabilities[own], rule) for rule in found]
    scores = [metric.score(held._replace(predicted=own)) for own in decided]
    best = _first_best(scores)
    return Tuned(rules[best], decided[best], curve)


def _probabilities(held: Answered) -> np.ndarray:
    assert held.probabilities is not None
    return held.probabilities


def _score(metric: Metric, held: Answered, rule: Rule) -> float:
    return metric.score(held._replace(predicted=decide(_probabilities(held), rule)))


def _first_best(scores: list[float]) -> int:
    return int(np.where(np.isnan(scores), -np.inf, scores).argmax())


def _search(metric: Metric, held: Answered) -> tuple[list[Rule], ThresholdCurve | None]:
    """Return the plain rule and then freer ones."""
    plain = plain_rule(_probabilities(held).shape[1])
    if _probabilities(held).shape[1] == 2:
        thresholds = _thresholds(held)
        scores = np.array([_score(metric, held, one) for one in thresholds])
        curve = ThresholdCurve(metric.name, thresholds, scores)
        return [plain, _best_threshold(curve)], curve
    shares = np.maximum(np.average(_probabilities(held), 0, held.weights), 1e-9)
    by_power = [shares**-power for power in POWERS]
    weights = by_power[_first_best([_score(metric, held, one) for one in by_power])]
    refined = _refined(metric, held, weights, np.argsort(shares)[:MOST_TUNED_CLASSES])
    return [plain, weights / weights.mean(), refined / refined.mean()], None


def _thresholds(held: Answered) -> np.ndarray:
    """Space thresholds so that a rare class has as many among its rows as the other has."""
    chances = _probabilities(held)[:, 1]
    weights = np.ones(len(chances)) if held.weights is None else held.weights
    weights = weights / np.bincount(held.y, weights)[held.y]
    levels = np.linspace(0, 1, N_THRESHOLDS + 2)[1:-1]
    below = np.quantile(chances, levels, weights=weights, method="inverted_cdf")
    # Halfway to the next probability, so that rounding moves no row like these across.
    distinct = np.append(np.unique(chances), 1.0)
    above = distinct[np.minimum(distinct.searchsorted(below) + 1, len(distinct) - 1)]
    return np.unique([0.0, *(below + above) / 2, 0.5, 1.0])


def _best_threshold(curve: ThresholdCurve) -> float:
    """Take the top of the smoothed curve, and of equal tops the nearest to a half."""
    is_finite = np.isfinite(curve.scores)
    if not is_finite.any():
        return 0.5
    known = curve.scores[is_finite]
    scores = np.where(is_finite, curve.scores, known.min() - np.ptp(known))
    padded = np.pad(scores, len(SMOOTHING) // 2, "edge")
    smoothed = np.where(is_finite, np.convolve(padded, SMOOTHING, "valid"), -np.inf)
    tops = curve.thresholds[smoothed == smoothed.max()]
    return float(tops[np.abs(tops - 0.5).argmin()])


def _refined(
    metric: Metric, held: Answered, weights: np.ndarray, classes: np.ndarray
) -> np.ndarray:
    """Move one weight at a time, as a cost that differs from class to class needs."""
    best = _score(metric, held, weights)
    for factor in FACTORS:
        for code in classes:
            for step in factor, 1 / factor:
                tried = np.where(np.arange(len(weights)) == code, step, 1) * weights
                if (score := _score(metric, held, tried)) > best:
                    weights, best = tried, score
                    break
    return weights
