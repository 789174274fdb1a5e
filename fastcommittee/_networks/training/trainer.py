"""From examples, settings and a plan to trained networks."""

import math
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import partial
from statistics import mean

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from ..._base.checks.memory import SMALL_BYTES, check_memory
from ..._base.checks.weights import MAX_PENALTY, check_penalty
from ..._base.data.folds import make_folds, restrict
from ..._base.data.plan import Member, Selection
from ..._base.parallel.tasks import Progress, count_task_workers, run_tasks
from ..._base.warning import warn
from ..._core.networks.lazy_layer import LazyLayer, is_lazy
from ..._core.networks.sparse_linear import is_sparse_linear, train_sparse_linear
from ..._core.networks.training import train, train_side_by_side
from ..model import NetworkModel
from ..record import TrainingRecord
from .examples import Examples
from .grouping import NetworkTask, make_tasks
from .lbfgs import train_by_lbfgs
from .least_squares import is_short_of_least_squares
from .run import Rules, Run, training_rows
from .settings import NetworkSettings
from .sharding import sharded_steps

# The least that a weight takes while its network trains, and afterwards.
BYTES_PER_WEIGHT = {"sgd": (16, 4), "adam": (24, 4), "lbfgs": (100, 4)}

Step = Callable[[], None]  # one call of a kernel, of some tens of milliseconds


def train_networks(
    data: Examples,
    settings: NetworkSettings,
    plan: Sequence[Member],
    progress: Progress | None = None,
    *,
    n_jobs: int | None = 1,
    seconds: float = math.inf,
    must_converge: bool = True,
    is_standalone: bool = False,
    earlier: NetworkModel | None = None,
) -> list[NetworkModel]:
    """Train a network for each entry of the plan.

    Parameters
    ----------
    data : Examples
        From `class_examples` or `number_examples`. Any number of calls may share it.
    settings : NetworkSettings
    plan : sequence of Member
        A network reads only the features that its member selects.
    progress : Progress, default=None
        It counts ``max_epochs`` for each member.
    n_jobs : int or None, default=1
        The result does not depend on it.
    seconds : float, default=inf
        The time for each network, or for those that train side by side.
    must_converge : bool, default=True
        Whether to warn of networks that the limit on epochs stopped.
    is_standalone : bool, default=False
        Whether the plan is one network outside a committee. It then shares large batches
        among the cores, and on Ctrl-C keeps what it has learnt.
    earlier : NetworkModel, default=None
        A network to go on from, whose record the new ones continue.
    """
    progress, units = progress or Progress(), data.units
    if units is not None and earlier is not None:
        earlier = units.standard_network(earlier)
    if settings.stopping.method == "cv":  # then their own folds stop the members
        plan = [_without_held_out(member) for member in plan]
    if is_standalone:
        task = NetworkTask(
            settings, plan, seconds=seconds, is_standalone=True, earlier=earlier
        )
        _check_tasks(data, [task])
        (network,) = train_task(data, task, progress)
        networks = [_note_stall(network, data, settings)]
    else:
        n_workers = count_task_workers(n_jobs) if len(plan) > 1 else 1
        tasks = [
            replace(task, seconds=seconds, earlier=earlier)
            for task in make_tasks(settings, data, plan, n_workers)
        ]
        networks = _train_tasks(data, tasks, n_jobs, progress)
    if units is not None:
        networks = list(map(units.user_network, networks, plan))
    records = [network.training for network in networks]
    _warn_of_trouble(records, settings.epoch_limit if must_converge else None)
    if earlier is None:
        return networks
    return [
        replace(network, training=network.training.after(earlier.training))
        for network in networks
    ]


def _without_held_out(member: Member) -> Member:
    if not isinstance(member.rule, Selection):
        return member
    return replace(member, rule=replace(member.rule, held_out=None))


def _note_stall(
    network: NetworkModel, examples: Examples, settings: NetworkSettings
) -> NetworkModel:
    """Tell a linear network that has stalled from one that has converged."""
    if (
        settings.stopping.expects_least_squares
        and network.training.stop_reason == "converged"
        and is_short_of_least_squares(network, examples)
    ):
        training = replace(network.training, stop_reason="stalled")
        return replace(network, training=training)
    return network


def _warn_of_trouble(records: Sequence[TrainingRecord], max_iter: int | None) -> None:
    """Give at most one warning of each kind, however many members earn it.

    ``max_iter`` is None where reaching it is no failure.
    """
    if troubles := [one.warning for one in records if one.warning]:
        others = f" So did {len(troubles) - 1} more." if len(troubles) > 1 else ""
        warn(troubles[0] + others, RuntimeWarning)
    reasons = [one.stop_reason for one in records]
    if "max_iter" in reasons and max_iter is not None:
        among = ""
        if len(records) > 1:
            among = f" for {reasons.count('max_iter')} of {len(records)} members"
        warn(
            f"Maximum iterations ({max_iter}) reached and the "
            f"optimization hasn't converged yet{among}. Standardise the data or raise "
            "max_iter.",
            ConvergenceWarning,
        )
    if "stalled" in reasons:
        warn(
            "The delta rule stalled short of the least-squares solution, as it does on "
            "columns of different scales or far from 0 at a rate that you set. Standardise "
            "X, or leave learning_rate_init at 'auto' and lower tol.",
            ConvergenceWarning,
        )


