"""Trees as members. They grow on one binned table, and predict in one pass over the rows."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from typing import Self

import numpy as np
from sklearn.base import clone

from ..._base.data.plan import Member
from ..._base.data.training_data import TrainingData
from ..._base.members import Round, Trainer, Transform, ballots_of
from ..._base.parallel.tasks import Progress, count_workers, run_tasks
from ..._base.types import Rows
from ..._tables.encodings.features import FeatureRows
from ..members import TableMembers, as_rows
from .estimators import BaseTree
from .grower import Grown, TreeGrower
from .nodes import Placed, find_leaves, sum_trees


class TreeMembers(TableMembers):
    """Trees, whose answers are worked out for each leaf and not for each row."""

    def _add_up(
        self,
        indices: Sequence[int],
        tables: list[np.ndarray],
        X: Rows,
        n_threads: int = 1,
    ) -> np.ndarray:
        """Add up the rows of these members' tables that stand for the rows' leaves."""
        X, trees = as_rows(X), [self.estimators[i]._nodes_ for i in indices]
        rows = self._shared_rows(X)
        if rows is None:
            parts = (
                sum_trees([Placed(nodes)], [table], self._own_rows(i, X).matrix)
                for i, nodes, table in zip(indices, trees, tables, strict=True)
            )
            return np.asarray(sum(parts))
        features_of = rows.features.features_of
        placed = [
            Placed(nodes, features_of(self.features[i]))
            for i, nodes in zip(indices, trees, strict=True)
        ]
        return sum_trees(placed, tables, rows.matrix, n_threads)

    def _values(self, index: int) -> np.ndarray:
        values = self.estimators[index]._nodes_.values
        return values if self.classes is None else self._aligned(index, values, 0.0)

    def _shaped(self, sums: np.ndarray) -> np.ndarray:
        return self.estimators[0]._numbers(sums) if self.classes is None else sums

    def answer(self, index: int, X: Rows, **params: object) -> np.ndarray:
        """Return one tree's probabilities or numbers."""
        return self._shaped(self._add_up([index], [self._values(index)], X))

    def vote(self, index: int, X: Rows) -> np.ndarray:
        """Return one tree's predicted class as a one-hot matrix."""
        return self.ballot(index, X, None)

    def ballot(self, index: int, X: Rows, transform: Transform | None) -> np.ndarray:
        """Return one tree's numbers, its vote, or its transformed probabilities."""
        if self.classes is None:
            return self.answer(index, X)
        return self._add_up([index], [self._ballots(index, transform)], X)

    def _ballots(self, index: int, transform: Transform | None) -> np.ndarray:
        return np.ascontiguousarray(ballots_of(self._values(index), transform))

    def mean(self, X: Rows, combine: str = "mean", **params: object) -> np.ndarray:
        """Return the mean of the trees' answers or votes, in one pass."""
        everyone = range(len(self))
        votes = combine == "vote" and self.classes is not None
        tables = [
            self._ballots(i, None) if votes else self._values(i) for i in everyone
        ]
        sums = self._add_up(everyone, tables, X, count_workers(self.n_jobs))
        return self._shaped(sums) / len(self)

    def weighted_sum(
        self, X: Rows, weights: np.ndarray, transform: Transform | None
    ) -> np.ndarray:
        """Add up the weighted ballots in one pass."""
        everyone = range(len(self))
        tables = [weights[i] * self._ballots(i, transform) for i in everyone]
        return self._add_up(everyone, tables, X, count_workers(self.n_jobs))


def _grow_member(
    shared: tuple[TreeGrower, np.ndarray | None], member: Member, progress: Progress
) -> tuple[Grown, np.ndarray | None]:
    """Return a member's tree and its columns. A row drawn twice weighs twice as much."""
    (grower, weights), selection = shared, member.select()
    weights = selection.counted_weights(weights, grower.table.codes.shape[1])
    grown = grower.grow(weights, selection.features, member.seed, progress)
    progress.advance(1)
    return grown, selection.features


class TreeTrainer(Trainer):
    """Bins the table once, and grows trees on it on threads."""

    members = TreeMembers

    def __init__(
        self, estimator: BaseTree, data: TrainingData, n_jobs: int | None
    ) -> None:
        rows = self.read_rows(estimator, data)
        super().__init__(clone(estimator), replace(data, X=rows), n_jobs)
        settings, n_threads = self.estimator._settings(), count_workers(n_jobs)
        self.grower = TreeGrower(settings, self.data, n_threads)

    @staticmethod
    def read_rows(estimator: BaseTree, data: TrainingData) -> FeatureRows:
        """Learn how to read the table, and read it."""
        estimator._check_parameters()
        return estimator._read_training_rows(replace(data, X=as_rows(data.X)))

    @classmethod
    def for_boosting(
        cls, estimator: BaseTree, data: TrainingData, n_jobs: int | None
    ) -> Self:
        """Prepare for rounds. The data's weights place the bins, and no more."""
        data = replace(data, weights=None, draw_weights=data.weights)
        return cls(estimator, data, n_jobs)

    def fit(self, plan: Sequence[Member], verbose: int = 0) -> list[BaseTree]:
        """Return a tree for each entry of the plan."""
        shared = self.grower, self.data.weights
        n_jobs = self.n_jobs if len(plan) > 1 else 1
        with Progress(len(plan), "member", verbose) as progress:
            results = run_tasks(
                _grow_member, shared, plan, n_jobs, progress, lambda _: 1
            )
        pairs = zip(plan, results, strict=True)
        return [self._tree(member.seed, *result) for member, result in pairs]

    def _tree(self, seed: int, grown: Grown, columns: np.ndarray | None) -> BaseTree:
        tree: BaseTree = copy.copy(self.estimator)
        tree.random_state = seed
        tree._adopt_targets(self.data)
        tree._adopt(grown, self.data.X.features, columns)
        return tree

    def boost(
        self,
        member: Member,
        shares: np.ndarray,
        resamples: bool,
        transform: Transform | None,
    ) -> Round:
        """Work on the tree's values, so that no matrix of rows x classes is made."""
        tree, y = self.fit_round(member, shares, resamples), self.data.y
        nodes, matrix = tree._nodes_, self.data.X.matrix
        places = nodes.children[find_leaves(nodes, matrix, count_workers(self.n_jobs))]
        wrong = (nodes.values.argmax(axis=1)[places] != y).astype(np.float64)
        losses = wrong if transform is None else -transform(nodes.values)[places, y]
        return Round(tree, float((shares * wrong).sum()), losses)
