"""What a network keeps of its training: its curves, and where it can take up again."""

import math
import zlib
from dataclasses import dataclass, replace

import numpy as np

from .._base.stored import expect, record
from .architecture import Layers
from .column_statistics import ColumnStatistics


@record
@dataclass(frozen=True)
class Checkpoint:
    """What, beside its weights, lets a network go on exactly where it stopped.

    Attributes
    ----------
    moments : list of list of ndarray
        Nothing, the velocities, or Adam's two moments, each as coefs + intercepts.
    counters : tuple
        The generator's state and Adam's bias corrections.
    checksum : int
        Of the weights that the moments belong to.
    best_loss : float
        The lowest training loss; infinite if validation rows were judged instead.
    """

    seed: int
    moments: list[list[np.ndarray]]
    counters: tuple[int, float, float]
    checksum: int
    epochs: int
    rows_seen: int
    best_loss: float
    stalled_epochs: int
    rate_factor: float

    def check_stored(self) -> None:
        """Refuse counters from a file that the compiled learner could not take."""
        counts = self.epochs, self.rows_seen, self.stalled_epochs
        is_in_range = (
            all(0 <= count < 2**62 for count in counts)
            and 0 <= self.seed < 2**32
            and 0 <= self.counters[0] < 2**64
            and 0 <= self.rate_factor <= 1
        )
        expect(is_in_range, "a counter is out of range")


def checksum(layers: Layers) -> int:
    """Fingerprint weights, to tell later whether the user has replaced them."""
    coefs, intercepts = layers
    total = 0
    for array in (*coefs, *intercepts):
        total = zlib.crc32(np.ascontiguousarray(array, np.float32).data, total)
    return total


@record
@dataclass(frozen=True)
class TrainingRecord:
    """How a network trained. The defaults are those of weights that were set by hand.

    Attributes
    ----------
    stop_reason, n_epochs, loss, rate
        Of the last call: why it ended, its length, its last loss and its first rate.
    mean_weight : float or None
        Of the rows of the last call.
    warning : str or None
        What went wrong in the last call, short of an error.
    loss_curve : list of float or None
        The training loss of each epoch of all calls. L-BFGS has no epochs.
    rows_seen, n_mistakes : int
        Over all calls. Only the perceptron counts mistakes.
    best_loss : float or None
        The lowest training loss, if that is what was watched.
    validation_losses, validation_scores : list of float or None
        One of each every ``validation_interval`` epochs, and after the last.
    best_epoch : int or None
        The epoch, from 1, whose weights were kept, if validation chose it.
    best_score : float or None
        The validation score of those weights.
    fold_epochs, fold_scores : ndarray or None
        Each fold's best epoch and its score there, if k folds chose the length.
    checkpoint : Checkpoint or None
        L-BFGS leaves none.
    statistics : ColumnStatistics or None
        Of the inputs and any numeric targets of all calls, if it chooses its own units.
    """

    stop_reason: str = "max_iter"
    n_epochs: int = 0
    loss: float = math.nan
    rate: float = math.inf
    mean_weight: float | None = None
    warning: str | None = None
    loss_curve: list[float] | None = None
    rows_seen: int = 0
    n_mistakes: int = 0
    best_loss: float | None = None
    validation_losses: list[float] | None = None
    validation_scores: list[float] | None = None
    validation_interval: int = 1
    best_epoch: int | None = None
    best_score: float | None = None
    fold_epochs: np.ndarray | None = None
    fold_scores: np.ndarray | None = None
    checkpoint: Checkpoint | None = None
    statistics: ColumnStatistics | None = None

    def after(self, earlier: "TrainingRecord") -> "TrainingRecord":
        """Join this record of one call to that of the calls before it."""
        if self.loss_curve is None:  # L-BFGS leaves the record of any epochs as it is
            return replace(
                earlier,
                stop_reason=self.stop_reason,
                n_epochs=self.n_epochs,
                loss=self.loss,
                mean_weight=self.mean_weight,
                warning=self.warning,
                checkpoint=None,
            )
        return replace(
            self,
            loss_curve=_joined(earlier.loss_curve, self.loss_curve),
            n_mistakes=earlier.n_mistakes + self.n_mistakes,
            validation_losses=_joined(
                earlier.validation_losses, self.validation_losses
            ),
            validation_scores=_joined(
                earlier.validation_scores, self.validation_scores
            ),
        )

    def validation_epochs(self) -> np.ndarray:
        """Return the epoch, from 1, of each validation loss."""
        n_checks = len(self.validation_losses or [])
        epochs = np.arange(1, n_checks + 1) * self.validation_interval
        # The last epoch is validated even if the interval does not end there.
        return np.minimum(epochs, len(self.loss_curve or []))


def _joined(
    earlier: list[float] | None, later: list[float] | None
) -> list[float] | None:
    if earlier is None or later is None:
        return later
    return earlier + later
