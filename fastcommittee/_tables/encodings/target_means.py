"""The mean target of each level, for columns with too many levels for indicators.

scikit-learn's TargetEncoder takes neither row weights nor groups, and it has an output
for every class, so its width is not bounded.
"""

from dataclasses import dataclass

import numpy as np

from ..._base.data.training_data import TrainingData
from ..._base.types import Split
from .cross_fitting import cross_fit

MAX_TARGETS = 8


@dataclass(frozen=True)
class EncoderData(TrainingData):
    """Standardised targets, and any class codes: words can tell more classes apart."""

    class_codes: np.ndarray | None = None


def level_means(
    data: TrainingData, codes: np.ndarray, n_codes: int, rows: np.ndarray
) -> np.ndarray:
    """Return codes x targets from some rows, about their mean and shrunk towards it."""
    weights = np.ones(len(rows)) if data.weights is None else data.weights[rows]
    codes, weights = codes[rows], weights / weights.mean()
    return np.column_stack(
        [_shrunk(codes, n_codes, y, weights) for y in data.y[rows].T]
    )


def cross_fitted_means(
    data: TrainingData, codes: np.ndarray, n_codes: int, splits: list[Split]
) -> np.ndarray:
    """Return rows x targets: each held-out row's level's means among its split's others."""

    def predict(others: np.ndarray, own: np.ndarray) -> np.ndarray:
        return level_means(data, codes, n_codes, others)[codes[own]]

    return cross_fit(splits, data.y.shape, predict)


def _shrunk(
    codes: np.ndarray, n_codes: int, y: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Return each level's posterior mean in a one-way model with random effects."""
    y = y - np.average(y, weights=weights)
    totals = np.bincount(codes, weights, n_codes)
    squares = np.bincount(codes, weights**2, n_codes)
    sums = np.bincount(codes, weights * y, n_codes)
    # Two rows of one level have the variance of the effects as their covariance.
    pairs = (totals**2 - squares).sum()
    between = ((sums**2).sum() - ((weights * y) ** 2).sum()) / max(pairs, 1)
    variance = np.average(y**2, weights=weights)
    between = np.clip(between, 0.01 * variance, 0.99 * variance)
    seen = (squares > 0) & (variance > 0)
    n_rows = totals[seen] ** 2 / squares[seen]  # as many of equal weight would do
    means = np.zeros(n_codes)
    trust = n_rows * between / (n_rows * between + variance - between)
    means[seen] = trust * sums[seen] / totals[seen]
    return means


def class_targets(codes: np.ndarray, limit: int = MAX_TARGETS) -> np.ndarray:
    """Return standardised indicators of the commonest classes; of two, one will do."""
    order = np.argsort(-np.bincount(codes), kind="stable")
    chosen = order[:limit] if len(order) > 2 else order[-1:]
    return standardised((codes[:, np.newaxis] == chosen).astype(np.float64))


def number_targets(y: np.ndarray) -> np.ndarray:
    """Return the first few targets, standardised."""
    return standardised(y.reshape(len(y), -1)[:, :MAX_TARGETS])


def standardised(y: np.ndarray) -> np.ndarray:
    """Give each column mean 0 and, unless it is constant, variance 1."""
    y = y - y.mean(axis=0)
    deviations = y.std(axis=0)
    return y / np.where(deviations > 0, deviations, 1)
