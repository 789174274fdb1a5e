"""Training a whole plan of networks on one shared X."""

import math
import time
import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from statistics import mean
from typing import Any

from sklearn.exceptions import ConvergenceWarning

from .._base.folds import k_folds, restrict
from .._base.parallel import Progress, count_workers, run_tasks
from .._base.plan import Member
from .._core.learner import Rule
from .._core.training import train, train_side_by_side
from .data import TrainingData
from .grouping import Group, form_groups
from .lbfgs import train_by_lbfgs
from .run import Resume, Run, training_rows
from .settings import History, Recipe, Trained
from .sharding import lone_trainer


def train_plan(
    recipe: Recipe,
    data: TrainingData,
    plan: Sequence[Member],
    n_jobs: int | None = None,
    verbose: int = 0,
) -> list[Trained]:
    """Train every member. The result does not depend on ``n_jobs``."""
    groups = form_groups(recipe, data, plan, count_workers(n_jobs))
    with Progress(len(plan) * recipe.max_epochs, "epoch", verbose) as progress:
        results = run_tasks(
            _train_group,
            (recipe, data),
            groups,
            n_jobs,
            progress,
            size=lambda group: len(group.members) * recipe.max_epochs,
        )
    return [trained for group in results for trained in group]


def train_alone(
    recipe: Recipe, data: TrainingData, seed: int, resume: Resume | None, verbose: int
) -> Trained:
    """Train one network, which on Ctrl-C keeps what it has learnt."""
    member = Member(seed)
    with Progress(recipe.max_epochs, "epoch", verbose) as progress:
        folds = _cross_validate(recipe, data, member, progress)
        run = _start(recipe, data, member, folds, None, resume)
        if recipe.lbfgs is not None:
            return train_by_lbfgs(run, progress)
        try:
            with lone_trainer(run.learner) as step:
                _run_to_the_end([run], step, progress, recipe.max_epochs)
        except KeyboardInterrupt:
            warnings.warn("Training interrupted by user.", stacklevel=2)
            run.stop("interrupted")
    return _finish(run, folds)


def train_member(
    recipe: Recipe,
    data: TrainingData,
    member: Member,
    progress: Progress,
    seconds: float = math.inf,
) -> Trained:
    """Train one member of a plan whose recipes differ, for at most ``seconds``.

    In the second half of that time the rate falls to 0, as at the end of a schedule.
    """
    deadline = time.monotonic() + seconds
    run, reported = Run(recipe, data, member, recipe.max_epochs), 0
    while run.is_running:
        train(run.learner)
        run.settle()
        if (left := deadline - time.monotonic()) < seconds / 2 and run.is_running:
            run.learner.rate_factor = 2 * max(left, 0) / seconds
            if left <= 0:
                run.run_out_of_time()
        done = run.learner.epoch if run.is_running else recipe.max_epochs
        progress.advance(done - reported)
        reported = done
    return run.result()


def _train_group(
    shared: tuple[Recipe, TrainingData], group: Group, progress: Progress
) -> list[Trained]:
    recipe, data = shared
    rules: dict[Any, Rule] | None = {} if group.side_by_side else None
    folds = [_cross_validate(recipe, data, one, progress) for one in group.members]
    runs = [
        _start(recipe, data, member, own, rules)
        for member, own in zip(group.members, folds, strict=True)
    ]
    if recipe.lbfgs is not None:
        return [train_by_lbfgs(run, progress) for run in runs]
    learners = [run.learner for run in runs]
    step = (
        partial(train_side_by_side, learners)
        if group.side_by_side
        else partial(train, *learners)
    )
    _run_to_the_end(runs, step, progress, recipe.max_epochs)
    return list(map(_finish, runs, folds))


def _run_to_the_end(
    runs: list[Run], step: Callable[[], None], progress: Progress, planned_epochs: int
) -> None:
    reported = 0
    while running := [run for run in runs if run.is_running]:
        step()
        for run in running:
            run.settle()
        done = sum(
            run.learner.epoch if run.is_running else planned_epochs for run in runs
        )
        progress.advance(done - reported)
        reported = done


def _cross_validate(
    recipe: Recipe, data: TrainingData, member: Member, progress: Progress
) -> list[History]:
    """Train the member's folds as one plan, if it stops by k folds."""
    if recipe.stopping.method != "cv":
        return []
    selection = member.select()
    if selection.held_out is not None:
        return []
    rows = training_rows(data, selection)
    if data.splits is None:
        n_folds = recipe.stopping.n_folds
        splits = k_folds(rows, n_folds, member.seed, data.strata, data.groups)
    else:
        splits = restrict(data.splits, rows)
    plan = [
        Member(
            member.seed,
            replace(selection, rows=train_rows, held_out=held_out),
            f"fold {i} of {member.name}",
        )
        for i, (train_rows, held_out) in enumerate(splits)
    ]
    return [
        trained.history
        for group in form_groups(recipe, data, plan, 1)
        for trained in _train_group((recipe, data), group, progress.quiet())
        if trained.history is not None
    ]


def _start(
    recipe: Recipe,
    data: TrainingData,
    member: Member,
    folds: list[History],
    rules: dict[Any, Rule] | None,
    resume: Resume | None = None,
) -> Run:
    if not folds:
        return Run(recipe, data, member, recipe.max_epochs, rules, resume)
    # After k folds: afresh on all rows, for just the mean of their best epochs.
    recipe = replace(recipe, rule=recipe.rule | {"patience": math.inf})
    n_epochs = round(mean(fold.best_epoch for fold in folds))
    return Run(recipe, data, member, n_epochs, rules)


def _finish(run: Run, folds: list[History]) -> Trained:
    trained = run.result()
    ran_out = any(fold.best_epoch == run.recipe.max_epochs for fold in folds)
    if folds and trained.stop_reason == "max_iter" and not ran_out:
        return replace(trained, folds=folds, stop_reason="cv")
    return replace(trained, folds=folds)


def warn_of_trouble(results: Sequence[Trained], max_iter: int | None) -> None:
    """Give at most one warning of each kind, however many members earn it.

    ``max_iter`` is None where reaching it is no failure.
    """
    if explosions := [one.explosion for one in results if one.explosion]:
        others = f" So did {len(explosions) - 1} more." * (len(explosions) > 1)
        warnings.warn(explosions[0] + others, RuntimeWarning, stacklevel=4)
    unfinished = [one for one in results if one.stop_reason == "max_iter"]
    if unfinished and max_iter is not None:
        among = f" for {len(unfinished)} of {len(results)} members" * (len(results) > 1)
        warnings.warn(
            f"Maximum iterations ({max_iter}) reached and the "
            f"optimization hasn't converged yet{among}. Standardise the data or raise "
            "max_iter.",
            ConvergenceWarning,
            stacklevel=4,
        )
