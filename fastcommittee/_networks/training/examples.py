"""The data of one fit as the kernels read it, which all its networks share."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from ..._base.checks.validation import mean_weight
from ..._base.data.training_data import TrainingData
from ..._base.types import Split
from ..._core.networks.data import Inputs, Targets

# Up to this size X is copied to packed float32, which trains fastest. Beyond it X is
# read where it is, whatever its layout. The bits that come out are the same.
MAX_COPIED_BYTES = 1 << 28


@dataclass(frozen=True)
class Examples:
    """Training data, with the views of it that the kernels read.

    Attributes
    ----------
    data : TrainingData
        Its X is the matrix under ``inputs``. Scores use its weights.
    inputs, targets
        The targets carry no weights.
    weights : ndarray or None
        The user's times the class weights, which losses use.
    validation : Examples or None
        The user's rows to stop on.
    folds : list of (rows, held-out rows) or None
        Those of the user's own splitter.
    """

    data: TrainingData
    inputs: Inputs
    targets: Targets
    weights: np.ndarray | None
    validation: "Examples | None" = None
    folds: list[Split] | None = None

    @cached_property
    def mean_weight(self) -> float:
        """The mean of the weights that are not 0."""
        return (
            1.0 if self.weights is None else mean_weight(self.weights[self.weights > 0])
        )

    def with_features(self, features: np.ndarray | None) -> tuple["Examples", Any]:
        """Return the examples and the columns to hand to a kernel.

        The kernels pick columns out of dense rows only, so the others are cut here.
        """
        X = self.inputs.matrix
        if features is None or isinstance(X, np.ndarray):
            return self, features
        return replace(self, inputs=Inputs(X[:, features])), None


def training_inputs(X: Any) -> Inputs:
    """Wrap a checked matrix that will be read many times in random order."""
    if isinstance(X, np.ndarray) and 4 * X.size <= MAX_COPIED_BYTES:
        X = np.ascontiguousarray(X, np.float32)
    return Inputs(X)


def inputs_like(X: Any, training: Inputs) -> Inputs:
    """Wrap validation rows as the training rows are kept, so that columns are cut alike."""
    if training.is_compact:
        return Inputs(X)
    if isinstance(training.matrix, np.ndarray):
        return Inputs(X if isinstance(X, np.ndarray) else X.toarray())
    return Inputs(sparse.csr_array(X))


def weighted(
    targets: Targets, weights: np.ndarray, rows: np.ndarray
) -> tuple[Targets, float]:
    """Attach weights, scaled to mean 1 over ``rows``; return the divisor too."""
    mean = mean_weight(weights[rows])
    scaled = np.zeros(len(weights), np.float32)
    scaled[rows] = weights[rows] / mean
    return targets.with_weights(scaled), mean
