"""Wild targets, under the losses that ask only on which side of a prediction they lie.

A target that stays far beyond its prediction pulls as hard at any distance. So drawing it
in leaves the best model as it was, and keeps it from swamping sums, scales and means.
"""

import math

import numpy as np
from scipy.special import ndtri
from scipy.stats import rankdata

FEW_ROWS = 10  # more than these may be a group of their own, which can be learnt
MIN_ROWS = 20  # with fewer, nothing shows what is usual
SINGLE_FACTOR = 100.0  # wide enough for the largest values of a heavy tail
MAX_DISTANCE = 1e9  # in usual distances; float64 can add such losses to the others'


def weighted_quantile(y: np.ndarray, weights: np.ndarray | None, share: float) -> float:
    """Return the least value that has this share of the weight at or below it."""
    if weights is not None:
        # Their sum might overflow. A power of 2 scales them without rounding.
        _, exponent = np.frexp(weights.max())
        weights = np.ldexp(weights, -exponent)
    return float(np.quantile(y, share, weights=weights, method="inverted_cdf"))


def median_distance(y: np.ndarray, weights: np.ndarray | None, centre: float) -> float:
    """Return the median distance from a centre, among the targets that differ from it.

    It is 0 if none does.
    """
    distances = np.abs(y - np.float64(centre))
    differs = distances > 0
    if weights is not None:
        differs &= weights > 0
        weights = weights[differs]
    if not differs.any():
        return 0.0
    distances = distances[differs]
    median = weighted_quantile(distances, weights, 0.5)
    # Most of the targets may differ from the centre only by their rounding.
    return max(median, 1e-6 * weighted_quantile(distances, weights, 0.8))


def drawn_in(
    y: np.ndarray, weights: np.ndarray | None, factor: float = SINGLE_FACTOR
) -> np.ndarray:
    """Clip each column at ``factor`` times the distance that all but a few rows are within."""
    if y.ndim > 1:
        return np.column_stack([drawn_in(own, weights, factor) for own in y.T])
    present = y if weights is None else y[weights > 0]
    if len(present) < MIN_ROWS:
        return y
    centre = weighted_quantile(present, None, 0.5)
    distances = np.abs(present - centre)
    n_few = min(FEW_ROWS, math.ceil(np.count_nonzero(distances) / 5))
    share = 1 - (n_few + 0.5) / len(present)
    edge = weighted_quantile(distances, None, share)
    if weights is not None:  # a row may stand for many
        edge = max(edge, weighted_quantile(distances, weights[weights > 0], share))
    limit = min(factor * edge, MAX_DISTANCE * median_distance(present, None, centre))
    return y.clip(centre - limit, centre + limit)


def normal_scores(y: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Give some rows of each column normal values, of the same order, median and spread."""
    if y.ndim > 1:
        return np.column_stack([normal_scores(own, rows) for own in y.T])
    median = weighted_quantile(y[rows], None, 0.5)
    deviation = median_distance(y[rows], None, median) / ndtri(0.75)
    scores = np.full(len(y), median)
    scores[rows] += deviation * ndtri(rankdata(y[rows]) / (len(rows) + 1))
    return scores
