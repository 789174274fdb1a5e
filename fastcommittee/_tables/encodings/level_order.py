"""Mean targets that put levels in order, where they are too many for a tree to tell apart.

A training row gets its level's means among the other folds. Otherwise a column of
meaningless levels would seem to predict the target, out of bag too.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from ..._base.data.folds import bonds, make_folds
from ..._base.data.training_data import TrainingData
from ..columns.category import Category
from ..columns.codes import halves_of, have_own_effects, ranks_of_whole
from ..columns.field import Learnt
from ..columns.levels import learn_levels
from ..schema import Columns
from ..sources.table import Table
from .target_means import MAX_TARGETS, cross_fitted_means, level_means, standardised

N_FOLDS = 10
MAX_BINNED = 255  # distinct numbers, each of which can have a bin
SAMPLE_ROWS = 1024


class LevelOrder(NamedTuple):
    """Means as codes x targets, and those of the rows that have weight, cross-fitted."""

    means: np.ndarray
    of_rows: np.ndarray


def order_levels(data: TrainingData, codes: np.ndarray, n_codes: int) -> LevelOrder:
    """Learn the means, in standard deviations of the targets."""
    rows, targets = data.present, _standard_targets(data)
    folds = make_folds(targets, rows, N_FOLDS, 0, adapts=True)
    means = level_means(targets, codes, n_codes, rows)
    of_rows = cross_fitted_means(targets, codes, n_codes, folds)[rows]
    # As float32, they are the same in a matrix of either type.
    return LevelOrder(means.astype(np.float32), of_rows.astype(np.float32))


def with_ordered_codes(columns: Columns, table: Table, data: TrainingData) -> Columns:
    """Read whole numbers as levels too, if bins would merge levels with effects of their own."""
    found = [
        (place, ranks)
        for place, values in _bare_numbers(columns)
        if (ranks := ranks_of_whole(values, MAX_BINNED)) is not None
    ]
    if not found:
        return columns
    targets, added = _standard_targets(data), []
    halves = halves_of(targets)
    for place, ranks in found:
        if have_own_effects(targets, ranks, halves) and not _has_trend(targets, ranks):
            column = table.column(place).as_labels()
            levels = learn_levels(column, 0)
            added.append(Learnt(Category(place, levels), levels.codes(column)))
    if not added:
        return columns
    values = columns.values if columns.numbers is None else columns.numbers.T
    fields = [*columns.schema.fields, *(one.field for one in added)]
    values = [*values, *(one.values for one in added)]
    return Columns(replace(columns.schema, learnt=fields), columns.n_rows, values)


def _bare_numbers(columns: Columns) -> list[tuple[int, np.ndarray]]:
    """List the columns that could be codes, with their places. A matrix is screened at once."""
    if (matrix := columns.numbers) is None:
        pairs = zip(columns.schema.fields, columns.values, strict=True)
        return [(field.place, values) for field, values in pairs if field.may_be_codes]
    if not isinstance(matrix, np.ndarray) or len(matrix) <= MAX_BINNED:
        return []
    sample = matrix[:: len(matrix) // SAMPLE_ROWS + 1]
    spans = np.fmax.reduce(sample).astype(np.float64) - np.fmin.reduce(sample)
    places = np.flatnonzero(spans >= MAX_BINNED).tolist()
    return [(place, matrix[:, place]) for place in places]


def _has_trend(targets: TrainingData, ranks: np.ndarray) -> bool:
    """Tell whether neighbours are much alike, as days are. A new one is then like the last."""
    means = level_means(targets, ranks, ranks.max() + 1, targets.present)[1:]
    return bool(2 * (means[1:] * means[:-1]).sum() > (means**2).sum())


def _standard_targets(data: TrainingData) -> TrainingData:
    rows = data.present
    sums = target_sums(data, rows)
    y = np.zeros((len(data), len(sums)))
    y[rows] = standardised(np.column_stack([summed(data, own)[rows] for own in sums]))
    weights = None if data.weights is None else data.relative_weights
    return TrainingData(None, y, weights, bonds(data))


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
