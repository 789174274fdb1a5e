"""Stumps as members. Under boosting they share features that are binned once."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Self

import numpy as np
from sklearn.base import clone

from ..._base.data.plan import Member
from ..._base.data.training_data import TrainingData
from ..._base.members import (
    Round,
    Trainer,
    Transform,
    ballots_of,
    draw_counts,
)
from ..._base.parallel.tasks import Progress, count_workers, run_tasks
from ..._base.types import Rows
from ..._tables.encodings.features import FeatureRows
from ..members import TableMembers, as_rows
from .estimator import StumpClassifier, StumpGrower, sum_stumps


class StumpMembers(TableMembers):
    """Stumps, whose ballots are worked out for the two leaves and not for each row."""

    def answer(self, index: int, X: Rows, **params: object) -> np.ndarray:
        """Return one stump's probabilities."""
        return self._probabilities(index)[self._leaves(index, X)]

    def _probabilities(self, index: int) -> np.ndarray:
        return self._aligned(index, self.estimators[index].leaf_probabilities_, 0)

    def _leaves(self, index: int, X: Rows) -> np.ndarray:
        stump, rows = self.estimators[index], self._shared_rows(X)
        if rows is None:
            return stump._leaves(self._own_rows(index, X).matrix)
        return stump._leaves(
            rows.by_column, rows.features.features_of(self.features[index])
        )

    def vote(self, index: int, X: Rows) -> np.ndarray:
        """Return one stump's predicted class as a one-hot matrix."""
        return self.ballot(index, X, None)

    def ballot(self, index: int, X: Rows, transform: Transform | None) -> np.ndarray:
        """Return one stump's vote, or its transformed probabilities."""
        leaves = ballots_of(self._probabilities(index), transform)
        return leaves[self._leaves(index, X)]

    def weighted_sum(
        self, X: Rows, weights: np.ndarray, transform: Transform | None
    ) -> np.ndarray:
        """Add up the weighted ballots in one pass."""
        rows = self._shared_rows(X)
        if rows is None:
            return super().weighted_sum(X, weights, transform)
        shares = np.array([stump.leaf_probabilities_ for stump in self.estimators])
        leaves = weights[:, np.newaxis, np.newaxis] * ballots_of(shares, transform)
        return sum_stumps(
            self.estimators, leaves, rows.matrix, count_workers(self.n_jobs)
        )


class StumpTrainer(Trainer):
    """Grows stumps on threads."""

    members = StumpMembers

    def __init__(
        self, estimator: StumpClassifier, data: TrainingData, n_jobs: int | None
    ) -> None:
        rows = self.read_rows(estimator, data)
        super().__init__(clone(estimator), replace(data, X=rows), n_jobs)

    @staticmethod
    def read_rows(estimator: StumpClassifier, data: TrainingData) -> FeatureRows:
        """Learn how to read the table, and read it."""
        estimator._check_parameters()
        return estimator._read_training_rows(replace(data, X=as_rows(data.X)))

    @classmethod
    def for_boosting(
        cls, estimator: StumpClassifier, data: TrainingData, n_jobs: int | None
    ) -> Self:
        """Prepare for rounds. The data's weights place the bins."""
        return cls(estimator, data, n_jobs)

    def fit(self, plan: Sequence[Member], verbose: int = 0) -> list[StumpClassifier]:
        """Return a stump for each entry of the plan, each binned on its own rows."""
        with Progress(len(plan), "member", verbose) as progress:
            fit_one = StumpTrainer._fit_one
            return run_tasks(fit_one, self, plan, self.n_jobs, progress, lambda _: 1)

    def _fit_one(self, member: Member, progress: Progress) -> StumpClassifier:
        data, selection = self.data, member.select()
        weights = selection.counted_weights(data.weights, len(data))
        own = replace(data, weights=weights)
        if weights is not None and not weights.all():
            own = own.take(own.present)
        classes, codes = np.unique(own.labels, return_inverse=True)
        stump = copy.copy(self.estimator)
        own = replace(own, y=codes.astype(np.int32), classes=classes)
        stump._grow(own, selection.features)
        progress.advance(1)
        return stump

    @cached_property
    def _grower(self) -> StumpGrower:
        return StumpGrower(self.estimator, self.data, count_workers(self.n_jobs))

    def fit_round(
        self,
        member: Member,
        shares: np.ndarray,
        resamples: bool,
        output_weights: np.ndarray | None = None,
    ) -> StumpClassifier:
        """Grow a stump on the bins that all rounds share."""
        stump = copy.copy(self.estimator)
        weights = draw_counts(shares, member.seed) if resamples else shares
        self._grower.grow(stump, weights)
        return stump

    def boost(
        self,
        member: Member,
        shares: np.ndarray,
        resamples: bool,
        transform: Transform | None,
    ) -> Round:
        """Work on leaves x classes, since all the rows of such a cell fare alike."""
        stump, grower = copy.copy(self.estimator), self._grower
        weights = draw_counts(shares, member.seed) if resamples else shares
        sides, tally = grower.grow(stump, weights)
        if resamples:
            tally = grower.labels.tally(sides, shares)
        leaves = stump.leaf_probabilities_
        wrong = 1 - ballots_of(leaves, None)
        losses = wrong if transform is None else -transform(leaves)
        error = float((tally * wrong).sum())
        return Round(stump, error, grower.labels.look_up(sides, losses))
