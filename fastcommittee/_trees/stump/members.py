"""Stumps as members. Under boosting they share features that are binned once."""

import copy
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import clone

from ..._base.checks.validation import as_floats, check_features
from ..._base.data.plan import Member
from ..._base.data.training_data import TrainingData
from ..._base.members import (
    NumericMembers,
    Round,
    Trainer,
    Transform,
    ballots_of,
    draw_counts,
    take,
)
from ..._base.parallel.tasks import Progress, count_workers, run_tasks
from .estimator import StumpGrower, sum_stumps


class StumpMembers(NumericMembers):
    """Stumps, whose ballots are worked out for the two leaves and not for each row."""

    @staticmethod
    def check_rows(committee: Any, X: Any, as_given: bool = False) -> Any:
        """Check a committee's rows to predict, of which each stump reads one column."""
        X = check_features(committee, X)
        return X.tocsc() if sparse.issparse(X) else X

    def vote(self, index: int, X: Any) -> np.ndarray:
        """Return one stump's predicted class as a one-hot matrix."""
        return self.ballot(index, X, None)

    def ballot(self, index: int, X: Any, transform: Transform | None) -> np.ndarray:
        """Return one stump's vote, or its transformed probabilities."""
        stump = self.estimators[index]
        leaves = ballots_of(
            self._aligned(index, stump.leaf_probabilities_, 0), transform
        )
        return leaves[stump._leaves(take(X, None, self.features[index]))]

    def weighted_sum(
        self, X: Any, weights: np.ndarray, transform: Transform | None
    ) -> np.ndarray:
        """Add up the weighted ballots in one pass."""
        shares = np.array([stump.leaf_probabilities_ for stump in self.estimators])
        leaves = weights[:, np.newaxis, np.newaxis] * ballots_of(shares, transform)
        return sum_stumps(self.estimators, leaves, X, count_workers(self.n_jobs))


class StumpTrainer(Trainer):
    """Grows stumps on threads."""

    members = StumpMembers

    def __init__(self, estimator: Any, data: TrainingData, n_jobs: int | None) -> None:
        super().__init__(clone(estimator), data, n_jobs)
        self.estimator._check_parameters()

    @classmethod
    def for_boosting(
        cls, estimator: Any, data: TrainingData, n_jobs: int | None
    ) -> Self:
        """Prepare for rounds. The data's weights place the bins."""
        return cls(estimator, data.with_X(as_floats), n_jobs)

    def fit(self, plan: Sequence[Member], verbose: int = 0) -> list[Any]:
        """Return a stump for each entry of the plan, each binned on its own rows."""
        with Progress(len(plan), "member", verbose) as progress:
            fit_one = StumpTrainer._fit_one
            return run_tasks(fit_one, self, plan, self.n_jobs, progress, lambda _: 1)

    def _fit_one(self, member: Member, progress: Progress) -> Any:
        data, selection = self.data, member.select()
        weights = selection.counted_weights(data.weights, len(data))
        X = take(data.X, None, selection.features)
        stump = copy.copy(self.estimator).fit(X, data.labels, weights)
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
    ) -> Any:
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
