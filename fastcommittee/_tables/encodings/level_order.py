"""Mean targets that put levels in order, where they are too many for a tree to tell apart.

A training row gets its level's means among the other folds. Otherwise a column of
meaningless levels would seem to predict the target, out of bag too.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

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
    sums = target_sums(data, rows)
    y = np.zeros((len(data), len(sums)))
    y[rows] = standardised(np.column_stack([summed(data, own)[rows] for own in sums]))
    weights = None if data.weights is None else data.relative_weights
    targets = TrainingData(None, y, weights, bonds(data))
    folds = make_folds(targets, rows, N_FOLDS, 0, adapts=True)
    means = level_means(targets, codes, n_codes, rows)
    of_rows = cross_fitted_means(targets, codes, n_codes, folds)[rows]
    # As float32, they are the same in a matrix of either type.
    return LevelOrder(means.astype(np.float32), of_rows.astype(np.float32))


def target_sums(data: TrainingData, rows: np.ndarray) -> np.ndarray:
    """Choose what to take means of, as sums x factors on the classes or the outputs.

    The commonest classes, or the first outputs, stand alone. Any others share a few random
    sums, so that a level of any class stands out. Of two classes, one will do.
    """
    if data.n_classes == 2:
        return np.array([[0.0, 1.0]])
    if data.classes is None:
        # Outputs count alike whatever their units, and their squares stay finite.
        ranges = np.ptp(data.y[rows].reshape(len(rows), -1), axis=0)
        order, sizes = np.arange(len(ranges)), np.ldexp(1.0, np.frexp(ranges)[1])
    else:
        counts = np.bincount(data.y[rows], minlength=data.n_classes)
        order, sizes = np.argsort(-counts, kind="stable"), np.ones(data.n_classes)
    n_others = len(order) - MAX_TARGETS
    if n_others <= MAX_TARGETS:
        factors = np.eye(len(order))
    else:
        mixed = np.random.default_rng(0).normal(size=(MAX_TARGETS, n_others))
        factors = block_diag(np.eye(MAX_TARGETS), mixed)
    return factors[:, np.argsort(order)] / sizes


def summed(data: TrainingData, factors: np.ndarray) -> np.ndarray:
    """Return one of those sums for each row. The factors may stop short of the last zeros."""
    if data.classes is not None:
        return np.append(factors, np.zeros(data.n_classes))[data.y]
    y, used = data.y.reshape(len(data), -1), np.flatnonzero(factors)
    return np.asarray((y[:, used] * factors[used]).sum(axis=1))
