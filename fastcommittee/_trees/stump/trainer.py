"""Stumps as members. Under boosting they share features that are binned once."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Self

import numpy as np

from ..._base.data.plan import Member
from ..._base.data.training_data import TrainingData
from ..._base.models.ensemble import Transform, ballots_of
from ..._base.parallel.tasks import Progress, count_workers, run_tasks
from ..._base.trainer import Round, draw_counts
from ..members import LeafTrainer
from .estimator import StumpClassifier
from .grower import StumpGrower, grow_stump
from .model import StumpModel


class StumpTrainer(LeafTrainer):
    """Grows stumps on threads."""

    model_class = StumpModel

    @classmethod
    def for_boosting(
        cls, estimator: StumpClassifier, data: TrainingData, n_jobs: int | None
    ) -> Self:
        """Prepare for rounds. The data's weights place the bins."""
        return cls(estimator, data, n_jobs)

    def fit(self, plan: Sequence[Member], verbose: int = 0) -> list[StumpModel]:
        """Return a stump for each entry of the plan, each binned on its own rows."""
        with Progress(len(plan), "member", verbose) as progress:
            fit_one = StumpTrainer._fit_one
            return run_tasks(fit_one, self, plan, self.n_jobs, progress, lambda _: 1)

    def _fit_one(self, member: Member, progress: Progress) -> StumpModel:
        data, selection = self.data, member.select()
        weights = selection.counted_weights(data.weights, len(data))
        own = replace(data, weights=weights)
        if weights is not None and not weights.all():
            own = own.take(own.present)
        classes, codes = np.unique(own.labels, return_inverse=True)
        own = replace(own, y=codes.astype(np.int32), classes=classes)
        stump = grow_stump(own, self.estimator._settings(), selection.features)
        progress.advance(1)
        return stump

    @cached_property
    def _grower(self) -> StumpGrower:
        return StumpGrower(
            self.estimator._settings(), self.data, count_workers(self.n_jobs)
        )

    def fit_round(
        self,
        member: Member,
        shares: np.ndarray,
        resamples: bool,
        output_weights: np.ndarray | None = None,
    ) -> StumpModel:
        """Grow a stump on the bins that all rounds share."""
        weights = draw_counts(shares, member.seed) if resamples else shares
        stump, _, _ = self._grower.grow(weights)
        return stump

    def boost(
        self,
        member: Member,
        shares: np.ndarray,
        resamples: bool,
        transform: Transform | None,
    ) -> Round:
        """Work on leaves x classes, since all the rows of such a cell fare alike."""
        grower = self._grower
        weights = draw_counts(shares, member.seed) if resamples else shares
        stump, sides, tally = grower.grow(weights)
        if resamples:
            tally = grower.labels.tally(sides, shares)
        leaves = stump.probabilities
        wrong = 1 - ballots_of(leaves, None)
        losses = wrong if transform is None else -transform(leaves)
        error = float((tally * wrong).sum())
        return Round(stump, error, grower.labels.look_up(sides, losses))
