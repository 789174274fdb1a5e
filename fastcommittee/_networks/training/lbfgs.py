"""SciPy's L-BFGS on the compiled gradient, whose parts threads can work on at once."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import starmap
from queue import SimpleQueue

import numpy as np
from scipy.optimize import minimize

from ..._base.parallel.blas import ONE_BLAS_THREAD
from ..._base.parallel.tasks import Progress, blas_threads, map_on_threads
from ..._core.networks.learner import Learner
from ..._core.networks.sharding import Shard, count_shards
from ..model import NetworkModel
from ..record import TrainingRecord
from .run import Run

MOST_ROWS = 4096  # of one sum in float32
WAVE = 8  # the parts of each thread that may wait to be added up

Part = tuple[float, float, np.ndarray]  # the loss, weight and gradient of some rows


def gradient_parts(run: Run) -> Callable[[], Iterator[Part]]:
    """Return a call that gives all the parts in order. They depend on the sizes alone."""
    learner, inputs = run.learner, run.examples.inputs
    # A power of 2 comes out even on the most numbers of cores.
    n_shards = 1 << max(count_shards(learner).bit_length() - 1, 0)
    n_rows, most = learner.n_rows, min(learner.network.rows_at_once(inputs), MOST_ROWS)
    step = min(most, math.ceil(n_rows / n_shards))
    spans = [(first, min(step, n_rows - first)) for first in range(0, n_rows, step)]
    is_shared = run.shares_cores and (n_shards > 1 or inputs.has_few_values)
    if not is_shared or (n_threads := min(len(spans), blas_threads())) == 1:
        return lambda: starmap(learner.gradient, spans)
    idle: SimpleQueue[Shard] = SimpleQueue()
    for i in range(n_threads):
        idle.put(Shard(learner, i == 0))

    def part(span: tuple[int, int]) -> Part:
        shard = idle.get()
        try:
            loss, weight, gradient = shard.gradient_of(*span)
            return loss, weight, gradient.copy()
        finally:
            idle.put(shard)

    def parts() -> Iterator[Part]:
        size = WAVE * n_threads
        for first in range(0, len(spans), size):
            yield from map_on_threads(part, spans[first : first + size], n_threads)

    return parts


def objective(
    learner: Learner, parts: Iterator[Part], progress: Progress
) -> tuple[float, np.ndarray]:
    """Return the penalised mean loss and its flat gradient, summed in float64."""
    network, alpha = learner.network, learner.rule.alpha
    loss, weight, gradient = 0.0, 0.0, np.zeros(network.n_parameters)
    for part in parts:
        progress.advance()
        loss, weight = loss + part[0], weight + part[1]
        gradient += part[2]
    weights = learner.arrays[0, : network.n_weights].astype(np.float64)
    gradient[: network.n_weights] += alpha * weights
    return (loss + alpha * np.square(weights).sum() / 2) / weight, gradient / weight


def free_parameters(run: Run) -> np.ndarray:
    """Find the places of the flat array that are neither padding nor masked out."""
    network = run.learner.network
    ones = [np.ones(view.shape) for view in network.views(run.learner.arrays[0])]
    masks = run.settings.optimiser.masks or []
    return np.flatnonzero(network.pack([*masks, *ones[len(masks) :]]))


def train_by_lbfgs(run: Run, progress: Progress) -> NetworkModel:
    """Minimise over all of the run's rows at once."""
    flat, free = run.learner.arrays[0], free_parameters(run)
    stopping = run.settings.stopping

    def on_free(values: np.ndarray) -> tuple[float, np.ndarray]:
        with np.errstate(over="ignore", invalid="ignore"):
            flat[free] = values
            loss, gradient = objective(run.learner, parts(), progress)
        return loss, gradient[free]

    parts = gradient_parts(run)
    # SciPy's own sums would depend on the threads of BLAS, which also spin beside ours.
    with ONE_BLAS_THREAD:
        found = minimize(
            on_free,
            flat[free].astype(np.float64),
            method="L-BFGS-B",
            jac=True,
            callback=lambda _: progress.advance(1),
            options={
                "maxiter": stopping.max_epochs,
                "maxfun": stopping.max_evaluations,
                "gtol": stopping.tol,
            },
        )
    if not np.isfinite(found.fun):
        raise run.divergence(found.nit)
    flat[free] = found.x
    progress.advance(max(stopping.max_epochs - found.nit, 0))
    # Status 2 is a line search that finds no gain, which float32 ends in sooner or later.
    reason = {0: "converged", 1: "max_iter"}.get(found.status, "no_progress")
    run.stop(reason)
    network = run.result()
    training = TrainingRecord(
        stop_reason=reason,
        n_epochs=found.nit,
        loss=float(found.fun),
        mean_weight=network.training.mean_weight,
        warning=network.training.warning,
    )
    return replace(network, training=training)