def _check_tasks(examples: Examples, tasks: Sequence[NetworkTask]) -> None:
    """Refuse networks too large for the memory, or weights too small for their penalty."""
    settings, (n_rows, n_features) = tasks[0].settings, examples.inputs.matrix.shape
    check_penalty(settings.optimiser.alpha, examples.mean_weight, n_rows, MAX_PENALTY)
    n_members = sum(len(task.members) for task in tasks)
    training, kept = BYTES_PER_WEIGHT[settings.optimiser.solver]
    n_bytes = training + kept * (n_members - 1)
    if settings.network(n_features).n_weights * n_bytes <= SMALL_BYTES:
        return
    if (features := tasks[0].members[0].select().features) is not None:
        n_features = len(features)
    sizes = n_features, *settings.architecture.sizes
    n_weights = sum(map(math.prod, settings.network(n_features).shapes))
    check_memory(
        n_weights * n_bytes,
        f"{n_members:,} network(s) with layers of {sizes} units and {n_weights:,} weights",
        "Lower hidden_layer_sizes or n_estimators, or check the columns of X and the "
        "classes of y.",
    )


def _train_tasks(
    examples: Examples,
    tasks: Sequence[NetworkTask],
    n_jobs: int | None,
    progress: Progress,
) -> list[NetworkModel]:
    _check_tasks(examples, tasks)
    n_jobs = n_jobs if len(tasks) > 1 else 1  # sending one task away gains nothing
    results = run_tasks(
        train_task, examples, tasks, n_jobs, progress, lambda task: task.n_epochs
    )
    return [network for result in results for network in result]


def train_task(
    examples: Examples, task: NetworkTask, progress: Progress
) -> list[NetworkModel]:
    """Train one task's members on this thread."""
    deadline = time.monotonic() + task.seconds
    rules: Rules | None = {} if task.side_by_side else None
    folds = [_cross_validate(examples, task, one, progress) for one in task.members]
    runs = [
        _start(examples, task, member, own, rules)
        for member, own in zip(task.members, folds, strict=True)
    ]
    if task.settings.is_lbfgs:
        return [train_by_lbfgs(run, progress) for run in runs]
    try:
        with _steps(task, runs) as step:
            _run_to_the_end(task, runs, step, deadline, progress)
    except KeyboardInterrupt:
        if not task.is_standalone:
            raise
        warn("Training interrupted by user.")
        runs[0].stop("interrupted")
    return list(map(_finish, runs, folds))


def _steps(task: NetworkTask, runs: list[Run]) -> AbstractContextManager[Step]:
    learners = [run.learner for run in runs]
    if not task.side_by_side and is_sparse_linear(*learners):
        return nullcontext(partial(train_sparse_linear, *learners))
    if not task.side_by_side and is_lazy(*learners):
        return nullcontext(LazyLayer(*learners).train)
    if task.is_standalone:
        return sharded_steps(*learners)
    if task.side_by_side:
        return nullcontext(partial(train_side_by_side, learners, task.as_quartet))
    return nullcontext(partial(train, *learners))


def _run_to_the_end(
    task: NetworkTask, runs: list[Run], step: Step, deadline: float, progress: Progress
) -> None:
    planned, reported = task.settings.stopping.max_epochs, 0
    while running := [run for run in runs if run.is_running]:
        step()
        for run in running:
            run.settle()
            left = deadline - time.monotonic()
            if left < task.seconds / 2:
                run.wind_down(2 * left / task.seconds)
        done = sum(run.learner.epoch if run.is_running else planned for run in runs)
        progress.advance(done - reported)
        reported = done


def _cross_validate(
    examples: Examples, task: NetworkTask, member: Member, progress: Progress
) -> list[TrainingRecord]:
    """Train the member's folds as one plan, if it stops by k folds."""
    stopping = task.settings.stopping
    if stopping.method != "cv" or (selection := member.select()).held_out is not None:
        return []
    rows = training_rows(examples, selection)
    if examples.folds is None:
        folds = make_folds(examples.data, rows, stopping.n_folds, member.seed)
    else:
        folds = restrict(examples.folds, rows)
    plan = [
        Member(
            member.seed,
            replace(selection, rows=train_rows, held_out=held_out),
            f"fold {i} of {member.name}",
        )
        for i, (train_rows, held_out) in enumerate(folds)
    ]
    return [
        network.training
        for own in make_tasks(task.settings, examples, plan, 1)
        for network in train_task(examples, own, progress.quiet())
    ]


def _start(
    examples: Examples,
    task: NetworkTask,
    member: Member,
    folds: list[TrainingRecord],
    rules: Rules | None,
) -> Run:
    settings, n_epochs = task.settings, task.settings.stopping.max_epochs
    if folds:  # afresh on all rows, for just the mean of their best epochs
        settings = settings.stopped_by(patience=math.inf)
        n_epochs = round(mean(fold.best_epoch or 0 for fold in folds))
    return Run(
        settings, examples, member, n_epochs, rules, task.earlier, task.is_standalone
    )


def _finish(run: Run, folds: list[TrainingRecord]) -> NetworkModel:
    network = run.result()
    if not folds:
        return network
    best_epochs = np.array([fold.best_epoch for fold in folds])
    reason = network.training.stop_reason
    if reason == "max_iter" and run.settings.stopping.max_epochs not in best_epochs:
        reason = "cv"
    training = replace(
        network.training,
        stop_reason=reason,
        best_epoch=network.training.n_epochs,
        fold_epochs=best_epochs,
        fold_scores=np.array([fold.best_score for fold in folds]),
    )
    return replace(network, training=training)
