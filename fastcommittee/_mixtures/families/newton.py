"""Newton steps for many regressions at a time, and those of the softmax.

Weights are models x outputs x inputs. A step leaves the penalised objective no worse than
it was, which is all that EM needs.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dposv

from ..._core.mixtures import mixture as kernels

Pause = Callable[[], None]

# A model whose rows weigh less than this in all is left alone.
STARVED = 1e-8
MAX_HALVINGS = 20
# A Newton step may change a weight by this, plus the size of the largest one.
MAX_STEP = 10


class Ridge(NamedTuple):
    """The penalty on some models' weights, whose last ``n_shared`` inputs are tied."""

    alpha: float
    n_shared: int = 0

    def penalties(self, weights: np.ndarray) -> np.ndarray:
        """Return each input's. The constant has none, and copies of a weight split one."""
        n_inputs = weights.shape[-1]
        penalties = np.zeros(n_inputs)
        penalties[1:] = self.alpha
        if self.n_shared:
            penalties[-self.n_shared :] /= len(weights)
        return penalties


def solve(
    matrices: np.ndarray, vectors: np.ndarray, wanted: np.ndarray, pause: Pause
) -> np.ndarray:
    """Solve the wanted positive semi-definite systems, in place; the others give 0.

    The slight damping shortens a step along collinear inputs. Since it is on the step
    and not on the weights, it does not move the optimum.
    """
    diagonals = np.einsum("mii->mi", matrices)
    diagonals += (
        1e-11 * diagonals + 1e-14 * diagonals.max(axis=1, keepdims=True) + 1e-30
    )
    steps = np.zeros_like(vectors)
    for m in wanted.nonzero()[0]:
        _, step, failed = dposv(matrices[m].T, vectors[m], overwrite_a=True)
        if not failed:
            steps[m] = step
        pause()
    return steps


def solve_for_all(
    matrices: np.ndarray,
    gradients: np.ndarray,
    wanted: np.ndarray,
    n_shared: int,
    pause: Pause,
) -> np.ndarray:
    """Return the Newton steps, which are the same in all models on the shared inputs.

    Each model's own unknowns are eliminated first, which leaves one small system.
    """
    m, n, p = gradients.shape
    vectors = gradients.reshape(m, -1)
    if not n_shared:
        return solve(matrices, vectors, wanted, pause).reshape(m, n, p)
    is_shared = np.arange(n * p) % p >= p - n_shared
    own, shared = np.flatnonzero(~is_shared), np.flatnonzero(is_shared)
    bordered = np.concatenate([matrices[..., shared], vectors[..., None]], axis=2)
    solved = solve(matrices[:, own[:, None], own], bordered[:, own], wanted, pause)
    rest = (bordered[:, shared] - matrices[:, shared[:, None], own] @ solved).sum(
        axis=0
    )
    # Rounding is all that is left of a shared input that the others add up to.
    rest[:, :-1] += 1e-11 * np.diag(matrices[:, shared, shared].sum(axis=0))
    (step,) = solve(rest[None, :, :-1], rest[None, :, -1], np.ones(1, bool), pause)
    steps = np.empty_like(vectors)
    steps[:, shared], steps[:, own] = step, solved[..., -1] - solved[..., :-1] @ step
    return steps.reshape(m, n, p)


def halve_until_better(
    weights: np.ndarray,
    steps: np.ndarray,
    gradients: np.ndarray,
    fits: np.ndarray,
    fit: Callable[[np.ndarray], np.ndarray],
    ridge: Ridge,
) -> tuple[np.ndarray, np.ndarray]:
    """Take the steps, each halved until it does no harm; return the weights and their fits.

    ``fit`` gives each model's objective without the penalty, and ``fits`` is that of
    ``weights``. Models that share weights move as one.
    """
    penalties = ridge.penalties(weights)
    n_searches = 1 if ridge.n_shared else len(weights)
    moves = steps.reshape(n_searches, -1)

    def sums(values: np.ndarray) -> np.ndarray:
        return values.reshape(n_searches, -1).sum(axis=1)

    def penalised(fits: np.ndarray, at: np.ndarray) -> np.ndarray:
        return (sums(fits) if ridge.n_shared else fits) - sums(penalties * at**2) / 2

    def largest(values: np.ndarray) -> np.ndarray:
        return np.abs(values).reshape(n_searches, -1).max(axis=1, keepdims=True)

    before = penalised(fits, weights)
    limits = MAX_STEP + largest(weights)
    moves *= limits / np.maximum(largest(moves), limits)
    for _ in range(MAX_HALVINGS):
        # A gain that rounding would hide cannot be told from a loss.
        is_done = sums(moves * gradients.reshape(moves.shape)) <= 1e-14 * np.abs(before)
        moves[is_done] = 0
        trial = weights + moves.reshape(weights.shape)
        fits = fit(trial)
        is_worse = ~(is_done | (penalised(fits, trial) >= before))
        if not is_worse.any():
            return trial, fits
        moves[is_worse] /= 2
    moves[is_worse] = 0
    trial = weights + moves.reshape(weights.shape)
    return trial, fit(trial)


def newton_matrices(pairs: np.ndarray, penalties: np.ndarray) -> np.ndarray:
    """Assemble minus the Hessians from the moments of each pair of outputs.

    Adding the same weights to every output changes no probability. That direction is
    given some curvature, and the gradient has no part along it, so the step has none.
    """
    m, n, _, p, _ = pairs.shape
    blocks = -(pairs + pairs.transpose(0, 2, 1, 3, 4))
    own = np.einsum("mjjab->mjab", blocks)
    own -= blocks.sum(axis=2)
    diagonals = np.einsum("mjaa->mja", own)
    diagonals += penalties
    np.einsum("mjkaa->mjka", blocks)[...] += diagonals.mean(axis=1)[:, None, None] / n
    return blocks.transpose(0, 1, 3, 2, 4).reshape(m, n * p, n * p)


def improve_softmaxes(
    weights: np.ndarray,
    x: np.ndarray,
    labels: np.ndarray | None,
    counts: np.ndarray,
    ridge: Ridge,
    pause: Pause,
) -> np.ndarray:
    """Take one Newton step in each regression, halved until it does no harm."""
    m, n, _ = weights.shape
    if n == 1:
        return weights

    def fit(at: np.ndarray) -> np.ndarray:
        return kernels.softmax_statistics(at, x, labels, counts, False, pause)[0]

    fits, gradients, pairs = kernels.softmax_statistics(
        weights, x, labels, counts, True, pause
    )
    penalties = ridge.penalties(weights)
    gradients -= penalties * weights
    is_fed = counts.reshape(m, -1).sum(axis=1) > STARVED
    matrices = newton_matrices(pairs, penalties)
    steps = solve_for_all(matrices, gradients, is_fed, ridge.n_shared, pause)
    steps -= steps.mean(axis=1, keepdims=True)
    return halve_until_better(weights, steps, gradients, fits, fit, ridge)[0]
