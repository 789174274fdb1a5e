"""All that a restart needs to know of one fit."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import chdtri

from ..families.base import Spread
from ..mixture import Mixture
from ..rows import StandardRows

# The chance that an expert's own row fits it as badly as one that has strayed.
STRAY_TAIL = 1e-4


@dataclass(frozen=True)
class MixtureProblem:
    """The rows and the settings, in standard units.

    Attributes
    ----------
    rows, validation : StandardRows
        Their weights have mean 1.
    blank : Mixture
        The shape to be fitted, with zeros but for the experts' first intercepts.
    alpha, gate_alpha : float
        The user's, divided as the weights were.
    posteriors : ndarray of shape (n_leaves, n_subjects), or None
        The user's start.
    min_share : float
        The share of the rows below which an expert is removed.
    last_gain : float or None
        How close to its maximum the best restart's objective is taken, if at all.
    """

    rows: StandardRows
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
    validation: StandardRows | None = None
    posteriors: np.ndarray | None = None
    min_share: float = 0.0
    last_gain: float | None = None

    @property
    def stray_misfit(self) -> float:
        """The loss, above that of a perfect fit, of a row that is taken to have strayed.

        Stochastic gates send some rows near a border to the wrong expert, which would bend
        and widen to cover them. Constant gates have no borders.
        """
        n_outputs = self.blank.log_dispersions.shape[1]
        if n_outputs == 0 or len(self.rows.gate_x) == 1:
            return np.inf
        return float(chdtri(n_outputs, STRAY_TAIL)) / 2

    def fit_of(self, mixture: Mixture, rows: StandardRows) -> float:
        """Return the weighted log-likelihood or, if stochastic, minus the expected loss."""
        measure: Callable[[StandardRows], np.ndarray] = mixture.log_likelihoods
        if self.stochastic:
            measure = partial(
                mixture.expected_log_densities, stray_misfit=self.stray_misfit
            )
        return sum(
            float((measure(block) * block.weights[: block.n]).sum())
            for _, block in rows.blocks(mixture.row_size)
        )

    def penalty(self, mixture: Mixture) -> float:
        """Return what the objective takes off the fit."""
        return mixture.penalty(self.alpha, self.gate_alpha)
