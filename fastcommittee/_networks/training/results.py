"""What training returns, and where it can take up again."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from ..._base.stored import record
from ..._base.warning import warn
from .settings import Layers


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

    def is_in_range(self) -> bool:
        """Tell whether the compiled learner can take the counters."""
        counts = self.epochs, self.rows_seen, self.stalled_epochs, self.counters[0] // 4
        is_within = 0 <= self.seed < 2**32 and all(0 <= n < 2**62 for n in counts)
        return is_within and 0 <= self.rate_factor <= 1


class Resume(NamedTuple):
    """Where a warm start or ``partial_fit`` takes up."""

    layers: Layers
    checkpoint: Checkpoint | None


def checksum(layers: Layers) -> int:
    """Fingerprint weights, to tell later whether the user has replaced them."""
    total = 0
    for array in (*layers[0], *layers[1]):
        total = zlib.crc32(np.ascontiguousarray(array, np.float32).data, total)
    return total


@dataclass
class History:
    """The validation losses and scores of one network, and its best epoch from 1."""

    losses: list[float] = field(default_factory=list)
    scores: list[float] = field(default_factory=list)
    best_epoch: int = 0
    best_score: float = -np.inf


@dataclass(frozen=True)
class Trained:
    """One trained network. ``folds`` are the histories of k-fold stopping."""

    layers: Layers
    stop_reason: str
    n_epochs: int
    loss_curve: list[float]
    n_rows: int
    rate: float
    checkpoint: Checkpoint | None = None
    history: History | None = None
    folds: Sequence[History] = ()
    explosion: str | None = None


def warn_of_trouble(results: Sequence[Trained], max_iter: int | None) -> None:
    """Give at most one warning of each kind, however many members earn it.

    ``max_iter`` is None where reaching it is no failure.
    """
    if explosions := [one.explosion for one in results if one.explosion]:
        others = f" So did {len(explosions) - 1} more." * (len(explosions) > 1)
        warn(explosions[0] + others, RuntimeWarning)
    unfinished = [one for one in results if one.stop_reason == "max_iter"]
    if unfinished and max_iter is not None:
        among = f" for {len(unfinished)} of {len(results)} members" * (len(results) > 1)
        warn(
            f"Maximum iterations ({max_iter}) reached and the "
            f"optimization hasn't converged yet{among}. Standardise the data or raise "
            "max_iter.",
            ConvergenceWarning,
        )
