"""How much of the rows each expert of a finished restart holds, and whether it is sound."""

from typing import NamedTuple

import numpy as np

from .model import Mixture
from .problem import Problem
from .rows import Rows, varies


class Inspection(NamedTuple):
    """A mixture with its experts in order, and how many of them have collapsed.

    ``overlap`` is the most that any expert's rows belong to the others, from 0 to 1.
    """

    mixture: Mixture
    n_collapsed: int
    overlap: float


def expert_shares(mixture: Mixture, rows: Rows) -> np.ndarray:
    """Return each expert's share of the weighted rows, by the posteriors."""
    masses = np.zeros(mixture.tree.n_leaves)
    for _, block in rows.blocks(mixture.row_size):
        masses += (mixture.posteriors(block) * block.weights[: block.n]).sum(axis=1)
    return masses / masses.sum()


def too_small(problem: Problem, mixture: Mixture) -> int | None:
    """Return the smallest expert, if it has less than ``min_share``."""
    if problem.min_share == 0:
        return None
    shares = expert_shares(mixture, problem.rows)
    return int(shares.argmin()) if shares.min() < problem.min_share else None


def count_copies(rows: Rows) -> np.ndarray:
    """Count, for each row, the rows with the same expert inputs and targets."""
    variables = [*rows.expert_x, *rows.targets]
    factors = np.random.default_rng(0).uniform(1, 2, len(variables))
    keys = np.asarray(sum(map(np.multiply, factors, variables)))[: rows.n]
    if np.diff(np.sort(keys)).all():  # the usual case, and a far cheaper sort
        return np.ones(rows.n)
    _, places, counts = np.unique(keys, return_inverse=True, return_counts=True)
    return counts[places]


def inspect(problem: Problem, mixture: Mixture, copies: np.ndarray) -> Inspection:
    """Sort and judge the experts, by their posteriors."""
    rows = problem.rows
    varying = np.flatnonzero(varies(rows.gate_x[1:])) + 1
    masses, sums, supports, squares = np.zeros((4, len(mixture.layers[0])))
    for part, block in rows.blocks(mixture.row_size):
        posteriors = mixture.posteriors(block)
        supports += (posteriors / copies[part]).sum(axis=1)
        squares += np.einsum(
            "ki,ki,i->k", posteriors, posteriors, block.weights[: block.n]
        )
        posteriors *= block.weights[: block.n]
        masses += posteriors.sum(axis=1)
        if len(varying):
            sums += (posteriors * block.gate_x[varying[0], : block.n]).sum(axis=1)
    n_collapsed = count_collapsed(problem, mixture, supports)
    if problem.posteriors is None:
        mixture = mixture.sorted_by(masses, sums if len(varying) else None)
    overlap = float((1 - squares / np.maximum(masses, 1e-300)).max())
    return Inspection(mixture, n_collapsed, overlap)


def count_collapsed(problem: Problem, mixture: Mixture, supports: np.ndarray) -> int:
    """Count the experts whose dispersion is on the floor, or from too few distinct rows.

    An expert without rows does no harm. Nor does the floor if all the others are on it
    too, for then the target has no noise.
    """
    if (
        not mixture.family.has_dispersion
        or problem.spread.is_tied
        or len(supports) == 1
    ):
        return 0
    is_used = supports > min(0.5, supports.max() / 2)
    on_floor = mixture.log_dispersions[is_used] < problem.spread.floor + 1e-3
    is_collapsed = (on_floor & ~on_floor.all(axis=0)).any(axis=1)
    if len(mixture.layers) == 1:
        n_own = mixture.layers[0].shape[2] - mixture.n_shared
        is_collapsed |= supports[is_used] < 1.25 * n_own + 2
    return int(is_collapsed.sum())
