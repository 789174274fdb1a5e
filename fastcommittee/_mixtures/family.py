"""The seam between a mixture and the distribution of its experts.

A family is a subclass of `Family` and a line in ``model.FAMILIES``. It has no state: the
experts' weights and log dispersions (leaves x outputs, or leaves x 0) are the mixture's.
"""

from abc import ABC, abstractmethod
from functools import reduce
from typing import NamedTuple

import numpy as np

from .newton import Pause
from .rows import Rows

# The gates' weights, the experts' means and their dispersions, which broadcast to
# leaves x outputs x rows.
Components = tuple[np.ndarray, np.ndarray, np.ndarray]
Experts = tuple[np.ndarray, np.ndarray]  # linear experts' weights and log dispersions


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
    alpha: float
    spread: Spread
    pause: Pause


class Family(ABC):
    """What the gates, EM and the restarts ask of the experts."""

    # Whether y is standardised, and whether each output has a dispersion to fit.
    scales_targets = has_dispersion = False
    # The kinds of start that suit it, as `starts.draw_start` names them.
    starts: tuple[str, ...] = ("x", "subsets", "joint")

    @abstractmethod
    def log_densities(
        self, outputs: np.ndarray, log_dispersions: np.ndarray, rows: Rows
    ) -> np.ndarray:
        """Return each expert's log density of each row's target: leaves x rows."""

    @abstractmethod
    def m_step(self, old: Experts, step: Step) -> Experts:
        """Return experts whose penalised, expected log-likelihood is no worse."""

    def outputs(self, scores: np.ndarray) -> np.ndarray:
        """Turn scores (leaves x outputs x rows) into means or log probabilities."""
        return scores

    def n_unknowns(self, n_outputs: int, n_inputs: int) -> int:
        """Return how many of an expert's weights its M step must solve for together."""
        return n_inputs

    def n_free(self, layer: np.ndarray) -> int:
        """Count the free parameters of the experts' last layer."""
        return layer.size

    def identified(self, layer: np.ndarray) -> np.ndarray:
        """Choose one among the last layers that give the same densities."""
        return layer

    def descent_targets(self, rows: Rows) -> np.ndarray:
        """Return the targets as the gradient kernel reads them."""
        return np.ascontiguousarray(rows.targets[:, : rows.n].T, np.float32)


class NumberFamily(Family):
    """What a regressor asks besides."""

    @abstractmethod
    def variances(self, means: np.ndarray, dispersions: np.ndarray) -> np.ndarray:
        """Return each expert's variance."""

    @abstractmethod
    def interval(self, tail: float, components: Components) -> list[np.ndarray]:
        """Return the mixture's quantiles that leave the mass ``tail`` on either side."""

    @abstractmethod
    def draw(
        self, means: np.ndarray, dispersions: np.ndarray, random: np.random.RandomState
    ) -> np.ndarray:
        """Draw once from each of the distributions, which are rows x outputs."""
