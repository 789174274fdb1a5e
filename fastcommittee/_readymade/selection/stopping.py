"""How long to train, by the folds together, and scores that owe nothing to a lucky stop.

A member that stops on its own fold has picked the luckiest epoch for just the rows that
would score it. So those rows are scored at the epoch that the other folds would pick.
"""

from collections.abc import Sequence

import numpy as np

from ..._base.targets import one_hot
from ..families.base import Curve, Stages
from ..problem import Problem
from .out_of_fold import OutOfFold
from .schedule import Finished

# Of the squared residuals, beyond chance, that the periods' means explain.
DRIFT_SHARE = 0.1
DRIFT_FACTOR = 2


def best_step(curves: Sequence[Curve]) -> int:
    """Return the step of the least mean loss. A member that has stopped keeps its last."""
    steps = np.unique(np.concatenate([curve.steps for curve in curves]))
    steps = steps[steps >= max(curve.steps[0] for curve in curves)]
    losses = [np.interp(steps, curve.steps, curve.losses) for curve in curves]
    return int(steps[np.sum(losses, axis=0).argmin()])


def best_lengths(finished: Sequence[Finished]) -> list[int]:
    """Return the `best_step` of each part that stops by itself, if the members have any."""
    staged = [one.trained.stages for one in finished if one.trained.stages]
    return [
        best_step([stages.curve for stages in part])
        for part in zip(*staged, strict=True)
    ]


def drift_factor(problem: Problem, held: OutOfFold) -> int:
    """Return how many times as long to train as the periods say.

    Where a period's level is luck, members stop early, before they have the latest level.
    """
    data, answers = problem.data, problem.loss.inverse_link(held.scores)
    y = data.y[held.rows]
    residuals = (one_hot(y, data.n_classes) if data.n_classes else y) - answers
    by_period = [residuals[held.folds == period] for period in np.unique(held.folds)]
    drift = sum(len(own) * (own.mean(axis=0) ** 2).sum() for own in by_period)
    least = (DRIFT_SHARE + 3 * len(by_period) / len(y)) * (residuals**2).sum()
    return DRIFT_FACTOR if drift > least else 1


def honest_answers(finished: Sequence[Finished], n_folds: int) -> list[np.ndarray]:
    """Return what member i says of fold i mod k, where the other folds would stop it."""
    by_fold = []
    for fold in range(min(n_folds, len(finished))):
        others = [one for i, one in enumerate(finished) if i % n_folds != fold]
        by_fold.append(best_lengths(others))
    return [
        _answers_at(one, by_fold[index % n_folds]) for index, one in enumerate(finished)
    ]


def _answers_at(member: Finished, lengths: list[int]) -> np.ndarray:
    parts = member.trained.stages
    if not (lengths and parts) or any(part.answers is None for part in parts):
        return member.answers
    pairs = zip(parts, lengths, strict=True)
    return np.hstack([_nearest(part, length) for part, length in pairs], dtype=float)


def _nearest(stages: Stages, length: int) -> np.ndarray:
    assert stages.answers is not None
    return np.asarray(stages.answers[np.abs(stages.curve.steps - length).argmin()])
