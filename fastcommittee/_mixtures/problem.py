"""All that a restart needs to know of one fit."""

from dataclasses import dataclass

import numpy as np

from .family import Spread
from .model import Mixture
from .rows import Rows


@dataclass(frozen=True)
class Problem:
    """The rows and the settings, in standard units.

    Attributes
    ----------
    rows, validation : Rows
        Their weights have mean 1.
    blank : Mixture
        Zeros, in the shape to be fitted.
    alpha, gate_alpha : float
        The user's, divided as the weights were.
    posteriors : ndarray of shape (n_leaves, n_rows), or None
        The user's start.
    """

    rows: Rows
    blank: Mixture
    alpha: float
    gate_alpha: float
    spread: Spread
    uses_em: bool
    stochastic: bool
    max_iter: int
    tol: float
    batch_size: int
    rate: float
    validation: Rows | None = None
    posteriors: np.ndarray | None = None

    def fit_of(self, mixture: Mixture, rows: Rows) -> float:
        """Return the weighted log-likelihood or, if stochastic, minus the expected loss."""
        soft, stochastic = mixture.log_likelihoods, mixture.expected_log_densities
        measure = stochastic if self.stochastic else soft
        return sum(
            float((measure(block) * block.weights[: block.n]).sum())
            for _, block in rows.blocks(mixture.row_size)
        )

    def penalty(self, mixture: Mixture) -> float:
        """Return what the objective takes off the fit."""
        return mixture.penalty(self.alpha, self.gate_alpha)
