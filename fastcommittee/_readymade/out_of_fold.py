"""What the members say of the training rows that they did not train on."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .._base.data import TrainingData
from .._base.validation import row_blocks
from .._networks.members import NetworkMembers
from .._networks.settings import Layers
from .folds import Fold


@dataclass(frozen=True)
class OutOfFold:
    """The mean and the variance of the outputs of the members that held ``rows`` out.

    ``folds`` says which fold held each out, and ``is_forward`` whether those are periods.
    """

    rows: np.ndarray
    mean: np.ndarray
    variance: np.ndarray
    folds: np.ndarray
    is_forward: bool = False


def row_size(layers: Sequence[Layers]) -> int:
    """Size the blocks of rows, by the values that one row needs at a time."""
    coefs, intercepts = layers[0]
    return max(len(layers) * len(intercepts[-1]), len(coefs[0]) // 4)


def out_of_fold(
    members: NetworkMembers, data: TrainingData, folds: Sequence[Fold]
) -> OutOfFold:
    """Ask each fold's members, of which member i is one if the fold is i mod k."""
    layers, counts = members.layers(), np.zeros(len(data))
    sums, squares = np.zeros((2, len(data), len(layers[0][1][-1])))
    holders = np.zeros(len(data), int)
    for first, fold in enumerate(folds[: len(layers)]):
        assert fold.held_out is not None
        holders[fold.held_out] = first
        own = layers[first :: len(folds)]
        counts[fold.held_out] += len(own)
        for block in row_blocks(len(fold.held_out), row_size(layers)):
            rows = fold.held_out[block]
            outputs = members.outputs(own, data.X[rows])
            sums[rows] += outputs.sum(axis=0)
            squares[rows] += (outputs**2).sum(axis=0)
    rows = np.flatnonzero(counts)
    mean = sums[rows] / counts[rows, np.newaxis]
    variance = np.maximum(squares[rows] / counts[rows, np.newaxis] - mean**2, 0)
    return OutOfFold(rows, mean, variance, holders[rows])
