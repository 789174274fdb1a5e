"""How networks are to be trained. The public kernels import this, so it needs no SciPy."""

import math
import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal, TypeAlias

import numpy as np

from ..._core.networks.data import Inputs
from ..._core.networks.learner import Rule
from ..._core.networks.network import Network
from ..._core.stopping import StoppingRule
from ..architecture import Architecture, Layers, Readout
from .row_costs import gains_by_narrow_vectors

# Maps (X, rows, weights) to the rate of a network that trains on those rows.
RateRule: TypeAlias = Callable[..., float]
# What early stopping watches. A callable maps (network, X, y, weights) to a score.
Monitor: TypeAlias = Literal["loss", "score"] | Callable[..., float]

FULL_BATCH = 2**31  # more rows than any data may have
MANY_ZEROS = 1 << 16  # to draw more would take longer than an epoch on sparse rows
# What a block of one row costs, and each of its weights, in per-row updates of a weight.
BLOCK_COST, BLOCK_WEIGHT_COST = 1 << 13, 8

_thread = threading.local()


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
            if bound == 0 and math.prod(shape) > MANY_ZEROS:
                coefs.append(np.zeros(shape, np.float32))
            else:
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
class Optimiser:
    """How the weights move. The fields that the MLPs have too mean what they do there.

    Attributes
    ----------
    rate : float or RateRule
    period : int
        The epochs after which the cosine schedule starts again.
    warmup_steps : int
        The steps over which the rate rises from 0.
    scale_rate : float
        The rate of the input scales, as a multiple of ``rate``.
    loss_scale : float
        A factor on the reported loss, but not on the gradient.
    keeps_velocity : bool
        Whether there are velocities even without momentum.
    """

    rate: float | RateRule
    solver: Literal["sgd", "adam", "lbfgs"] = "sgd"
    batch_size: int = 1
    shuffle: bool = False
    momentum: float = 0.0
    nesterov: bool = False
    beta_1: float = 0.9
    beta_2: float = 0.999
    epsilon: float = 1e-8
    alpha: float = 0.0
    weight_decay: float = 0.0
    dropout: float = 0.0
    masks: list[np.ndarray] | None = None
    schedule: str = "constant"
    power_t: float = 0.5
    period: int = 1
    warmup_steps: int = 0
    scale_rate: float = 1.0
    loss_scale: float = 1.0
    keeps_velocity: bool = False

    def compile(self, network: Network) -> Rule:
        """Return the rule that the kernels follow."""
        options = dict(vars(self))
        del options["rate"], options["solver"]
        return Rule(network, adam=self.solver == "adam", **options)


@dataclass(frozen=True)
class Stopping:
    """When a network stops, and on which rows it is judged when it is given none.

    Attributes
    ----------
    max_epochs, max_evaluations : int
        The second is for L-BFGS, to which an iteration is an epoch.
    patience, tol, is_relative
        Those of the `StoppingRule`.
    method : {None, "split", "cv", "pocket"}
        No rows, a share ``fraction`` of its own, ``n_folds`` folds, or the perceptron's
        training rows.
    monitor : {"loss", "score"} or callable
        The score is accuracy or R².
    averaging : float or None
        With a number a, what is judged and kept is a running mean of the parameters, in
        which check t has the share (a + 1) / (a + t): about the last 1 / a of the run.
    must_converge : bool
        Whether reaching ``max_epochs`` is a failure even under infinite patience.
    expects_least_squares : bool
        Whether a standalone linear network that converges elsewhere has stalled.
    observer : callable or None
        It is shown the outputs for the validation rows at each check, and must copy them.
    """

    max_epochs: int
    max_evaluations: int = 0
    patience: float = math.inf
    tol: float = 0.0
    is_relative: bool = False
    method: Literal["split", "cv", "pocket"] | None = None
    monitor: Monitor = "loss"
    interval: int = 1
    fraction: float = 0.1
    n_folds: int = 5
    restores_best: bool = True
    averaging: float | None = None
    must_converge: bool = False
    expects_least_squares: bool = False
    observer: Callable[[np.ndarray], None] | None = None

    def rule(self) -> StoppingRule:
        """Return a fresh count of the epochs without a gain."""
        return StoppingRule(
            self.patience,
            self.tol,
            is_relative=self.is_relative,
            accepts_ties=not self.is_relative,
        )


@dataclass(frozen=True)
class NetworkSettings:
    """How to train the networks of one fit."""

    architecture: Architecture
    readout: Readout
    optimiser: Optimiser
    stopping: Stopping
    start: Start = Start(0.0)

    @property
    def is_lbfgs(self) -> bool:
        """Whether SciPy's L-BFGS takes the place of the epochs."""
        return self.optimiser.solver == "lbfgs"

    @property
    def epoch_limit(self) -> int | None:
        """``max_epochs`` if reaching it is a failure, or None if that is what was asked."""
        stopping = self.stopping
        can_end = stopping.patience < math.inf or stopping.method == "pocket"
        is_failure = can_end or stopping.must_converge or self.is_lbfgs
        return stopping.max_epochs if is_failure else None

    def network(
        self,
        n_features: int,
        looks_up: bool = False,
        reads_sparse: bool = False,
        is_alone: bool = False,
    ) -> Network:
        """Lay the network out on that many features, and for training alone if it will."""
        optimiser, sizes = self.optimiser, (n_features, *self.architecture.sizes)
        n_moments = 2 if optimiser.solver == "adam" else int(optimiser.momentum > 0)
        is_narrow = (
            is_alone
            and optimiser.batch_size == 1
            and not looks_up
            and gains_by_narrow_vectors(sizes, n_moments)
        )
        scales_inputs = self.start.input_scales is not None
        return self.architecture.network(
            n_features, scales_inputs, looks_up, reads_sparse, is_narrow
        )

    def reads_sparse(self, inputs: Inputs, n_features: int) -> bool:
        """Tell whether to lay the first layer out for the stored values of these rows."""
        sizes, optimiser = self.architecture.sizes, self.optimiser
        if (
            not inputs.has_few_values
            or self.architecture.skip_connections
            or self.start.input_scales is not None
        ):
            return False
        if len(sizes) == 1 and not (optimiser.alpha or optimiser.nesterov):
            return False  # the delta rule has a kernel of its own
        if optimiser.batch_size > 1:
            return True
        # A row alone takes a whole block through the layers above.
        n_above = sum(map(math.prod, pairwise(sizes)))
        is_large = n_features * sizes[0] > BLOCK_COST + BLOCK_WEIGHT_COST * n_above
        return is_large and optimiser.solver == "sgd"

    def stopped_by(self, **changes: object) -> "NetworkSettings":
        """Return these settings with some fields of ``stopping`` changed."""
        fields: dict = changes
        return replace(self, stopping=replace(self.stopping, **fields))
