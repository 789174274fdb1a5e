"""The rows and the inputs that each fold's networks get."""

from typing import NamedTuple

import numpy as np

from .._base.folds import Split
from .._base.validation import row_blocks
from .._tables.encoding import Encoding


class Fold(NamedTuple):
    """Rows to train on and to stop on, the inputs to read, and a mask of their bins."""

    rows: np.ndarray
    held_out: np.ndarray | None
    features: np.ndarray
    is_bin: np.ndarray

    def reading(self, chosen: np.ndarray) -> "Fold":
        """Narrow the fold to some of its inputs."""
        return self._replace(features=self.features[chosen], is_bin=self.is_bin[chosen])


def with_inputs(split: Split, index: int, encoding: Encoding) -> Fold:
    """Give a fold the shared inputs, and the means and steps learnt from its own rows."""
    means, steps = encoding.mean_outputs(index), encoding.step_outputs(index)
    shared = encoding.is_bin
    is_bin = np.append(shared, np.repeat([False, True], [len(means), len(steps)]))
    features = np.r_[: len(shared), means, steps].astype(np.int32)
    rows, held_out = split
    return Fold(rows, held_out if len(held_out) else None, features, is_bin)


def without_constants(fold: Fold, X: np.ndarray) -> Fold:
    """Drop the inputs that the fold's rows do not move, such as the bins of later times.

    Their weights would be learnt as biases, and then misfire when they do move.
    """
    varies = np.zeros(X.shape[1], bool)
    for block in row_blocks(len(fold.rows), X.shape[1]):
        varies |= (X[fold.rows[block]] != X[fold.rows[0]]).any(axis=0)
    chosen = varies[fold.features]
    return fold.reading(chosen) if chosen.any() else fold


def screened(fold: Fold, X: np.ndarray, targets: np.ndarray, n_inputs: float) -> Fold:
    """Keep the inputs that correlate most with some target, on the fold's own rows."""
    if len(fold.features) <= n_inputs:
        return fold
    centred = np.zeros(targets.shape, np.float32)
    centred[fold.rows] = targets[fold.rows] - targets[fold.rows].mean(axis=0)
    variances = np.einsum("ij,ij->j", X, X) / len(X) - X.mean(axis=0) ** 2
    strengths = ((centred.T @ X) ** 2).max(axis=0) / np.maximum(variances, 1e-12)
    order = np.argsort(-strengths[fold.features], kind="stable")
    return fold.reading(np.sort(order[: int(n_inputs)]))
