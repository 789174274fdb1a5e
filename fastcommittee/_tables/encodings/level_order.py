"""Mean targets that put levels in order, where they are too many for a tree to tell apart.

As in boosted trees, a training row gets its level's means among the other folds. Otherwise
a column of meaningless levels would seem to predict the target, out of bag too.
"""

from typing import NamedTuple

import numpy as np

from ..._base.data.folds import bonds, make_folds
from ..._base.data.training_data import TrainingData
from .target_means import MAX_TARGETS, cross_fitted_means, level_means, standardised

N_FOLDS = 10


class LevelOrder(NamedTuple):
    """Means as codes x targets, and those of the rows that have weight, cross-fitted."""

    means: np.ndarray
    of_rows: np.ndarray


def order_levels(data: TrainingData, codes: np.ndarray, n_codes: int) -> LevelOrder:
    """Learn the means, in standard deviations of the targets."""
    rows = data.present
    own = _few_targets(data, rows)
    y = np.zeros((len(data), own.shape[1]))
    y[rows] = own
    weights = None if data.weights is None else data.relative_weights
    targets = TrainingData(None, y, weights, bonds(data))
    folds = make_folds(targets, rows, N_FOLDS, 0, adapts=True)
    means = level_means(targets, codes, n_codes, rows)
    of_rows = cross_fitted_means(targets, codes, n_codes, folds)[rows]
    # As float32, they are the same in a matrix of either type.
    return LevelOrder(means.astype(np.float32), of_rows.astype(np.float32))


def _few_targets(data: TrainingData, rows: np.ndarray) -> np.ndarray:
    """Return the outputs or the classes' indicators, or else a few random sums of them all."""
    y = data.y[rows]
    if data.n_classes == 2:
        return standardised(y[:, np.newaxis])
    if data.classes is not None:
        return standardised(_mixing(data.n_classes)[y])
    y = y.reshape(len(y), -1)
    largest = np.abs(y).max(axis=0)  # whose square may not be finite
    y = standardised(y / np.where(largest > 0, largest, 1))
    return standardised(y @ _mixing(y.shape[1]))


def _mixing(n_targets: int) -> np.ndarray:
    if n_targets <= MAX_TARGETS:
        return np.eye(n_targets)
    return np.random.default_rng(0).normal(size=(n_targets, MAX_TARGETS))
