"""Newton steps for many regressions at a time, and those of the softmax.

Weights are models x outputs x inputs. A step leaves the penalised objective no worse than
it was, which is all that EM needs.
"""

from collections.abc import Callable

import numpy as np
from scipy.linalg.lapack import dposv

from .._core import mixture as kernels

Pause = Callable[[], None]

# A model whose rows weigh less than this in all is left alone.
STARVED = 1e-8
MAX_HALVINGS = 20
# A Newton step may change a weight by this, plus the size of the largest one.
MAX_STEP = 10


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


def ridge(alpha: float, n_inputs: int) -> np.ndarray:
    """Return each input's penalty: the constant has none."""
    penalties = np.full(n_inputs, float(alpha))
    penalties[0] = 0
    return penalties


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
    alpha: float,
    pause: Pause,
) -> np.ndarray:
    """Take one Newton step in each regression, halved until it does no harm."""
    m, n, p = weights.shape
    if n == 1:
        return weights
    penalties = ridge(alpha, p)

    def penalised(values: np.ndarray, at: np.ndarray) -> np.ndarray:
        return values - (penalties * at**2).sum(axis=(1, 2)) / 2

    values, gradients, pairs = kernels.softmax_statistics(
        weights, x, labels, counts, True, pause
    )
    before = penalised(values, weights)
    gradients -= penalties * weights
    is_fed = counts.reshape(m, -1).sum(axis=1) > STARVED
    matrices = newton_matrices(pairs, penalties)
    steps = solve(matrices, gradients.reshape(m, -1), is_fed, pause).reshape(m, n, p)
    steps -= steps.mean(axis=1, keepdims=True)
    limits = MAX_STEP + np.abs(weights).max(axis=(1, 2), keepdims=True)
    steps *= limits / np.maximum(np.abs(steps).max(axis=(1, 2), keepdims=True), limits)
    for _ in range(MAX_HALVINGS):
        # A gain that rounding would hide cannot be told from a loss.
        is_done = (steps * gradients).sum(axis=(1, 2)) <= 1e-14 * np.abs(before)
        steps[is_done] = 0
        trial = weights + steps
        values = kernels.softmax_statistics(trial, x, labels, counts, False, pause)[0]
        is_worse = ~(is_done | (penalised(values, trial) >= before))
        if not is_worse.any():
            return trial
        steps[is_worse] /= 2
    steps[is_worse] = 0
    return weights + steps
