"""How much some rows can show, which is less than their number where few targets differ."""

from dataclasses import replace

import numpy as np

from ..checks.weights import effective_size, limited
from .folds import originals_of
from .training_data import TrainingData


def pulls(data: TrainingData, rows: np.ndarray, is_robust: bool = False) -> np.ndarray:
    """Return about how hard each row pulls on the best constant. There is one target."""
    y, weights = data.y[rows], limited(data.relative_weights[rows])
    if is_robust:
        return weights
    if data.classes is not None:
        return weights * (1 - np.bincount(y, weights)[y] / weights.sum())
    y = y - y[0]
    return weights * np.abs(y - np.average(y, weights=weights))


def count_evidence(data: TrainingData, weights: np.ndarray | None) -> float:
    """Count the effective rows under some weights, for the target that has fewest.

    A group counts as one row, and so do a row's copies. A row of a rare class is worth
    about four, and the usual rows beside it nothing.
    """
    rows, counts = data.present, []
    units = originals_of(data)[rows]
    if data.groups is not None:
        units = min(units, data.groups[rows], key=lambda own: len(np.unique(own)))
    for y in data.y.reshape(len(data), -1).T:
        by_row = pulls(replace(data, y=y, weights=weights), rows)
        counts.append(effective_size(np.bincount(units, by_row)))
    return min(counts)
