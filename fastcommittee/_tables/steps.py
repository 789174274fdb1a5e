"""Thresholds at which the target jumps, which quantile bins would blur."""

import math
from typing import NamedTuple

import numpy as np
from sklearn.tree import DecisionTreeRegressor

from .._base.data import TrainingData
from .._base.stored import record

MAX_STEPS = 16
MAX_CELLS = 200_000  # that the tree reads, so that it is quick
MIN_ROWS = 50
HEIGHT = 2.0  # of a step, against a bin's 1
# A split must explain this many rows' worth of variance, beside 2 log(columns). Noise
# hardly ever does.
EVIDENCE = 12.0


@record
class Steps(NamedTuple):
    """Outputs that are on where an encoded column is above a threshold, and centred."""

    columns: np.ndarray
    thresholds: np.ndarray
    shares: np.ndarray

    def encode(self, encoded: np.ndarray) -> np.ndarray:
        """Return rows x steps."""
        return HEIGHT * ((encoded[:, self.columns] > self.thresholds) - self.shares)


NO_STEPS = Steps(np.empty(0, int), np.empty(0), np.empty(0))


def rows_to_read(rows: np.ndarray, n_columns: int) -> np.ndarray:
    """Sample as many rows as the tree can afford."""
    size = max(MAX_CELLS // n_columns, MIN_ROWS)
    return (
        rows
        if len(rows) <= size
        else np.random.default_rng(0).choice(rows, size, replace=False)
    )


def learn_steps(data: TrainingData, columns: np.ndarray, has_bins: np.ndarray) -> Steps:
    """Keep a small tree's splits on the columns with bins, for encoded rows."""
    X, weights = data.X[:, columns], data.relative_weights
    n_rows = weights.sum() ** 2 / (weights**2).sum()
    tree = DecisionTreeRegressor(
        max_leaf_nodes=MAX_STEPS + 1,
        min_samples_leaf=5,
        min_impurity_decrease=(EVIDENCE + 2 * math.log(len(columns))) / n_rows,
        random_state=0,
    )
    splits = tree.fit(X, data.y, weights).tree_
    kept = (splits.feature >= 0) & has_bins[np.maximum(splits.feature, 0)]
    places, thresholds = splits.feature[kept], splits.threshold[kept]
    return Steps(columns[places], thresholds, (X[:, places] > thresholds).mean(axis=0))
