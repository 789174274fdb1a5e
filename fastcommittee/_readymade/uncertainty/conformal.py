"""Conformal prediction: where a new row's score falls among those of held-out rows."""

import math

import numpy as np

MAX_SCORES = 100_000  # more would not sharpen their quantiles


def effective_size(weights: np.ndarray) -> int:
    """Return how many rows of equal weight are worth as much as these."""
    return min(round(weights.sum() ** 2 / (weights**2).sum()), MAX_SCORES)


def equally_weighted(
    scores: np.ndarray, weights: np.ndarray, n_scores: int | None = None
) -> np.ndarray:
    """Sort each column, and pick as many quantiles as the weights are worth in rows."""
    n_scores = n_scores or effective_size(weights)
    levels = (np.arange(n_scores) + 0.5) / n_scores
    return np.quantile(scores, levels, axis=0, weights=weights, method="inverted_cdf")


def parts_left_out(n_scores: int, coverage: float) -> int:
    """Count the parts of the line that an interval may miss.

    n scores cut the line into n + 1 equally likely parts, the outer two endless.
    """
    n_covered = max(math.ceil(coverage * (n_scores + 1) - 1e-9), 1)
    return n_scores + 1 - n_covered
