"""From data and settings to a trained mixture: in one fit, or a batch at a time."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from ..._base.checks.validation import mean_weight
from ..._base.checks.weights import warn_if_cancelled
from ..._base.data.training_data import TrainingData
from ..._base.estimator import own_seed
from ..._base.parallel.blas import ONE_BLAS_THREAD
from ..._base.parallel.tasks import Progress
from ..._base.stored import expect_array, record
from ..._base.warning import warn
from ..families import ExpertFamily
from ..inference.criteria import Criteria, measure_criteria
from ..mixture import Mixture
from ..model import Estimation, MixtureModel
from ..rows import StandardRows, varies
from ..units import Units
from .gradient import Gradient, Momentum, network_rows
from .planning import MixtureSettings, candidate_trees, plan_problem, restart_seeds
from .ranks import find_ranks
from .restarts import Restart, best_of, run_restarts
from .starts import draw_start


@record
@dataclass(frozen=True)
class StreamState:
    """What, beside the model, lets training go on with another batch.

    Attributes
    ----------
    momentum : Momentum or None
        The optimiser's state, once there has been a batch.
    weight_seen : float
        How many rows all those so far count as.
    mean_weight : float or None
        That of the last rows, if it is known.
    """

    momentum: Momentum | None
    weight_seen: float
    mean_weight: float | None

    def check_stored(self, mixture: Mixture) -> None:
        """Refuse moments from a file that are not those of this mixture."""
        if self.momentum is not None:
            expect_array(self.momentum.moments, "moments", "f", 2, len(mixture.flat()))


class TrainedMixture(NamedTuple):
    """A model and the account of its training, in the user's units.

    The estimators' attributes describe the fields of the same name.
    """

    model: MixtureModel
    stream: StreamState
    solver: str
    objective_curve: np.ndarray
    restart_objectives: np.ndarray
    restart_collapsed: np.ndarray
    validation_loss_curve: np.ndarray | None = None
    best_iteration: int | None = None
    selection: dict[str, np.ndarray] | None = None


def train_mixture(
    data: TrainingData, settings: MixtureSettings, posteriors: np.ndarray | None = None
) -> TrainedMixture:
    """Fit each candidate tree from several starts, and keep the best restart of the best.

    ``posteriors``, as leaves x the rows that have weight, are the only start if given.
    """
    units = Units.learn(data, settings.roles, settings.family)
    rows = units.standardise(data)
    problems = [
        plan_problem(settings, tree, rows) for tree in candidate_trees(settings, rows)
    ]
    if posteriors is not None:
        start = rows.subject_means(posteriors)
        problems = [replace(problem, posteriors=start) for problem in problems]
    if data.validation is not None:
        validation = units.standardise(data.validation)
        problems = [replace(problem, validation=validation) for problem in problems]
    seeds = [restart_seeds(settings, problem) for problem in problems]
    ranks = find_ranks(rows, problems[-1].blank, settings.roles, settings.column_names)

    fits = [
        run_restarts(problem, rounds, settings.n_jobs, settings.verbose)
        for problem, rounds in zip(problems, seeds, strict=True)
    ]
    bests = [best_of(restarts) for restarts in fits]
    models = [
        MixtureModel(
            best.mixture, units, ranks, estimation_of(settings, best.stop_reason)
        )
        for best in bests
    ]
    chosen, selection = 0, None
    if settings.branching is None:
        selection = compare_sizes(models, bests, rows)
        # The lowest criterion among the fits without a collapsed expert, if there are any.
        chosen = int(
            np.lexsort([selection[settings.criterion], selection["collapsed"]])[0]
        )

    restarts, best = fits[chosen], bests[chosen]
    warn_of_trouble(best, len(restarts), settings.max_iter)
    validation_losses = None
    if best.validation_losses:
        validation_losses = np.array(best.validation_losses) + units.log_scale
    objectives = [restart.objective for restart in restarts]
    return TrainedMixture(
        model=models[chosen],
        stream=StreamState(None, rows.unit * rows.n, mean_weight_of(data)),
        solver="em" if problems[chosen].uses_em else "gradient",
        objective_curve=in_user_units(best.curve, units, rows),
        restart_objectives=in_user_units(objectives, units, rows),
        restart_collapsed=np.array([one.n_collapsed > 0 for one in restarts]),
        validation_loss_curve=validation_losses,
        best_iteration=best.best_iteration,
        selection=selection,
    )


def train_batch(
    data: TrainingData,
    settings: MixtureSettings,
    model: MixtureModel | None = None,
    stream: StreamState | None = None,
) -> TrainedMixture:
    """Train by gradient for one epoch, from where an earlier call or fit left off, if any."""
    assert settings.branching is not None, "a stream cannot search"
    stream = stream or StreamState(None, 0.0, None)
    if model is None:
        units = Units.learn(data, settings.roles, settings.family)
        branching = settings.branching
    else:
        check_same_shape(model, settings)
        units = model.units
        branching = model.mixture.branching
    rows = units.standardise(data)
    mean = mean_weight_of(data)
    warn_if_cancelled(data.weights, mean, stream.mean_weight)
    weight_seen = stream.weight_seen + rows.unit * rows.n
    problem = plan_problem(settings, branching, rows, weight_seen)

    # The momentum holds the generator's state.
    seed = own_seed(settings.random_state) if stream.momentum is None else 0
    run = Gradient(problem, network_rows(problem), seed, Progress().advance)
    if model is None:
        warn_if_unscaled(rows, settings.family)
        rng = np.random.default_rng(seed)
        with ONE_BLAS_THREAD:
            posteriors, _ = draw_start(problem, 0, rng)
            run.start(posteriors, rng)
    else:
        run.resume(model.mixture, stream.momentum)
    run.step()

    ranks = problem.blank.full_ranks() if model is None else model.ranks
    objective = in_user_units(run.curve, units, rows)
    return TrainedMixture(
        model=MixtureModel(
            run.mixture, units, ranks, estimation_of(settings, "partial_fit")
        ),
        stream=StreamState(run.momentum, weight_seen, mean),
        solver="gradient",
        objective_curve=objective,
        restart_objectives=objective,
        restart_collapsed=np.zeros(1, bool),
    )


def mean_weight_of(data: TrainingData) -> float:
    """Return the mean of the user's weights, over the rows that have any."""
    return 1.0 if data.weights is None else mean_weight(data.weights[data.present])


