"""The seam between a mixture and the distribution of its experts.

A family is a subclass of `ExpertFamily` and a line in ``FAMILIES``. It has no state: the
experts' weights and log dispersions (leaves x outputs, or leaves x 0) are the mixture's.
Scores are leaves x outputs x rows, and include the offsets.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import reduce
from typing import NamedTuple

import numpy as np

from ..._core.mixtures.mixture import Responses
from ..rows import Scaling, StandardRows
from .newton import Pause, Ridge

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


class MStep(NamedTuple):
    """What an M step is given. ``counts`` (leaves x rows) are the weighted posteriors."""

    rows: StandardRows
    counts: np.ndarray
    ridge: Ridge
    spread: Spread
    pause: Pause


class ExpertFamily(ABC):
    """What the gates, the solvers and the standard errors ask of the experts."""

    name: str  # in stored models, and of its kernel
    link: str
    equation: str  # what the score is, for an output called {}
    # Whether y is standardised, and whether each output has a dispersion to fit.
    scales_targets = False
    has_dispersion = False
    takes_trials = False
    # What users call the dispersion in `export_text`, and in a summary. In standard units
    # it is exp(log dispersion) to this power.
    dispersion_name = ""
    dispersion_symbol = ""
    dispersion_power = 1
    # Whether only the differences between an expert's scores count, as for classes.
    is_relative = False
    # The kinds of start that suit it, as `starts.draw_start` names them, and the M steps
    # that fit one.
    starts: tuple[str, ...] = ("x", "subsets", "joint")
    n_first_steps = 3

    @property
    def title(self) -> str:
        """What a summary calls such experts."""
        return self.name

    @property
    def first_free_output(self) -> int:
        """The first output with parameters of its own. Relative scores fix output 0."""
        return 1 if self.is_relative else 0

    @abstractmethod
    def outputs(self, scores: np.ndarray, rows: StandardRows) -> np.ndarray:
        """Turn scores into means or log probabilities."""

    @abstractmethod
    def log_densities(
        self, scores: np.ndarray, log_dispersions: np.ndarray, rows: StandardRows
    ) -> np.ndarray:
        """Return each expert's log density of each row's target: leaves x rows."""

    @abstractmethod
    def derivatives(
        self, scores: np.ndarray, log_dispersions: np.ndarray, rows: StandardRows
    ) -> tuple[np.ndarray, np.ndarray]:
        """Differentiate one expert's log densities by its scores and log dispersions.

        For v of those together, the results are v x rows and v x v x rows.
        """

    @abstractmethod
    def m_step(self, old: Experts, step: MStep) -> Experts:
        """Return experts whose penalised, expected log-likelihood is no worse."""

    def best_log_densities(
        self, log_dispersions: np.ndarray, rows: StandardRows
    ) -> np.ndarray:
        """Return those of perfect scores. Only a family with a dispersion is asked."""
        raise NotImplementedError

    def dispersions(
        self, log_dispersions: np.ndarray, scales: np.ndarray
    ) -> np.ndarray:
        """Return the dispersions as users know them, for targets of these scales."""
        return np.exp(self.dispersion_power * log_dispersions)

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

    def coded(self, y: np.ndarray, rows: StandardRows) -> np.ndarray:
        """Turn standardised, padded targets into the variables that the kernel reads."""
        return y

    def responses(self, rows: StandardRows) -> Responses:
        """Hand the targets to the family's kernel."""
        return Responses(self.name, rows.targets, rows.offsets)

    def working_targets(self, rows: StandardRows) -> np.ndarray:
        """Return what the weights alone should score: outputs x rows, of spread near 1."""
        return rows.targets[:, : rows.n]

    def first_intercept(self, rows: StandardRows) -> float:
        """Return a score from which every expert can start."""
        return 0.0

    def descent_targets(self, rows: StandardRows) -> np.ndarray:
        """Return the targets as the network engine reads them."""
        return np.ascontiguousarray(self.working_targets(rows).T, np.float32)

    def n_unknowns(self, n_outputs: int, n_inputs: int) -> int:
        """Return how many of an expert's weights its M step must solve for together."""
        return n_outputs * n_inputs if self.is_relative else n_inputs
