"""The seam between a mixture and the distribution of its experts.

A family is a subclass of `Family` and a line in ``FAMILIES``. It has no state: the
experts' weights and log dispersions (leaves x outputs, or leaves x 0) are the mixture's.
Scores are leaves x outputs x rows, and include the offsets.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import reduce
from typing import NamedTuple

import numpy as np

from ..._core.mixtures.mixture import Responses
from ..newton import Pause, Ridge
from ..rows import Rows
from ..scaling import Scaling

Experts = tuple[np.ndarray, np.ndarray]  # linear experts' weights and log dispersions
# Which rows break a rule, and the rule, as the end of "..., but".
Fault = tuple[np.ndarray, str]
Trials = tuple[np.ndarray, str]  # their numbers, and the name of their column


def total(values: np.ndarray) -> np.ndarray:
    """Sum along the first axis. NumPy's own sum takes another order for a single row."""
    return reduce(np.add, values)


def log_sum_exp(values: np.ndarray) -> np.ndarray:
    """Reduce finite values along the first axis."""
    top = values.max(axis=0)
    return np.log(total(np.exp(values - top))) + top


class Spread(NamedTuple):
    """The floor under the log dispersions, and whether the experts share them."""

    floor: float = 0.0
    is_tied: bool = False


class Step(NamedTuple):
    """What an M step is given. ``counts`` (leaves x rows) are the weighted posteriors."""

    rows: Rows
    counts: np.ndarray
    ridge: Ridge
    spread: Spread
    pause: Pause


class Family(ABC):
    """What the gates, the solvers and the standard errors ask of the experts."""

    name: str  # in stored models, and of its kernel
    link: str
    # Whether y is standardised, and whether each output has a dispersion to fit.
    scales_targets = has_dispersion = False
    # Whether only the differences between an expert's scores count.
    is_relative = False
    # The kinds of start that suit it, as `starts.draw_start` names them, and the M steps
    # that fit one.
    starts: tuple[str, ...] = ("x", "subsets", "joint")
    n_first_steps = 3

    @abstractmethod
    def outputs(self, scores: np.ndarray, rows: Rows) -> np.ndarray:
        """Turn scores into means or log probabilities."""

    @abstractmethod
    def log_densities(
        self, scores: np.ndarray, log_dispersions: np.ndarray, rows: Rows
    ) -> np.ndarray:
        """Return each expert's log density of each row's target: leaves x rows."""

    @abstractmethod
    def derivatives(
        self, scores: np.ndarray, log_dispersions: np.ndarray, rows: Rows
    ) -> tuple[np.ndarray, np.ndarray]:
        """Differentiate one expert's log densities by its scores and log dispersions.

        For v of those together, the results are v x rows and v x v x rows.
        """

    @abstractmethod
    def m_step(self, old: Experts, step: Step) -> Experts:
        """Return experts whose penalised, expected log-likelihood is no worse."""

    def best_log_densities(self, log_dispersions: np.ndarray, rows: Rows) -> np.ndarray:
        """Return those of perfect scores. Only a family with a dispersion is asked."""
        raise NotImplementedError

    def faults(self, y: np.ndarray, trials: Trials | None) -> Iterator[Fault]:
        """Yield the rules that the user's targets must keep."""
        yield from ()

    def target_scaling(
        self, y: np.ndarray, offsets: np.ndarray | None, weights: np.ndarray
    ) -> Scaling:
        """Choose the standard units of the user's targets."""
        return Scaling.single()

    def score_scaling(self, targets: Scaling) -> Scaling:
        """Return what that scaling of the targets does to the scores."""
        return targets

    def coded(self, y: np.ndarray, rows: Rows) -> np.ndarray:
        """Turn standardised, padded targets into the variables that the kernel reads."""
        return y

    def responses(self, rows: Rows) -> Responses:
        """Hand the targets to the family's kernel."""
        return Responses(self.name, rows.targets, rows.offsets)

    def working_targets(self, rows: Rows) -> np.ndarray:
        """Return what the weights alone should score: outputs x rows, of spread near 1."""
        return rows.targets[:, : rows.n]

    def first_intercept(self, rows: Rows) -> float:
        """Return a score from which every expert can start."""
        return 0.0

    def descent_targets(self, rows: Rows) -> np.ndarray:
        """Return the targets as the network engine reads them."""
        return np.ascontiguousarray(self.working_targets(rows).T, np.float32)

    def n_unknowns(self, n_outputs: int, n_inputs: int) -> int:
        """Return how many of an expert's weights its M step must solve for together."""
        return n_outputs * n_inputs if self.is_relative else n_inputs
