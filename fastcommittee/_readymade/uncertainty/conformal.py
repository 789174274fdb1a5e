"""Conformal prediction: where a new row's score falls among those of held-out rows."""

import math

import numpy as np

MAX_SCORES = 100_000  # more would not sharpen their quantiles


def equally_weighted(scores: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Sort each column, and pick as many quantiles as the weights are worth in rows."""
    n_scores = min(round(weights.sum() ** 2 / (weights**2).sum()), MAX_SCORES)
    levels = (np.arange(n_scores) + 0.5) / n_scores
    return np.quantile(scores, levels, axis=0, weights=weights, method="inverted_cdf")


def bounds(
    scores: np.ndarray, coverage: float, is_central: bool = True
) -> tuple[np.ndarray, np.ndarray]:
    """Return two sorted scores between which a new one falls with this chance.

    n scores cut the line into n + 1 equally likely parts, the outer two endless. The
    parts that are taken are the middle ones, or else the highest.
    """
    endless = np.full((1, scores.shape[1]), np.inf)
    edges = np.concatenate([-endless, scores, endless])
    n_parts = max(math.ceil(coverage * (len(edges) - 1) - 1e-9), 1)
    n_left_out = len(edges) - 1 - n_parts
    first = n_left_out // 2 if is_central else n_left_out
    return edges[first], edges[first + n_parts]
