"""Running the restarts, judging their experts, and choosing among them."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..._base.parallel.blas import ONE_BLAS_THREAD
from ..._base.parallel.tasks import Progress, run_tasks
from ..._core.stopping import StoppingRule
from ..mixture import Mixture
from ..rows import StandardRows, varies
from .em import EM
from .gradient import Gradient, NetworkRows, network_rows
from .problem import MixtureProblem
from .refinement import MAX_WEIGHTS, may_fall_short, refine
from .starts import draw_start

# Iterations of EM without a better validation loss, after which a restart stops.
EM_PATIENCE = 12
# Restarts whose objectives are this close, for each row, have found the same optimum.
SAME_OPTIMUM = 1e-4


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
    overlap: float

    @property
    def rank(self) -> tuple[int, float]:
        """The lowest is the best. A collapsed expert buys likelihood with nothing."""
        if self.best_iteration is None:
            return self.n_collapsed, -self.objective
        return self.n_collapsed, self.validation_losses[self.best_iteration - 1]


class Inspection(NamedTuple):
    """A mixture with its experts in order, and how many of them have collapsed.

    ``overlap`` is the most that any expert's rows belong to the others, from 0 to 1.
    """

    mixture: Mixture
    n_collapsed: int
    overlap: float


class Stage(NamedTuple):
    """A run with one set of experts. ``kept`` counts the iterations up to its mixture."""

    mixture: Mixture
    curve: list[float]
    stop_reason: str
    validation_losses: list[float]
    kept: int


@dataclass(frozen=True)
class RestartInputs:
    """What every restart reads. ``copies`` counts the rows that equal each row."""

    problem: MixtureProblem
    network_rows: NetworkRows | None
    copies: np.ndarray


def run_restarts(
    problem: MixtureProblem, rounds: list[list[int]], n_jobs: int | None, verbose: int
) -> list[Restart]:
    """Fit the mixture once from each seed, a round at a time, until most agree."""
    rows = None if problem.uses_em else network_rows(problem)
    shared = RestartInputs(problem, rows, count_copies(problem.rows))
    size = problem.max_iter
    restarts: list[Restart] = []
    for seeds in rounds:
        if restarts and mostly_agree(restarts, SAME_OPTIMUM * problem.rows.n):
            break
        tasks = list(enumerate(seeds, len(restarts)))
        with Progress(size * len(seeds), "it", verbose) as progress:
            restarts += run_tasks(
                run_restart, shared, tasks, n_jobs, progress, lambda _: size
            )
    best = best_of(restarts)
    return [refined(shared, one) if one is best else one for one in restarts]


def refined(shared: RestartInputs, restart: Restart) -> Restart:
    """Take a restart of EM on to the maximum, unless an expert then fails its tests."""
    problem, least_gain = shared.problem, shared.problem.last_gain
    if (
        least_gain is None
        or restart.stop_reason != "converged"
        or restart.validation_losses
        or len(restart.mixture.flat()) > MAX_WEIGHTS
        or not may_fall_short(restart.curve, restart.overlap, least_gain)
    ):
        return restart
    with ONE_BLAS_THREAD:
        n_left = problem.max_iter - len(restart.curve)
        mixture, curve = refine(problem, restart.mixture, least_gain, n_left)
    if not curve:
        return restart
    mixture, n_collapsed, _ = inspect(problem, mixture, shared.copies)
    if n_collapsed > restart.n_collapsed or too_small(problem, mixture) is not None:
        return restart
    return replace(
        restart, mixture=mixture, objective=curve[-1], curve=restart.curve + curve
    )


def best_of(restarts: list[Restart]) -> Restart:
    """Return the one to keep."""
    return min(restarts, key=lambda restart: restart.rank)


def mostly_agree(restarts: list[Restart], tolerance: float) -> bool:
    """Tell whether at least half of the restarts have reached the best one's objective."""
    best = best_of(restarts).objective
    n_alike = sum(abs(one.objective - best) <= tolerance for one in restarts)
    return 2 * n_alike >= len(restarts)


def run_restart(
    shared: RestartInputs, task: tuple[int, int], progress: Progress
) -> Restart:
    """Run the restart with this number and seed."""
    problem = shared.problem
    with ONE_BLAS_THREAD:
        stages = run_stages(shared, *task, progress)
    last = stages[-1]
    mixture, objective = last.mixture, last.curve[last.kept - 1]
    if not problem.uses_em:
        mixture = mixture.centred()
        objective = problem.fit_of(mixture, problem.rows) - problem.penalty(mixture)
    mixture, n_collapsed, overlap = inspect(problem, mixture, shared.copies)
    curve = [value for stage in stages for value in stage.curve]
    losses = [loss for stage in stages for loss in stage.validation_losses]
    best = len(curve) - len(last.curve) + last.kept if losses else None
    return Restart(
        mixture, objective, curve, last.stop_reason, losses, best, n_collapsed, overlap
    )


def run_stages(
    shared: RestartInputs, number: int, seed: int, progress: Progress
) -> list[Stage]:
    """Train from a start, and again whenever the smallest expert has to be removed."""
    problem, rng = shared.problem, np.random.default_rng(seed)

    def new_run(problem: MixtureProblem) -> EM | Gradient:
        if shared.network_rows is None:
            return EM(problem, progress.advance)
        return Gradient(problem, shared.network_rows, seed, progress.advance)

    run = new_run(problem)
    posteriors, from_subsets = draw_start(problem, number, rng)
    if isinstance(run, EM):
        run.start(posteriors, from_subsets)
    else:
        run.start(posteriors, rng)
    stages = [iterate(problem, run, progress)]
    progress.advance(problem.max_iter - len(run.curve))
    while (leaf := too_small(problem, stages[-1].mixture)) is not None:
        smaller = stages[-1].mixture.without(leaf)
        run = new_run(replace(problem, blank=smaller))
        run.resume(smaller)
        stages.append(iterate(problem, run, progress.quiet()))
    return stages


def iterate(problem: MixtureProblem, run: EM | Gradient, progress: Progress) -> Stage:
    """Step until the run ends."""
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
    kept = int(np.argmin(losses)) + 1 if losses else len(run.curve)
    return Stage(best or run.mixture, run.curve, reason, losses, kept)


def too_small(problem: MixtureProblem, mixture: Mixture) -> int | None:
    """Return the smallest expert, if it has less than ``min_share``."""
    if problem.min_share == 0:
        return None
    shares = mixture.expert_shares(problem.rows)
    return int(shares.argmin()) if shares.min() < problem.min_share else None


def count_copies(rows: StandardRows) -> np.ndarray:
    """Count, for each row, the rows with the same expert inputs and targets."""
    variables = [*rows.expert_x, *rows.targets]
    factors = np.random.default_rng(0).uniform(1, 2, len(variables))
    keys = np.asarray(sum(map(np.multiply, factors, variables)))[: rows.n]
    if np.diff(np.sort(keys)).all():  # the usual case, and a far cheaper sort
        return np.ones(rows.n)
    _, places, counts = np.unique(keys, return_inverse=True, return_counts=True)
    return counts[places]


def inspect(
    problem: MixtureProblem, mixture: Mixture, copies: np.ndarray
) -> Inspection:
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


def count_collapsed(
    problem: MixtureProblem, mixture: Mixture, supports: np.ndarray
) -> int:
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
