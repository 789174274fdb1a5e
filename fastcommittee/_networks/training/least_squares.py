"""The delta rule's way to least squares: a stable rate, and telling whether it got there."""

from dataclasses import dataclass

import numpy as np

from ..._base.checks.validation import row_blocks
from ..._base.data.compact_rows import CompactRows
from ..._base.targets import one_hot
from ..._base.types import Matrix
from ..model import NetworkModel
from .examples import Examples

# A fit is short if one column alone could remove this share of the squared error, unless
# that gain is negligible beside the targets' variance.
SHARE = 0.02
NEGLIGIBLE = 1e-4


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

    def __call__(
        self, X: Matrix, rows: np.ndarray, weights: np.ndarray | None
    ) -> float:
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
            row_weights = np.bincount(rows, relative, X.shape[0])
            curvature = largest_eigenvalue(X, row_weights / row_weights.sum())
            if self.batch_size < len(rows):
                # One heavy row can make a batch act as a smaller one.
                evenness = 1 if relative is None else relative.mean()
                curvature += 4 * largest / max(self.batch_size * evenness, 1)
        return min((1 - self.momentum) / (curvature + self.weight_decay), self.ceiling)


def _blocks(X: Matrix) -> list[slice]:
    row_size = X.shape[1] if isinstance(X, np.ndarray) else 1
    return row_blocks(X.shape[0], row_size)


def squared_norms(X: Matrix) -> np.ndarray:
    """Return ‖x‖² for each row."""
    with np.errstate(over="ignore"):
        if isinstance(X, np.ndarray):
            return np.einsum("ij,ij->i", X, X)
        return np.asarray(X.multiply(X).sum(axis=1)).ravel()


def largest_eigenvalue(X: Matrix, row_weights: np.ndarray) -> float:
    """Estimate that of Σ w x xᵀ, with weights w that sum to 1, by power iteration.

    The estimate is from below, but a rate has a factor of 2 to spare.
    """
    vector = np.random.RandomState(0).standard_normal(X.shape[1] + 1)
    for _ in range(10):
        vector /= np.linalg.norm(vector)
        image = np.zeros_like(vector)
        for block in _blocks(X):
            rows = X[block]
            pull = row_weights[block] * (rows @ vector[1:] + vector[0])
            image[0] += pull.sum()
            image[1:] += rows.T @ pull
        vector = image
    return float(np.linalg.norm(vector))


def is_short_of_least_squares(network: NetworkModel, examples: Examples) -> bool:
    """Tell whether a linear network's errors still correlate with a column of X."""
    X, targets = examples.inputs.matrix, examples.targets.values
    assert not isinstance(X, CompactRows)  # which only the ready-made committees have
    weights = examples.weights
    outputs = network.outputs(X)
    if n_classes := examples.data.n_classes:
        signs = 2 * one_hot(targets, max(n_classes, 2)) - 1
        targets = signs[:, -outputs.shape[1] :]  # a single output is the second class's
    row_weights = np.ones(len(targets)) if weights is None else weights / weights.max()
    row_weights /= row_weights.sum()
    errors = targets - outputs
    pulls = row_weights[:, np.newaxis] * (errors - row_weights @ errors)
    mean, square, covariance = np.zeros((3, X.shape[1], errors.shape[1]))
    for block in _blocks(X):
        rows = X[block].astype(np.float64)
        mean += rows.T @ row_weights[block, np.newaxis]
        squares = rows**2 if isinstance(rows, np.ndarray) else rows.multiply(rows)
        square += squares.T @ row_weights[block, np.newaxis]
        covariance += rows.T @ pulls[block]
    variance = square - mean**2
    varies = variance > 1e-12 * square
    gains = (covariance**2 / np.where(varies, variance, np.inf)).max(axis=0)
    spread = row_weights @ (targets - row_weights @ targets) ** 2
    matters = (gains > NEGLIGIBLE * spread) & (spread > 0)
    return bool((matters & (gains > SHARE * (row_weights @ errors**2))).any())
