"""The data of one fit as the kernels read it, which all its networks share."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from ..._base.checks.arguments import check_range
from ..._base.checks.validation import mean_weight
from ..._base.data.training_data import TrainingData
from ..._base.losses import Loss, PoissonLoss
from ..._base.losses.base import DevianceLoss
from ..._base.targets import class_weights, loss_weights
from ..._base.types import ClassWeight, Split
from ..._base.warning import warn
from ..._core.networks.data import Inputs, Targets
from ..column_statistics import ColumnStatistics
from ..outputs import NetworkRows, as_dense
from .standard_units import StandardUnits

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
    units : StandardUnits or None
        Those of the data, unless they are the user's.
    statistics : ColumnStatistics or None
        What the units were chosen by.
    """

    data: TrainingData
    inputs: Inputs
    targets: Targets
    weights: np.ndarray | None
    validation: "Examples | None" = None
    folds: list[Split] | None = None
    units: StandardUnits | None = None
    statistics: ColumnStatistics | None = None

    @property
    def n_targets(self) -> int:
        """The number of numeric targets."""
        return self.targets.values.shape[1]

    @cached_property
    def mean_weight(self) -> float:
        """The mean of the weights that are not 0."""
        if self.weights is None:
            return 1.0
        return mean_weight(self.weights[self.weights > 0])

    def with_features(
        self, features: np.ndarray | None
    ) -> tuple["Examples", np.ndarray | None]:
        """Return the examples and the columns to hand to a kernel.

        The kernels pick columns out of dense rows only, so the others are cut here.
        """
        X = self.inputs.matrix
        if features is None or isinstance(X, np.ndarray):
            return self, features
        return replace(self, inputs=Inputs(X[:, features])), None


def class_examples(
    data: TrainingData,
    on: float = 1.0,
    off: float = 0.0,
    class_weight: ClassWeight = None,
) -> Examples:
    """Lay out rows whose classes or labels turn their output units on, and the others off."""

    def targets(y: np.ndarray, name: str) -> Targets:
        if y.ndim == 1:
            return Targets(y, None, on, off)
        return Targets(np.ascontiguousarray(np.where(y == 1, on, off), np.float32))

    return _examples(data, targets, class_weights(class_weight, data))


def number_examples(data: TrainingData, loss: Loss | None = None) -> Examples:
    """Lay out rows with numeric targets, which must suit float32 and the loss."""

    def targets(y: np.ndarray, name: str) -> Targets:
        check_range(y, name)
        if name == "y":
            _warn_if_unresolved(y)
        values = np.ascontiguousarray(y.reshape(len(y), -1), np.float32)
        if isinstance(loss, PoissonLoss) and values.min() < 0:
            raise ValueError(
                f"loss='poisson' needs counts, but {name} has negative values."
            )
        if isinstance(loss, DevianceLoss):
            loss.check_targets(values, name)
        return Targets(values)

    return _examples(data, targets, None)


def _examples(
    data: TrainingData,
    targets: Callable[[np.ndarray, str], Targets],
    by_class: np.ndarray | None,
) -> Examples:
    def examples(part: TrainingData, inputs: Inputs, name: str) -> Examples:
        part = replace(part, X=inputs.matrix, validation=None)
        weights = loss_weights(part, by_class)
        return Examples(part, inputs, targets(part.y, name), weights)

    training = examples(data, _training_inputs(data.X), "y")
    if (given := data.validation) is None:
        return training
    inputs = _inputs_like(given.X, training.inputs)
    return replace(training, validation=examples(given, inputs, "y_val"))


def _warn_if_unresolved(y: np.ndarray) -> None:
    """Say so if the steps of float32 are coarse beside the spread of a target."""
    size, spread = np.abs(y).max(axis=0), np.ptp(y, axis=0)
    steps = np.spacing(size.astype(np.float32))
    # Less than this spread is the rounding of a constant.
    if ((spread > 1e-13 * size) & (spread < 100 * steps)).any():
        warn(
            f"y varies too little for its size ({size.max():.3g}) to be resolved in "
            "float32, in which a network computes. Standardise y, or use "
            "CommitteeRegressor, which does."
        )


def _training_inputs(X: NetworkRows) -> Inputs:
    """Wrap a checked matrix that will be read many times in random order."""
    if isinstance(X, np.ndarray) and 4 * X.size <= MAX_COPIED_BYTES:
        X = np.ascontiguousarray(X, np.float32)
    return Inputs(X)


def _inputs_like(X: NetworkRows, training: Inputs) -> Inputs:
    """Wrap validation rows as the training rows are kept, so that columns are cut alike."""
    if training.is_compact:
        return Inputs(X)
    if isinstance(training.matrix, np.ndarray):
        return Inputs(as_dense(X))
    return Inputs(sparse.csr_array(X))


def weighted(
    targets: Targets, weights: np.ndarray, rows: np.ndarray
) -> tuple[Targets, float]:
    """Attach weights, scaled to mean 1 over ``rows``; return the divisor too."""
    mean = mean_weight(weights[rows])
    scaled = np.zeros(len(weights), np.float32)
    scaled[rows] = weights[rows] / mean
    return targets.with_weights(scaled), mean