def estimation_of(settings: MixtureSettings, stop_reason: str) -> Estimation:
    """Return what a model keeps of its training."""
    return Estimation(
        alpha=settings.alpha,
        gate_alpha=settings.gate_alpha,
        least_log_dispersion=settings.spread.floor,
        is_tied=settings.spread.is_tied,
        is_stochastic=settings.is_stochastic,
        stop_reason=stop_reason,
    )


def in_user_units(
    objectives: list[float], units: Units, rows: StandardRows
) -> np.ndarray:
    """Undo the scaling of the targets and of the weights."""
    return (np.array(objectives) - rows.n * units.log_scale) * rows.unit


def compare_sizes(
    models: list[MixtureModel], restarts: list[Restart], rows: StandardRows
) -> dict[str, np.ndarray]:
    """Return the table of a search, with a row for each number of experts from 1."""
    criteria = [measure_criteria(model, rows) for model in models]
    table = {
        "n_experts": np.arange(1, len(models) + 1),
        "n_kept": np.array([model.mixture.tree.n_leaves for model in models]),
    }
    for name in Criteria._fields:
        table[name] = np.array([getattr(one, name) for one in criteria])
    table["converged"] = np.array([one.stop_reason == "converged" for one in restarts])
    table["collapsed"] = np.array([one.n_collapsed > 0 for one in restarts])
    return table


def check_same_shape(model: MixtureModel, settings: MixtureSettings) -> None:
    """Refuse to go on with a model that the settings no longer describe."""
    mixture = model.mixture
    may_have_lost_experts = settings.min_share > 0
    if not (
        (mixture.branching == settings.branching or may_have_lost_experts)
        and mixture.sizes == (*settings.hidden_sizes, settings.n_outputs)
        and mixture.activation == settings.activation
        and mixture.family_name == settings.family.name
        and model.estimation.is_tied == settings.spread.is_tied
        and model.units.roles.equals(settings.roles)
    ):
        raise ValueError(
            "The shape of the mixture has changed since it was fitted, so "
            "partial_fit cannot go on. Call fit, or clone the estimator."
        )


def warn_of_trouble(best: Restart, n_restarts: int, max_iter: int) -> None:
    """Say what is wrong with the restart that was kept."""
    if best.stop_reason == "max_iter":
        warn(
            f"The mixture had not converged after max_iter={max_iter} "
            "iterations. Raise max_iter or tol.",
            ConvergenceWarning,
        )
    if best.n_collapsed:
        warn(
            f"All {n_restarts} restart(s) ended with a collapsed expert, and the one "
            f"kept has {best.n_collapsed}: its deviation is at min_std, or it has hardly "
            "more distinct rows than parameters. The likelihood flatters such a fit. "
            "Lower n_experts, raise n_init, or set tied_variance=True.",
            ConvergenceWarning,
        )


def warn_if_unscaled(rows: StandardRows, family: ExpertFamily) -> None:
    """Say so if the first rows of a stream tell nothing of its scale."""
    is_flat = family.scales_targets and not varies(family.working_targets(rows)).all()
    if rows.n == 1 or is_flat:
        warn(
            "The first call to partial_fit fixes the scaling for good, but it has one "
            "row or a constant target. Start with a fair sample of the rows."
        )
