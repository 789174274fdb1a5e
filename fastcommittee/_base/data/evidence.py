"""How much some rows can show, which is less than their number where few targets differ."""

from dataclasses import replace

import numpy as np

from ..checks.weights import effective_size, limited
from .training_data import TrainingData, take_rows


def pulls(data: TrainingData, rows: np.ndarray, is_robust: bool = False) -> np.ndarray:
    """Return about how hard each row pulls on the best constant. There is one target."""
    y, weights = data.y[rows], limited(data.relative_weights[rows])
    if is_robust:
        return weights
    if data.classes is not None:
        return weights * (1 - np.bincount(y, weights)[y] / weights.sum())
    y = y - y[0]
    return weights * np.abs(y - np.average(y, weights=weights))


def count_evidence(data: TrainingData, rows: np.ndarray) -> float:
    """Count the effective rows, for the target that has fewest. A group counts as one.

    A row of a rare class is worth about four, and the usual rows beside it nothing.
    """
    groups, counts = take_rows(data.groups, rows), []
    for y in data.y.reshape(len(data), -1).T:
        own = pulls(replace(data, y=y), rows)
        counts.append(
            effective_size(own if groups is None else np.bincount(groups, own))
        )
    return min(counts)
