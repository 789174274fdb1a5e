"""All that a restart needs to know of one fit."""

from dataclasses import dataclass

import numpy as np

from .families.base import Spread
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
        The shape to be fitted, with zeros but for the experts' first intercepts.
    alpha, gate_alpha : float
        The user's, divided as the weights were.
    posteriors : ndarray of shape (n_leaves, n_subjects), or None
        The user's start.
    min_share : float
        The share of the rows below which an expert is removed.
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
    min_share: float = 0.0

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
