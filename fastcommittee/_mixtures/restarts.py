"""Running the restarts, and choosing among them."""

from dataclasses import dataclass

import numpy as np

from .._base.parallel import Progress, run_tasks
from .._core.stopping import StoppingRule
from .blas import ONE_BLAS_THREAD
from .em import EM
from .gradient import Gradient, NetworkRows, network_rows
from .model import Mixture
from .problem import Problem
from .rows import Rows, varies
from .starts import draw_start

# Iterations of EM without a better validation loss, after which a restart stops.
EM_PATIENCE = 12


@dataclass(frozen=True)
class Restart:
    """How one restart ended, in standard units.

    ``best_iteration`` counts from 1, and is None without validation rows.
    """

    mixture: Mixture
    objective: float
    curve: list[float]
    stop_reason: str
    validation_losses: list[float]
    best_iteration: int | None
    n_collapsed: int

    @property
    def rank(self) -> tuple[int, float]:
        """The lowest is the best. A collapsed expert buys likelihood with nothing."""
        return self.n_collapsed, min(self.validation_losses, default=-self.objective)


@dataclass(frozen=True)
class Shared:
    """What every restart reads. ``copies`` counts the rows that equal each row."""

    problem: Problem
    network_rows: NetworkRows | None
    copies: np.ndarray


def run_restarts(
    problem: Problem, seeds: list[int], n_jobs: int | None, verbose: int
) -> list[Restart]:
    """Fit the mixture once from each seed."""
    rows = None if problem.uses_em else network_rows(problem)
    shared = Shared(problem, rows, count_copies(problem.rows))
    size, tasks = problem.max_iter, list(enumerate(seeds))
    with Progress(size * len(seeds), "it", verbose) as progress:
        return run_tasks(run_restart, shared, tasks, n_jobs, progress, lambda _: size)


def run_restart(shared: Shared, task: tuple[int, int], progress: Progress) -> Restart:
    """Run the restart with this number and seed."""
    problem, (number, seed) = shared.problem, task
    rng = np.random.default_rng(seed)
    run: EM | Gradient
    with ONE_BLAS_THREAD:
        if shared.network_rows is None:
            run = EM(problem, progress.advance)
            run.start(*draw_start(problem, number, rng))
        else:
            run = Gradient(problem, shared.network_rows, seed, progress.advance)
            run.start(draw_start(problem, number, rng)[0], rng)
        mixture, reason, losses = iterate(problem, run, progress)
    progress.advance(problem.max_iter - len(run.curve))
    best = int(np.argmin(losses)) + 1 if losses else None
    if isinstance(run, EM):
        objective = run.curve[(best or 0) - 1]
    else:
        mixture = mixture.centred()
        objective = problem.fit_of(mixture, problem.rows) - problem.penalty(mixture)
    mixture, n_collapsed = inspect(shared, mixture)
    return Restart(mixture, objective, run.curve, reason, losses, best, n_collapsed)


def iterate(
    problem: Problem, run: EM | Gradient, progress: Progress
) -> tuple[Mixture, str, list[float]]:
    """Step until the run ends; return its mixture, why, and any validation losses."""
    held_out, reason = problem.validation, "max_iter"
    patience = EM_PATIENCE if isinstance(run, EM) else 5 * run.patience
    losses: list[float] = []
    best, stopping = None, StoppingRule(patience - 1)
    for _ in range(problem.max_iter):
        run.step()
        progress.advance(1)
        if held_out is not None:
            mixture = run.mixture
            losses.append(-problem.fit_of(mixture, held_out) / held_out.n)
            if stopping.update(losses[-1]) or best is None:
                best = mixture
            elif stopping.is_exhausted():
                reason = "no_improvement"
                break
        if run.has_converged:
            reason = "converged"
            break
    return best or run.mixture, reason, losses


def count_copies(rows: Rows) -> np.ndarray:
    """Count, for each row, the rows with the same expert inputs and targets."""
    variables = [*rows.expert_x, *rows.targets]
    factors = np.random.default_rng(0).uniform(1, 2, len(variables))
    keys = np.asarray(sum(map(np.multiply, factors, variables)))[: rows.n]
    _, places, counts = np.unique(keys, return_inverse=True, return_counts=True)
    return counts[places]


def inspect(shared: Shared, mixture: Mixture) -> tuple[Mixture, int]:
    """Return the mixture with its experts in order, and how many have collapsed."""
    problem, rows = shared.problem, shared.problem.rows
    varying = np.flatnonzero(varies(rows.gate_x[1:])) + 1
    masses, sums, supports = np.zeros((3, len(mixture.layers[0])))
    for part, block in rows.blocks(mixture.row_size):
        posteriors = mixture.posteriors(block)
        supports += (posteriors / shared.copies[part]).sum(axis=1)
        posteriors *= block.weights[: block.n]
        masses += posteriors.sum(axis=1)
        if len(varying):
            sums += (posteriors * block.gate_x[varying[0], : block.n]).sum(axis=1)
    n_collapsed = count_collapsed(problem, mixture, supports)
    if problem.posteriors is None:
        mixture = mixture.sorted_by(masses, sums if len(varying) else None)
    return mixture, n_collapsed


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
        is_collapsed |= supports[is_used] < 1.25 * mixture.layers[0].shape[2] + 2
    return int(is_collapsed.sum())
