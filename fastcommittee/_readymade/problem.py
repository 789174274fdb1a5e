"""What every family of a ready-made committee is given to learn."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._base.data.training_data import TrainingData
from .._base.losses import LOSSES, Loss
from .target_units import TargetUnits

AMPLE_ROWS = 7500
NO_INPUTS = np.empty(0, np.int32)


class Fold(NamedTuple):
    """Rows to train on and to stop on, the inputs to read, and a mask of their bins.

    ``idle`` lists further inputs, which seem to say nothing. Only trees that look for
    exact rules read them.
    """

    rows: np.ndarray
    held_out: np.ndarray | None
    features: np.ndarray  # ascending
    is_bin: np.ndarray
    idle: np.ndarray = NO_INPUTS

    def reading(self, chosen: np.ndarray) -> "Fold":
        """Narrow the fold to some of its inputs."""
        return self._replace(features=self.features[chosen], is_bin=self.is_bin[chosen])

    def among(self, is_allowed: np.ndarray) -> "Fold":
        """Narrow the fold by a mask of all the inputs, unless that would leave it none."""
        chosen = is_allowed[self.features]
        return self.reading(chosen) if chosen.any() else self

    def without(self, inputs: np.ndarray) -> "Fold":
        """Make some inputs idle, unless that would leave the fold none."""
        is_idle = np.isin(self.features, inputs)
        if is_idle.all():
            return self
        return self.reading(~is_idle)._replace(idle=self.features[is_idle])


@dataclass(frozen=True)
class Problem:
    """Encoded rows, their folds and the loss.

    Attributes
    ----------
    data : TrainingData
        X is `CompactRows`, y is class codes or rows x targets in standard units, and the
        weights include those of the classes.
    folds : sequence of Fold
        Member i of any family trains on fold i mod k.
    n_shared : int
        How many of the encoder's outputs, the first ones, owe nothing to the targets.
    loss_name, loss_parameter
        What members train and stop on, and the blend minimises.
    signs : ndarray of int8
        For each of the encoder's outputs, 1 if the prediction must rise with it, -1 if
        it must fall, or 0.
    recency : ndarray or None
        A further factor on the weight of each row that is trained on.
    units : TargetUnits or None
        Those of a regressor's targets.
    sources : ndarray or None
        The table's column that each of the encoder's outputs comes from.
    whole : Fold or None
        All the rows that any fold trains on, for refits. It holds none out.
    """

    data: TrainingData
    folds: Sequence[Fold]
    n_shared: int
    loss_name: str
    loss_parameter: float
    signs: np.ndarray
    recency: np.ndarray | None = None
    units: TargetUnits | None = None
    sources: np.ndarray | None = None
    whole: Fold | None = None

    @property
    def loss(self) -> Loss:
        """The loss itself."""
        return LOSSES[self.loss_name](self.loss_parameter)

    @property
    def n_rows(self) -> int:
        """The most rows that a fold trains on."""
        return max(len(fold.rows) for fold in self.folds)

    @property
    def is_ample(self) -> bool:
        """Whether one fold trains on so many rows that the kinds for noisy tables add nothing."""
        return len(self.folds) == 1 and self.whole is None and self.n_rows >= AMPLE_ROWS

    @property
    def n_scores(self) -> int:
        """The number of raw scores of a row."""
        if self.data.classes is None:
            return self.data.y[0].size
        return 1 if self.data.n_classes == 2 else self.data.n_classes

    def losses(self, rows: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """Return the loss of each of these rows, given their raw scores."""
        return self.loss.of_outputs(self.data.y[rows], scores)

    def constant_scores(self, n_rows: int) -> np.ndarray:
        """Return the raw scores of the best constant, for so many rows."""
        columns = self.data.y.reshape(len(self.data), -1).T
        start = np.hstack([self.loss.start(y, self.data.weights) for y in columns])
        return np.tile(start, (n_rows, 1))
