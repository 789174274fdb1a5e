"""The checked data of one fit, which all its networks share."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from .._core.data import Inputs, Targets

# Up to this size X is copied to packed float32, which trains fastest. Beyond it X is
# read where it is, whatever its layout. The bits that come out are the same.
MAX_COPIED_BYTES = 1 << 28


@dataclass(frozen=True)
class Examples:
    """Rows with their targets.

    Attributes
    ----------
    inputs, targets
        What the kernels read. The targets carry no weights.
    y : ndarray
        The targets as the user gave them, for scorers and splitters.
    sample_weights : ndarray or None
        The user's weights, which scores use.
    weights : ndarray or None
        Those times the class weights, which losses use.
    """

    inputs: Inputs
    targets: Targets
    y: np.ndarray
    sample_weights: np.ndarray | None
    weights: np.ndarray | None

    @cached_property
    def mean_weight(self) -> float:
        """The mean of the weights that are not 0."""
        return 1.0 if self.weights is None else _mean(self.weights[self.weights > 0])

    def with_features(self, features: np.ndarray | None) -> tuple["Examples", Any]:
        """Return the examples and the columns to hand to a kernel.

        The kernels pick columns out of dense rows only, so sparse ones are cut here.
        """
        X = self.inputs.matrix
        if features is None or isinstance(X, np.ndarray):
            return self, features
        return replace(self, inputs=Inputs(X[:, features])), None


@dataclass(frozen=True)
class TrainingData:
    """The training examples and whatever says how to hold some of them out.

    ``strata`` are class codes for splits to keep in proportion, and ``splits`` the
    (training, test) rows of the user's own splitter.
    """

    train: Examples
    validation: Examples | None = None
    strata: np.ndarray | None = None
    groups: np.ndarray | None = None
    splits: list[tuple[np.ndarray, np.ndarray]] | None = None


def training_inputs(X: Any) -> Inputs:
    """Wrap a checked matrix that will be read many times in random order."""
    if isinstance(X, np.ndarray) and 4 * X.size <= MAX_COPIED_BYTES:
        X = np.ascontiguousarray(X, np.float32)
    return Inputs(X)


def inputs_like(X: Any, training: Inputs) -> Inputs:
    """Wrap validation rows as the training rows are kept, so that columns are cut alike."""
    if isinstance(training.matrix, np.ndarray):
        return Inputs(X if isinstance(X, np.ndarray) else X.toarray())
    return Inputs(sparse.csr_array(X))


def _mean(weights: np.ndarray) -> float:
    largest = weights.max()  # the plain sum could overflow
    return float((weights / largest).mean() * largest)


def weighted(
    targets: Targets, weights: np.ndarray, rows: np.ndarray
) -> tuple[Targets, float]:
    """Attach weights, scaled to mean 1 over ``rows``; return the divisor too."""
    mean = _mean(weights[rows])
    scaled = np.zeros(len(weights), np.float32)
    scaled[rows] = weights[rows] / mean
    return targets.with_weights(scaled), mean
