"""Mean targets that put levels in order, where they are too many for a tree to tell apart.

A training row gets its level's means among the other folds. Otherwise a column of
meaningless levels would seem to predict the target, out of bag too.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..._base.checks.weights import limited
from ..._base.data.folds import bonds, make_folds
from ..._base.data.training_data import TrainingData
from ..._base.types import Matrix
from ..columns.category import Category
from ..columns.codes import halves_of, have_own_effects, ranks_of_whole
from ..columns.levels import learn_levels
from ..schema import Columns
from ..sources.table import Table
from .target_means import class_targets, cross_fitted_means, level_means, number_targets

N_FOLDS = 10
MAX_BINNED = 255  # distinct numbers, each of which can have a bin
SAMPLE_ROWS = 1024
EVIDENCE = 2.0  # standard errors, by which the means must predict some target


class LevelOrder(NamedTuple):
    """Means as codes x targets, and those of the rows that have weight, cross-fitted."""

    means: np.ndarray
    of_rows: np.ndarray


def order_levels(
    data: TrainingData, codes: np.ndarray, n_codes: int
) -> LevelOrder | None:
    """Learn the means, in standard deviations of the targets, unless they predict nothing.

    Such means would only take splits from the sets of levels, which can find interactions.
    """
    rows, targets = data.present, _standard_targets(data)
    folds = make_folds(targets, rows, N_FOLDS, 0, adapts=True)
    of_rows = cross_fitted_means(targets, codes, n_codes, folds)[rows]
    weights = targets.relative_weights[rows]
    y = targets.y[rows] - np.average(targets.y[rows], axis=0, weights=weights)
    products = limited(weights)[:, np.newaxis] * of_rows * y
    if not (products.sum(axis=0) > EVIDENCE * np.linalg.norm(products, axis=0)).any():
        return None
    means = level_means(targets, codes, n_codes, rows)
    # As float32, they are the same in a matrix of either type.
    return LevelOrder(means.astype(np.float32), of_rows.astype(np.float32))


def with_ordered_codes(columns: Columns, table: Table, data: TrainingData) -> Columns:
    """Read the whole numbers that are codes as levels too."""
    if (matrix := columns.numbers) is None:
        pairs = zip(columns.schema.fields, columns.values, strict=True)
        numbers = {field.place: values for field, values in pairs if field.may_be_codes}
    else:
        numbers = wide_columns(matrix, MAX_BINNED)
    places = find_codes(numbers, data, MAX_BINNED)
    if not places:
        return columns
    fields = [*columns.schema.fields]
    values = [*(columns.values if matrix is None else matrix.T)]
    for place in places:
        column = table.column(place).as_labels()
        levels = learn_levels(column, 0)
        fields.append(Category(place, levels))
        values.append(levels.codes(column))
    return Columns(replace(columns.schema, learnt=fields), columns.n_rows, values)


def wide_columns(matrix: Matrix, least: int) -> dict[int, np.ndarray]:
    """Return, by their places, the columns with room for more than so many whole numbers."""
    if not isinstance(matrix, np.ndarray) or len(matrix) <= least:
        return {}
    sample = matrix[:: len(matrix) // SAMPLE_ROWS + 1]
    spans = np.fmax.reduce(sample).astype(np.float64) - np.fmin.reduce(sample)
    places = np.flatnonzero(spans >= least).tolist()
    return {place: matrix[:, place] for place in places}


def find_codes(
    numbers: dict[int, np.ndarray], data: TrainingData, least: int
) -> list[int]:
    """List the places of columns of more than so many whole numbers with their own effects."""
    found = {
        place: ranks
        for place, values in numbers.items()
        if (ranks := ranks_of_whole(values, least)) is not None
    }
    if not found:
        return []
    targets = _standard_targets(data)
    halves = halves_of(targets)
    return [
        place
        for place, ranks in found.items()
        if have_own_effects(targets, ranks, halves) and not _has_trend(targets, ranks)
    ]


def _has_trend(targets: TrainingData, ranks: np.ndarray) -> bool:
    """Tell whether neighbours are much alike, as days are. A new one is then like the last."""
    means = level_means(targets, ranks, ranks.max() + 1, targets.present)[1:]
    return bool(2 * (means[1:] * means[:-1]).sum() > (means**2).sum())


def _standard_targets(data: TrainingData) -> TrainingData:
    rows = data.present
    own = (number_targets if data.classes is None else class_targets)(data.y[rows])
    y = np.zeros((len(data), own.shape[1]))
    y[rows] = own
    weights = None if data.weights is None else data.relative_weights
    return TrainingData(None, y, weights, bonds(data))
