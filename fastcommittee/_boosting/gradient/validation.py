"""What boosted trees learn from held-out rows: when to stop, and where a quantile lies.

One set of held-out rows does for both, unless it holds too little evidence. Then folds of
all the rows take its place.
"""

import itertools
import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..._base.checks.weights import effective_size, limited
from ..._base.data.evidence import pulls
from ..._base.losses.outliers import weighted_quantile
from ..._base.types import Split
from ..._core.stopping import StoppingRule
from .booster import Boosted, BoostingJob, boost, constant_model

N_FOLDS = 5
MIN_EVIDENCE = 20  # effective rows, of which a row of a rare class is worth about four
# A class, or a target other than the usual, is rare below this share. So few held-out rows
# of it cannot end training before the learning rates of the rounds sum to LEAST_PATH.
RARE_SHARE, FEW_EVENTS, LEAST_PATH = 0.05, 10, 2.0
# Held-out rows that place a quantile to about a percentage point: in all, and beyond it.
QUANTILE_ROWS, TAIL_ROWS = 1000, 30


class HeldOut(NamedTuple):
    """A model, and rows that it did not train on."""

    model: Boosted
    rows: np.ndarray


@dataclass(frozen=True)
class Validation:
    """Boosting that makes folds when it needs them.

    ``may_pool`` says whether the held-out rows are the estimator's own choice, and so may
    be trained on if folds decide when to stop.
    """

    make_folds: Callable[[], list[Split]]
    may_pool: bool

    @cached_property
    def folds(self) -> list[Split]:
        """The folds of all the user's training rows, of which there may be none."""
        return self.make_folds()

    def boost(self, job: BoostingJob, model: Boosted | None) -> tuple[Boosted, str]:
        """Do as `boost` does, on enough evidence."""
        if self.may_pool and _is_thin(job) and self.folds:
            model, reason, held = self._boost_by_folds(job, model)
        else:
            earlier = model
            model, reason = boost_patiently(job, earlier)
            held = [HeldOut(model, job.split[1])] if len(job.split[1]) else []
            held += self._more_held_out(job, earlier, model)
        return _corrected(job, model, held), reason

    def _boost_by_folds(
        self, job: BoostingJob, model: Boosted | None
    ) -> tuple[Boosted, str, list[HeldOut]]:
        """Train on all the rows, for as many rounds as are best for the folds together."""
        rows = np.sort(np.concatenate(job.split))
        job = replace(job, split=(rows, rows[:0]))
        first = model
        if first is None or _was_trained_on(first, job):
            first = constant_model(job)
        held, curve, reason = _cross_validate(
            job.sharing_time(N_FOLDS / (N_FOLDS + 1)), self.folds, first
        )
        model, ending = boost(job.for_rounds(len(curve)), model)
        curves = model.curves.copy()
        n_new = min(len(curves), len(curve))
        curves[:n_new, 1] = curve[:n_new]
        reason = ending if ending == "max_time" else reason
        return replace(model, curves=curves), reason, held

    def _more_held_out(
        self, job: BoostingJob, earlier: Boosted | None, model: Boosted
    ) -> list[HeldOut]:
        """Train on as many folds as it takes to place a quantile, while there is time."""
        if (coverage := model.loss.coverage) is None:
            return []
        n_needed = max(QUANTILE_ROWS, TAIL_ROWS / min(coverage, 1 - coverage))
        n_needed -= effective_size(job.held_weights(job.split[1]))
        # Folds that start afresh can stand for a warm start, unless it has far fewer rows.
        n_rows = len(job.split[0])
        if earlier is not None and earlier.trees.covers[0].sum() < 2 * n_rows:
            earlier = None
        held = []
        for fold in self.folds if n_needed > 0 else ():
            if n_needed <= 0 or time.monotonic() >= job.deadline:
                break
            own, _ = boost(job.on_fold(fold, len(model.trees)), earlier)
            held.append(HeldOut(own, fold[1]))
            n_needed -= effective_size(job.held_weights(fold[1]))
        return held


def boost_patiently(job: BoostingJob, model: Boosted | None) -> tuple[Boosted, str]:
    """Do as `boost` does, but let no handful of rare targets stop it at the outset."""
    n_least = least_rounds(job, job.split[1])
    if n_least > (1 if model is None else len(model.trees)):
        model, reason = boost(job.for_rounds(n_least), model)
        if reason == "max_time":
            return model, reason
    return boost(job, model)


