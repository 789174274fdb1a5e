"""The trainer: every network that an estimator fits goes through `train_task`."""

import math
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import partial
from statistics import mean

from ..._base.checks.memory import SMALL_BYTES, check_memory
from ..._base.checks.weights import MAX_PENALTY, check_penalty
from ..._base.data.folds import make_folds, restrict
from ..._base.data.plan import Member
from ..._base.parallel.tasks import Progress, run_tasks
from ..._base.warning import warn
from ..._core.networks.lazy_layer import LazyLayer, is_lazy
from ..._core.networks.sparse_linear import is_sparse_linear, train_sparse_linear
from ..._core.networks.training import train, train_side_by_side
from .examples import Examples
from .grouping import Task, make_tasks
from .lbfgs import train_by_lbfgs
from .results import History, Trained
from .run import Rules, Run, training_rows
from .sharding import sharded_steps

# The least that a weight takes while its network trains, and afterwards.
BYTES_PER_WEIGHT = {"sgd": (16, 4), "adam": (24, 4), "lbfgs": (100, 4)}

Step = Callable[[], None]  # one call of a kernel, of some tens of milliseconds


def check_tasks(examples: Examples, tasks: Sequence[Task]) -> None:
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


def train_tasks(
    examples: Examples, tasks: Sequence[Task], n_jobs: int | None, progress: Progress
) -> list[Trained]:
    """Train the members of all the tasks. The result does not depend on ``n_jobs``."""
    check_tasks(examples, tasks)
    n_jobs = n_jobs if len(tasks) > 1 else 1  # sending one task away gains nothing
    results = run_tasks(
        train_task, examples, tasks, n_jobs, progress, lambda task: task.n_epochs
    )
    return [trained for task in results for trained in task]


def train_task(examples: Examples, task: Task, progress: Progress) -> list[Trained]:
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


def _steps(task: Task, runs: list[Run]) -> AbstractContextManager[Step]:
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
    task: Task, runs: list[Run], step: Step, deadline: float, progress: Progress
) -> None:
    planned, reported = task.settings.stopping.max_epochs, 0
    while running := [run for run in runs if run.is_running]:
        step()
        for run in running:
            run.settle()
            if (left := deadline - time.monotonic()) < task.seconds / 2:
                run.wind_down(2 * left / task.seconds)
        done = sum(run.learner.epoch if run.is_running else planned for run in runs)
        progress.advance(done - reported)
        reported = done


def _cross_validate(
    examples: Examples, task: Task, member: Member, progress: Progress
) -> list[History]:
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
        trained.history
        for own in make_tasks(task.settings, examples, plan, 1)
        for trained in train_task(examples, own, progress.quiet())
        if trained.history is not None
    ]


def _start(
    examples: Examples,
    task: Task,
    member: Member,
    folds: list[History],
    rules: Rules | None,
) -> Run:
    settings, n_epochs = task.settings, task.settings.stopping.max_epochs
    if folds:  # afresh on all rows, for just the mean of their best epochs
        settings = settings.stopped_by(patience=math.inf)
        n_epochs = round(mean(fold.best_epoch for fold in folds))
    return Run(
        settings, examples, member, n_epochs, rules, task.resume, task.is_standalone
    )


def _finish(run: Run, folds: list[History]) -> Trained:
    trained, max_epochs = run.result(), run.settings.stopping.max_epochs
    ran_out = any(fold.best_epoch == max_epochs for fold in folds)
    if folds and trained.stop_reason == "max_iter" and not ran_out:
        return replace(trained, folds=folds, stop_reason="cv")
    return replace(trained, folds=folds)
