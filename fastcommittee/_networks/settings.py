"""All that training needs to know of an estimator's parameters, and all it returns."""

import threading
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np

from .._core.network import Network

Layers = tuple[list[np.ndarray], list[np.ndarray]]  # coefs, intercepts

FULL_BATCH = 2**31  # more rows than any data may have

_thread = threading.local()


class Wiring(NamedTuple):
    """A network's layers above the features, and their units."""

    sizes: tuple[int, ...]
    hidden: str
    output: str
    loss: str
    skip_connections: bool = False

    def network(self, n_features: int, scales_inputs: bool = False) -> Network:
        """Lay the network out on that many features."""
        return Network((n_features, *self.sizes), *self[1:], scales_inputs)


@dataclass(frozen=True)
class Start:
    """How the weights start: uniform in ±``bound``, by default Glorot's.

    With ``input_scales`` each feature has a learnt factor, which starts there and is
    folded into the first layer when training ends. The weights from features that are
    ``muted`` (a mask) start at 0, and the others as if those were not there.
    """

    bound: float | None = None
    zero_first_layer: bool = False
    input_scales: np.ndarray | None = None
    muted: np.ndarray | None = None

    def draw(self, network: Network, hidden: str, seed: int) -> tuple[Layers, int]:
        """Return the weights and a seed for the rest of the training.

        The draws are those of scikit-learn's MLP with this ``random_state``.
        """
        if not hasattr(_thread, "random"):  # making one costs 20 times a reseeding
            _thread.random = np.random.RandomState()
        random = _thread.random
        random.seed(seed)
        coefs, intercepts = [], []
        for shape in network.shapes:
            glorot = np.sqrt((2 if hidden == "logistic" else 6) / sum(shape))
            bound = glorot if self.bound is None else self.bound
            coefs.append(random.uniform(-bound, bound, shape))
            intercepts.append(random.uniform(-bound, bound, shape[1]))
        if self.zero_first_layer:
            coefs[0][:] = 0
        elif self.muted is not None:
            fans = sum(coefs[0].shape)
            coefs[0] *= np.sqrt(fans / (fans - self.muted.sum()))
            coefs[0][self.muted] = 0
        return (coefs, intercepts), int(random.random_sample() * 2**53)


@dataclass(frozen=True)
class Stopping:
    """Which rows a network stops on when it is given none, and what it watches there.

    Attributes
    ----------
    method : {None, "split", "cv", "pocket"}
        No rows, a share ``fraction`` of its own, ``n_folds`` folds, or the perceptron's
        watch on its training rows.
    watches : {"loss", "score"} or callable
        The score is accuracy or R². A callable maps (layers, X, y, weights) to a score.
    threshold : float or None
        The output above which a classifier's unit is on. None is a regressor.
    averaging : float or None
        With a number a, what is judged and kept is a running mean of the parameters, in
        which check t has the share (a + 1) / (a + t): about the last 1 / a of the run.
    """

    method: Literal["split", "cv", "pocket"] | None = None
    watches: Literal["loss", "score"] | Callable[..., float] = "loss"
    threshold: float | None = None
    interval: int = 1
    fraction: float = 0.1
    n_folds: int = 5
    restores_best: bool = True
    averaging: float | None = None


@dataclass(frozen=True)
class Recipe:
    """How to train the networks of one fit.

    Attributes
    ----------
    rule : dict
        The arguments of the compiled ``Rule``.
    rate : float or callable
        A callable maps (X, rows, weights) to a member's rate.
    lbfgs : dict or None
        SciPy's options, if L-BFGS takes the place of the epochs.
    is_partial : bool
        Whether this is one call of ``partial_fit``.
    """

    wiring: Wiring
    rule: dict[str, Any]
    rate: float | Callable[[Any, np.ndarray, np.ndarray | None], float]
    max_epochs: int
    start: Start = Start()
    stopping: Stopping = Stopping()
    lbfgs: dict[str, float] | None = None
    is_partial: bool = False

    @property
    def epoch_limit(self) -> int | None:
        """``max_epochs`` if reaching it is a failure, or None if that is what was asked."""
        stops = self.rule.get("patience", np.inf) < np.inf or self.lbfgs is not None
        is_limit = not self.is_partial and (stops or self.stopping.method == "pocket")
        return self.max_epochs if is_limit else None

    def network(self, n_features: int) -> Network:
        """Lay the network out on that many features."""
        return self.wiring.network(n_features, self.start.input_scales is not None)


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
        The lowest training loss; infinite if validation rows were watched instead.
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
