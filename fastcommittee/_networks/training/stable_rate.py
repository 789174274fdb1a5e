"""A rate at which the delta rule cannot diverge, worked out from the data."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._base.checks.validation import row_blocks


@dataclass
class StableRate:
    """Maps (X, rows, weights) to a rate, for one X.

    A step is stable below 2 / L, with L the largest eigenvalue of the batch's mean of
    x xᵀ (x including the bias's 1). For all rows that is λ, and for one row ‖x‖². In
    between, L = λ + 4 max ‖x‖² / batch size, the 4 keeping the steps' noise low. The
    rate is (1 - momentum) / (L + weight_decay), or ``ceiling`` if that is lower.
    """

    batch_size: int
    momentum: float
    weight_decay: float
    ceiling: float = np.inf
    _squared_norms: np.ndarray | None = None

    def __call__(self, X: Any, rows: np.ndarray, weights: np.ndarray | None) -> float:
        """Return the rate for a member that trains on these rows."""
        if self._squared_norms is None:
            self._squared_norms = 1.0 + squared_norms(X)
        largest = float(self._squared_norms[rows].max())
        if not np.isfinite(largest):
            raise ValueError("The squares of X overflow float32. Standardise X.")
        if self.batch_size == 1:
            curvature = 4 * largest
        else:
            relative = None if weights is None else weights[rows] / weights[rows].max()
            shares = np.bincount(rows, relative, X.shape[0])
            curvature = largest_eigenvalue(X, shares / shares.sum())
            if self.batch_size < len(rows):
                # One heavy row can make a batch act as a smaller one.
                evenness = 1 if relative is None else relative.mean()
                curvature += 4 * largest / max(self.batch_size * evenness, 1)
        return min((1 - self.momentum) / (curvature + self.weight_decay), self.ceiling)


def squared_norms(X: Any) -> np.ndarray:
    """Return ‖x‖² for each row."""
    with np.errstate(over="ignore"):
        if isinstance(X, np.ndarray):
            return np.einsum("ij,ij->i", X, X)
        return np.asarray(X.multiply(X).sum(axis=1)).ravel()


def largest_eigenvalue(X: Any, shares: np.ndarray) -> float:
    """Estimate that of Σ share x xᵀ by power iteration.

    The estimate is from below, but a rate has a factor of 2 to spare.
    """
    vector = np.random.RandomState(0).standard_normal(X.shape[1] + 1)
    for _ in range(10):
        vector /= np.linalg.norm(vector)
        image = np.zeros_like(vector)
        for block in row_blocks(
            X.shape[0], X.shape[1] if isinstance(X, np.ndarray) else 1
        ):
            rows = X[block]
            pull = shares[block] * (rows @ vector[1:] + vector[0])
            image[0] += pull.sum()
            image[1:] += rows.T @ pull
        vector = image
    return float(np.linalg.norm(vector))
