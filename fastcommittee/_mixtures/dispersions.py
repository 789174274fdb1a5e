"""The dispersions of experts that were trained by stochastic gating.

The gates send some rows near a border to the wrong expert, which widens its dispersion to
cover them. The posteriors give those rows back to the expert that made them.
"""

from dataclasses import replace

import numpy as np

from .families import NumberFamily
from .model import Mixture
from .problem import Problem

MAX_STEPS, SMALL_CHANGE = 20, 0.01
# In a stream, the dispersion so far counts as this many rows.
INERTIA = 50


def with_fitted_dispersions(problem: Problem, mixture: Mixture) -> Mixture:
    """Maximise the likelihood over the dispersions alone, by EM."""
    for _ in range(MAX_STEPS if mixture.family.has_dispersion else 0):
        old, (logs, _) = mixture.log_dispersions, em_step(problem, mixture)
        mixture = replace(mixture, log_dispersions=logs)
        if np.abs(logs - old).max() < SMALL_CHANGE:
            break
    return mixture


def with_nudged_dispersions(
    problem: Problem, mixture: Mixture, earlier: Mixture
) -> Mixture:
    """Move the dispersions of an earlier call as far as one more call's rows warrant."""
    if not mixture.family.has_dispersion:
        return mixture
    old = earlier.log_dispersions
    logs, masses = em_step(problem, replace(mixture, log_dispersions=old))
    masses = masses.sum() if problem.spread.is_tied else masses
    variances = (masses * np.exp(2 * logs) + INERTIA * np.exp(2 * old)) / (
        masses + INERTIA
    )
    return replace(mixture, log_dispersions=np.log(variances) / 2)


def em_step(problem: Problem, mixture: Mixture) -> tuple[np.ndarray, np.ndarray]:
    """Return the best log dispersions under the present posteriors, and their masses."""
    family, old = mixture.family, mixture.log_dispersions
    assert isinstance(family, NumberFamily)
    sums, masses = np.zeros_like(old), np.zeros((len(old), 1))
    for _, block in problem.rows.blocks(mixture.row_size):
        counts = mixture.posteriors(block)[:, None] * block.weights[: block.n]
        halves = family.deviances(mixture.scores(block), block)[0]
        sums += 2 * (counts * halves).sum(axis=2)
        masses += counts.sum(axis=2)
    return family.fit_dispersions(old, sums, masses, problem.spread), masses
