"""SciPy's L-BFGS on the compiled gradient."""

from dataclasses import replace

import numpy as np
from scipy.optimize import minimize

from .._base.parallel import Progress
from .._core.learner import Learner
from .results import Trained
from .run import Run


def objective(learner: Learner, progress: Progress) -> tuple[float, np.ndarray]:
    """Return the penalised mean loss and its flat gradient, summed in float64."""
    network, alpha = learner.network, learner.rule.alpha
    loss, weight, gradient = 0.0, 0.0, np.zeros(network.n_parameters)
    step = min(network.rows_per_call, 4096)
    for first in range(0, learner.n_rows, step):
        progress.advance()
        part = learner.gradient(first, min(step, learner.n_rows - first))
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


def train_by_lbfgs(run: Run, progress: Progress) -> Trained:
    """Minimise over all of the run's rows at once."""
    flat, free = run.learner.arrays[0], free_parameters(run)
    stopping = run.settings.stopping

    def on_free(values: np.ndarray) -> tuple[float, np.ndarray]:
        with np.errstate(over="ignore", invalid="ignore"):
            flat[free] = values
            loss, gradient = objective(run.learner, progress)
        return loss, gradient[free]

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
    run.stop({0: "converged", 1: "max_iter"}.get(found.status, "no_progress"))
    return replace(
        run.result(), n_epochs=found.nit, loss_curve=[float(found.fun)], checkpoint=None
    )
