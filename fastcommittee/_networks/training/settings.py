"""All that training needs to know of an estimator's parameters."""

import math
import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Literal, NamedTuple

import numpy as np

from ..._base.stored import expect, expect_array
from ..._core.networks.data import Inputs
from ..._core.networks.learner import Rule
from ..._core.networks.network import Network
from ..._core.stopping import StoppingRule
from .row_costs import gains_by_narrow_vectors

Layers = tuple[list[np.ndarray], list[np.ndarray]]  # coefs, intercepts

FULL_BATCH = 2**31  # more rows than any data may have
MANY_ZEROS = 1 << 16  # to draw more would take longer than an epoch on sparse rows
# What a block of one row costs, and each of its weights, in per-row updates of a weight.
BLOCK_COST, BLOCK_WEIGHT_COST = 1 << 13, 8

_thread = threading.local()


def check_layers(layers: Layers, n_inputs: int, n_outputs: int) -> None:
    """Refuse weights from a file that do not lead from the inputs to the outputs."""
    for coef, intercept in zip(*layers, strict=True):
        n_inputs = expect_array(coef, "a layer", "f", n_inputs, None).shape[1]
        expect_array(intercept, "an array of biases", "f", n_inputs)
    expect(layers[0] and n_inputs == n_outputs, "a network has the wrong outputs")


class Architecture(NamedTuple):
    """A network's layers above the features, and their units.

    ``loss`` names a kernel, and ``loss_parameter`` is the one number that some have.
    """

    sizes: tuple[int, ...]
    hidden: str = "identity"
    output: str = "identity"
    loss: str = "squared_error"
    skip_connections: bool = False
    loss_parameter: float = 0.0

    def network(
        self,
        n_features: int,
        scales_inputs: bool = False,
        looks_up: bool = False,
        reads_sparse: bool = False,
        is_narrow: bool = False,
    ) -> Network:
        """Lay the network out on that many features."""
        sizes = n_features, *self.sizes
        layout = looks_up, reads_sparse, is_narrow
        return Network(sizes, *self[1:5], scales_inputs, self.loss_parameter, *layout)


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
    rate : float or callable
        A callable maps (X, rows, weights) to a member's rate.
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

    rate: float | Callable[[Any, np.ndarray, np.ndarray | None], float]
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
        options = {k: v for k, v in vars(self).items() if k not in ("rate", "solver")}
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
        The score is accuracy or R². A callable maps (layers, X, y, weights) to a score.
    threshold : float or None
        The output above which a classifier's unit is on. None is a regressor.
    averaging : float or None
        With a number a, what is judged and kept is a running mean of the parameters, in
        which check t has the share (a + 1) / (a + t): about the last 1 / a of the run.
    must_converge : bool
        Whether reaching ``max_epochs`` is a failure even under infinite patience.
    """

    max_epochs: int
    max_evaluations: int = 0
    patience: float = math.inf
    tol: float = 0.0
    is_relative: bool = False
    method: Literal["split", "cv", "pocket"] | None = None
    monitor: Literal["loss", "score"] | Callable[..., float] = "loss"
    threshold: float | None = None
    interval: int = 1
    fraction: float = 0.1
    n_folds: int = 5
    restores_best: bool = True
    averaging: float | None = None
    must_converge: bool = False

    def rule(self) -> StoppingRule:
        """Return a fresh count of the epochs without a gain."""
        options = {
            "is_relative": self.is_relative,
            "accepts_ties": not self.is_relative,
        }
        return StoppingRule(self.patience, self.tol, **options)


@dataclass(frozen=True)
class Settings:
    """How to train the networks of one fit."""

    architecture: Architecture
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

    def with_loss_parameter(self, parameter: float) -> "Settings":
        """Return these settings with another threshold, quantile or power of the loss."""
        architecture = self.architecture._replace(loss_parameter=parameter)
        return replace(self, architecture=architecture)

    def stopped_by(self, **changes: Any) -> "Settings":
        """Return these settings with some fields of ``stopping`` changed."""
        return replace(self, stopping=replace(self.stopping, **changes))
