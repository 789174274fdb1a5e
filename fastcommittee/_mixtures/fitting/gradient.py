"""Training by Adam, soft or stochastic, at a rate that falls when progress stalls."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ..._base.stored import record
from ..._core.mixtures.descent import Descent
from ..._core.networks.data import Inputs, Targets
from ..._core.stopping import StoppingRule
from ..families.newton import Pause
from ..mixture import STRAY_CHANCE, Mixture, normalised
from ..rows import varies
from .problem import MixtureProblem

# A start fits its posteriors for this many steps.
GUIDED_STEPS = 200
# The rate falls to a third after this many steps, and at least this many epochs, without
# a gain. The stall after the last fall ends the run.
PATIENT_STEPS = 200
PATIENT_EPOCHS = 4
N_FALLS = 4


@record
@dataclass(frozen=True)
class Momentum:
    """What, beside the mixture, lets ``partial_fit`` go on where it stopped.

    Attributes
    ----------
    moments : ndarray of shape (2, n_parameters)
        Adam's, in the order of `Mixture.flat`.
    counters : tuple
        The generator's state, Adam's bias corrections and the baseline.
    """

    moments: np.ndarray
    counters: tuple[int, float, float, float]


# The gates' inputs, the experts' inputs and the targets.
NetworkRows = tuple[Inputs, Inputs, Targets]


def network_rows(problem: MixtureProblem) -> NetworkRows:
    """Convert the training rows to float32, once for all the restarts."""
    rows = problem.rows
    gate_inputs = expert_inputs = Inputs(rows.for_networks(rows.gate_x))
    if rows.expert_x is not rows.gate_x:
        expert_inputs = Inputs(rows.for_networks(rows.expert_x))
    values = problem.blank.family.descent_targets(rows)
    weights = rows.weights[: rows.n].astype(np.float32)
    return gate_inputs, expert_inputs, Targets(values, weights)


def as_guide(posteriors: np.ndarray) -> np.ndarray:
    """Lay posteriors (leaves x rows) out for the kernel."""
    return np.ascontiguousarray(posteriors.T, np.float32)


class Gradient:
    """One run of gradient training."""

    def __init__(
        self, problem: MixtureProblem, rows: NetworkRows, seed: int, pause: Pause
    ) -> None:
        self.problem, self.pause = problem, pause
        blank, n_rows = problem.blank, problem.rows.n
        gate_shares = None
        if groups := problem.rows.groups:  # a group meets the gates once
            gate_shares = problem.rows.shared_out(np.ones(groups.n)).astype(np.float32)
        self.group_posteriors: np.ndarray | None = None
        self.descent = Descent(
            blank.tree,
            *rows,
            blank.family.responses(problem.rows),
            blank.sizes,
            blank.activation,
            batch_size=problem.batch_size,
            stochastic=problem.stochastic,
            tied=problem.spread.is_tied,
            alpha=problem.alpha / n_rows,
            gate_alpha=problem.gate_alpha / n_rows,
            least_log_dispersion=problem.spread.floor,
            n_shared=blank.n_shared,
            gate_shares=gate_shares,
            stray_misfit=problem.stray_misfit,
            stray_chance=STRAY_CHANCE,
        )
        self.descent.counters = seed, 0, 0, 0
        self.places = self.find_places()
        self.curve: list[float] = []
        self.n_falls = 0
        n_batches = math.ceil(n_rows / problem.batch_size)
        self.patience = max(PATIENT_EPOCHS, min(PATIENT_STEPS // n_batches, 40))
        self.stalling = StoppingRule(self.patience - 1, problem.tol * n_rows)

    def find_places(self) -> np.ndarray:
        """Return where each value of `Mixture.flat` is in the engine's padded arrays."""
        blank = self.problem.blank
        index = np.arange(self.descent.arrays.shape[1])
        gate_views, experts, logs = self.descent.views(index)

        def layers_of(views: list[np.ndarray]) -> Iterator[np.ndarray]:
            n_layers = len(views) // 2
            for weights, biases in zip(views[:n_layers], views[n_layers:], strict=True):
                yield np.column_stack([biases, weights.T])

        layers = [np.stack(one) for one in zip(*map(layers_of, experts), strict=True)]
        # The column of zeros that stands in for no features at all has no weight here.
        layers[0] = layers[0][..., : blank.layers[0].shape[2]]
        gates = next(layers_of(gate_views))[:, : blank.gates.shape[1]]
        logs = logs[:, : blank.log_dispersions.shape[1]]
        return replace(blank, gates=gates, layers=layers, log_dispersions=logs).flat()

    @property
    def mixture(self) -> Mixture:
        """A copy of the parameters."""
        values = self.descent.arrays[0, self.places].astype(np.float64)
        return self.problem.blank.with_flat(values)

    @property
    def momentum(self) -> Momentum:
        """A copy of the optimiser's state."""
        return Momentum(self.descent.arrays[1:3, self.places], self.descent.counters)

    def resume(self, mixture: Mixture, momentum: Momentum | None = None) -> None:
        """Go on from these parameters."""
        self.descent.arrays[0, self.places] = mixture.flat()
        if momentum is not None:
            self.descent.arrays[1:3, self.places] = momentum.moments
            self.descent.counters = momentum.counters

    def start(self, posteriors: np.ndarray, rng: np.random.Generator) -> None:
        """Draw the experts' weights, then fit the mixture to posteriors (leaves x subjects)."""
        problem, rows = self.problem, self.problem.rows
        mixture = problem.blank.with_flat(problem.blank.flat())
        for layer in mixture.layers:
            bound = np.sqrt(6 / sum(layer.shape[1:]))
            layer[:] = rng.uniform(-bound, bound, layer.shape)
        mixture.layers[-1] *= 0.1
        # Nothing would ever correct the weights of a constant column.
        mixture.layers[0] *= varies(rows.expert_x)
        if mixture.family.scales_targets:  # and zeros fit a constant target exactly
            mixture.layers[-1] *= varies(mixture.family.working_targets(rows))[:, None]
        mixture.layers[0][..., mixture.layers[0].shape[2] - mixture.n_shared :] = 0
        mixture.layers[-1] += problem.blank.layers[-1]
        self.resume(mixture)
        guide = as_guide(rows.by_row(posteriors))
        left = min(GUIDED_STEPS * problem.batch_size, GUIDED_STEPS * 256 + 20 * rows.n)
        while left > 0:
            self.train(self.shuffled_rows()[:left], problem.rate, guide)
            left -= rows.n

    def shuffled_rows(self) -> np.ndarray:
        """Return a new order of all the rows."""
        return self.descent.shuffled(np.arange(self.problem.rows.n, dtype=np.int32))

    def train(
        self, order: np.ndarray, rate: float, guide: np.ndarray | None = None
    ) -> float:
        """Pass over some rows, and return their summed loss."""
        loss, size = 0.0, self.descent.rows_per_call
        for first in range(0, len(order), size):
            part, is_last = order[first : first + size], first + size >= len(order)
            loss += self.descent.train(part, rate, is_last, guide)
            self.pause()
        return loss

    def step(self) -> None:
        """Train for an epoch. Its objective is summed on the way.

        A batch holds only some of a group's rows. So the groups' posteriors, and with
        them the objective, are found between the epochs, as in EM. The expected loss
        needs none of that: it is the same whether a group or each of its rows draws.
        """
        problem = self.problem
        by_groups = problem.rows.groups is not None and not problem.stochastic
        if by_groups and self.group_posteriors is None:
            self.expect_groups(self.mixture)
        rate = problem.rate / 3**self.n_falls
        loss = self.train(self.shuffled_rows(), rate, self.group_posteriors)
        mixture = self.mixture
        if not (np.isfinite(loss) and np.isfinite(mixture.flat()).all()):
            raise ValueError(
                f"The mixture diverged in epoch {len(self.curve) + 1}. Lower "
                "learning_rate_init or, in a regressor, raise min_std."
            )
        fit = self.expect_groups(mixture) if by_groups else -loss
        objective = fit - problem.penalty(mixture)
        self.curve.append(objective)
        self.stalling.update(-objective)
        if self.stalling.is_exhausted():
            self.stalling.n_stalled = 0
            self.n_falls += 1

    def expect_groups(self, mixture: Mixture) -> float:
        """Note each row's group's posteriors, and return the log-likelihood."""
        rows = self.problem.rows
        posteriors, logs = normalised(mixture.log_joint(rows))
        self.group_posteriors = as_guide(rows.by_row(posteriors))
        return float((logs * rows.subjects.weights).sum())

    @property
    def has_converged(self) -> bool:
        """Whether even the lowest rate has stopped gaining."""
        return self.n_falls > N_FALLS