def least_rounds(job: BoostingJob, held: np.ndarray) -> int:
    """Return the fewest rounds to keep, if these rows are to choose."""
    settings, y = job.settings, job.data.y[job.split[0]]
    if settings.patience is None or settings.is_robust:
        return 1
    kinds, held_kinds, n_kinds = y, job.data.y[held], job.data.n_classes
    if not n_kinds:
        # The one kind that is counted is 0: the targets other than the usual.
        usual = weighted_quantile(y, None, 0.5)
        kinds, held_kinds, n_kinds = y == usual, held_kinds == usual, 1
    counts = np.bincount(kinds, minlength=n_kinds)[:n_kinds]
    is_rare = (counts > 1) & (counts < RARE_SHARE * len(y))
    is_few = np.bincount(held_kinds, minlength=n_kinds)[:n_kinds] < FEW_EVENTS
    if not (is_rare & is_few).any():
        return 1
    return math.ceil(min(LEAST_PATH / settings.learning_rate, settings.max_rounds))


def _is_thin(job: BoostingJob) -> bool:
    """Tell whether a few rows make up the held-out loss, or would if they were held out."""
    training, held = job.split
    if not len(held):
        return False
    rows = np.concatenate([held, training])
    own = pulls(job.data, rows, job.settings.is_robust)
    if not own.any():  # the targets are constant
        return False
    expected = effective_size(own) * len(held) / len(rows)
    return min(expected, effective_size(own[: len(held)])) < MIN_EVIDENCE


def _was_trained_on(model: Boosted, job: BoostingJob) -> bool:
    """Tell by its loss whether a warm start has the last fit's rows, which no fold may see."""
    model, rows = model.uncorrected(), job.split[0]
    scores = model.scores(job.columns.codes.take(rows, axis=1), job.n_threads)
    loss = model.loss.mean(job.data.y[rows], scores, job.data.relative_weights[rows])
    rounding = 1e-6 * model.scaling.loss_scale
    return math.isclose(loss, model.curves[-1, 0], rel_tol=1e-3, abs_tol=rounding)


def _cross_validate(
    job: BoostingJob, folds: list[Split], first: Boosted
) -> tuple[list[HeldOut], np.ndarray, str]:
    """Boost the folds in step. Return them, their mean loss up to its least, and the reason."""
    patience, max_rounds = job.settings.patience or math.inf, job.settings.max_rounds
    rule, models = StoppingRule(patience - 1), [first] * len(folds)
    weights = limited(job.data.relative_weights)
    masses = [weights[held].sum() for _, held in folds]
    n_seen, reason = len(first.trees), "max_iter"
    n_least, curve = least_rounds(job, job.split[0]), first.curves[:, 1]
    while n_seen < max_rounds and reason == "max_iter":
        n_rounds = int(min(max(n_seen, n_least) + patience, max_rounds))
        for index, fold in enumerate(folds):
            own = job.on_fold(fold, n_rounds).sharing_time(1 / (len(folds) - index))
            models[index], _ = boost(own, models[index])
        n_done = min(len(model.trees) for model in models)
        losses = [model.curves[:n_done, 1] for model in models]
        curve = np.average(losses, axis=0, weights=masses)
        while n_seen < n_done and not rule.is_exhausted():
            n_seen += 1
            if n_seen >= n_least:
                rule.update(curve[n_seen - 1])
        if rule.is_exhausted():
            reason = "early_stopping"
        elif n_seen < max_rounds and time.monotonic() >= job.deadline:
            reason = "max_time"
    held = [HeldOut(model, fold[1]) for model, fold in zip(models, folds, strict=True)]
    return held, curve[: n_seen - rule.n_stalled], reason


def _corrected(job: BoostingJob, model: Boosted, held: list[HeldOut]) -> Boosted:
    """Shift each stage of a quantile, so that it covers its share of the held-out rows."""
    if (coverage := model.loss.coverage) is None or not held:
        return model
    rows = np.concatenate([part.rows for part in held])
    y, weights = job.data.y[rows], None
    if job.data.weights is not None:
        weights = job.held_weights(rows)
    # Of n residuals, the i-th is above i / (n + 1) of new ones. Neither end is to be trusted.
    n = effective_size(job.held_weights(rows))
    rank = np.clip(round(coverage * (n + 1)), min(2, n / 2), max(n - 1, n / 2))
    share = max(rank - 0.5, 0) / n
    stages = zip(*(_stages(job, part) for part in held), strict=True)
    shifts = [
        weighted_quantile(y - np.concatenate(scores), weights, share)
        for scores in itertools.islice(stages, len(model.trees))
    ]
    reach = model.loss.reach * model.scaling.scale
    return model.corrected(np.clip(shifts, -reach, reach))


def _stages(job: BoostingJob, held: HeldOut) -> Iterator[np.ndarray]:
    """Yield the held-out scores after each round, and then the last for good."""
    for scores in held.model.staged_scores(job.columns.codes.take(held.rows, axis=1)):
        yield scores[:, 0]
    yield from itertools.repeat(scores[:, 0])
