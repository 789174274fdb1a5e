"""Telling a linear fit that has stalled from one that has converged."""

from typing import Any

import numpy as np

from ..._base.checks.validation import row_blocks

# A fit is short if one column alone could remove this share of the squared error, unless
# that gain is negligible beside the targets' variance.
SHARE, NEGLIGIBLE = 0.02, 1e-4


def is_short_of_least_squares(
    X: Any, targets: np.ndarray, outputs: np.ndarray, weights: np.ndarray | None
) -> bool:
    """Tell whether the errors (rows x outputs) still correlate with a column of X."""
    shares = np.ones(len(targets)) if weights is None else weights / weights.max()
    shares /= shares.sum()
    errors = targets - outputs
    pulls = shares[:, np.newaxis] * (errors - shares @ errors)
    mean, square, covariance = np.zeros((3, X.shape[1], errors.shape[1]))
    is_dense = isinstance(X, np.ndarray)
    for block in row_blocks(X.shape[0], X.shape[1] if is_dense else 1):
        rows = X[block].astype(np.float64)
        mean += rows.T @ shares[block, np.newaxis]
        squares = rows**2 if is_dense else rows.multiply(rows)
        square += squares.T @ shares[block, np.newaxis]
        covariance += rows.T @ pulls[block]
    variance = square - mean**2
    varies = variance > 1e-12 * square
    gains = (covariance**2 / np.where(varies, variance, np.inf)).max(axis=0)
    spread = shares @ (targets - shares @ targets) ** 2
    matters = (gains > NEGLIGIBLE * spread) & (spread > 0)
    return bool((matters & (gains > SHARE * (shares @ errors**2))).any())
