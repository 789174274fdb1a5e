"""Conformal prediction: where a new row's score falls among those of held-out rows."""

import math

import numpy as np

from ..._base.checks.weights import effective_size

MAX_SCORES = 100_000  # more would not sharpen their quantiles


def count_scores(weights: np.ndarray) -> int:
    """Return how many scores of equal weight are kept for these rows."""
    return min(round(effective_size(weights)), MAX_SCORES)


def equally_weighted(
    scores: np.ndarray, weights: np.ndarray, n_scores: int | None = None
) -> np.ndarray:
    """Sort each column, and pick as many quantiles as the weights are worth in rows."""
    n_scores = n_scores or count_scores(weights)
    levels = (np.arange(n_scores) + 0.5) / n_scores
    return np.quantile(scores, levels, axis=0, weights=weights, method="inverted_cdf")


def parts_left_out(n_scores: int, coverage: float) -> int:
    """Count the parts of the line that an interval may miss.

    n scores cut the line into n + 1 equally likely parts, the outer two endless.
    """
    n_covered = max(math.ceil(coverage * (n_scores + 1) - 1e-9), 1)
    return n_scores + 1 - n_covered


def least_score(scores: np.ndarray, coverage: float) -> float:
    """Return what that share of new scores will reach: minus infinity, if these are too few."""
    n_left_out = parts_left_out(len(scores), coverage)
    return float(scores[n_left_out - 1]) if n_left_out else -math.inf
