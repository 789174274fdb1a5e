"""Integrated gradients (Sundararajan et al. 2017) of a layered network."""

import numpy as np

from .._base.parallel.tasks import map_on_threads
from .._core.explaining import integrate_gradients
from .architecture import Architecture, Layers
from .outputs import network_outputs

N_STEPS = 8
ROUGH_STEPS = 2
TASK_WORK = 1 << 28  # multiply-adds: some milliseconds
BLOCK_ROWS = 48  # as the kernel takes them


def integrated_gradients(
    layers: Layers,
    activation: str,
    X: np.ndarray,
    baseline: np.ndarray,
    groups: np.ndarray,
    n_groups: int,
    *,
    n_steps: int = N_STEPS,
    n_threads: int = 1,
) -> tuple[np.ndarray, np.ndarray]:
    """Return each group's contribution (rows x groups x outputs), and the baseline's outputs.

    The outputs are the last layer's net inputs, before any link, and ``groups`` numbers
    each input's group. The contributions add up to the change from the baseline for any
    ``n_steps``. With under two hidden layers they are the exact integrals, and with more
    their error falls with the square of ``n_steps``.
    """
    coefs, intercepts = ([_floats(array) for array in part] for part in layers)
    baseline, groups = _floats(baseline), np.ascontiguousarray(groups, np.int32)
    architecture = Architecture(tuple(map(len, intercepts)), activation)
    base = network_outputs(architecture, [(coefs, intercepts)], baseline[np.newaxis])
    # Not by BLAS, whose rounding depends on its threads.
    at_baseline = np.einsum("i,ij", baseline, coefs[0], dtype=np.float64)
    intercepts[0] = _floats(intercepts[0] + at_baseline)
    network, n_outputs = architecture.network(len(baseline)), len(intercepts[-1])
    values = np.empty((len(X), n_groups, n_outputs))
    row_work = coefs[0].size + n_steps * sum(coef.size for coef in coefs[1:])
    step = BLOCK_ROWS * (TASK_WORK // (BLOCK_ROWS * (1 + n_outputs) * row_work) + 1)

    def fill(first: int) -> None:
        rows, out = _floats(X[first : first + step]), values[first : first + step]
        integrate_gradients(
            network, coefs, intercepts, baseline, groups, n_steps, rows, out
        )
        if not np.isfinite(out).all():
            raise ValueError(
                "The network's gradients are not finite in float32. Is X on the scale "
                "of the training data?"
            )

    map_on_threads(fill, range(0, len(X), step), n_threads)
    return values, base[0, 0]


def _floats(array: np.ndarray) -> np.ndarray:
    return np.require(array, np.float32, ["C", "A"])
