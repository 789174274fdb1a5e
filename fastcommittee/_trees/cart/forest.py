"""Trees as members. They grow on one binned table, and predict in one pass over the rows."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from sklearn.base import clone

from ..._base.data.plan import Member
from ..._base.data.training_data import TrainingData
from ..._base.members import Members, Round, Trainer, Transform, ballots_of
from ..._base.parallel.tasks import Progress, count_workers, run_tasks
from ..._tables.raw_rows import RawRows, check_raw_rows
from ..._tables.schema import Schema
from .grower import Grown, TreeGrower
from .nodes import Placed, find_leaves, sum_trees


def _as_rows(X: Any) -> RawRows:
    return X if isinstance(X, RawRows) else RawRows(X)


class TreeMembers(Members):
    """Trees, whose answers are worked out for each leaf and not for each row."""

    has_finer_logs = False

    @staticmethod
    def check_training_rows(
        committee: Any, X: Any, *, reset: bool, as_given: bool = False
    ) -> Any:
        """Keep a data frame as it is, since its types say which columns are categories."""
        return check_raw_rows(committee, X, reset=reset)

    @staticmethod
    def check_rows(committee: Any, X: Any, as_given: bool = False) -> Any:
        """Check a committee's rows to predict, which are read once for all the trees."""
        return check_raw_rows(committee, X)

    @cached_property
    def _shared_schema(self) -> Schema | None:
        """How all the trees read the whole table, if they agree, as after one fit they do."""
        schema = self.estimators[0]._schema_
        for tree, columns in zip(self.estimators, self.features, strict=True):
            is_of_a_part = columns is not None and tree._columns_ is None
            if tree._schema_.fields != schema.fields or (
                is_of_a_part and schema.fields
            ):
                return None
        return schema

    def _add_up(
        self,
        indices: Sequence[int],
        tables: list[np.ndarray],
        X: Any,
        n_threads: int = 1,
    ) -> np.ndarray:
        """Add up the rows of these members' tables that stand for the rows' leaves."""
        X, trees = _as_rows(X), [self.estimators[i] for i in indices]
        if self._shared_schema is None:
            parts = (
                sum_trees([Placed(tree._nodes_)], [table], self._own_matrix(i, X))
                for i, tree, table in zip(indices, trees, tables, strict=True)
            )
            return np.asarray(sum(parts))
        matrix = X.matrix(Schema(X.shape[1], self._shared_schema.fields))
        placed = [Placed(self.estimators[i]._nodes_, self.features[i]) for i in indices]
        return sum_trees(placed, tables, matrix, n_threads)

    def _own_matrix(self, index: int, X: RawRows) -> Any:
        columns = self.features[index]
        own = X if columns is None else X[:, columns]
        return own.matrix(self.estimators[index]._own_schema())

    def _values(self, index: int) -> np.ndarray:
        values = self.estimators[index]._nodes_.values
        return values if self.classes is None else self._aligned(index, values, 0.0)

    def _shaped(self, sums: np.ndarray) -> np.ndarray:
        return self.estimators[0]._numbers(sums) if self.classes is None else sums

    def answer(self, index: int, X: Any, **params: Any) -> np.ndarray:
        """Return one tree's probabilities or numbers."""
        return self._shaped(self._add_up([index], [self._values(index)], X))

    def vote(self, index: int, X: Any) -> np.ndarray:
        """Return one tree's predicted class as a one-hot matrix."""
        return self.ballot(index, X, None)

    def ballot(self, index: int, X: Any, transform: Transform | None) -> np.ndarray:
        """Return one tree's numbers, its vote, or its transformed probabilities."""
        if self.classes is None:
            return self.answer(index, X)
        return self._add_up([index], [self._ballots(index, transform)], X)

    def _ballots(self, index: int, transform: Transform | None) -> np.ndarray:
        return np.ascontiguousarray(ballots_of(self._values(index), transform))

    def mean(self, X: Any, combine: str = "mean", **params: Any) -> np.ndarray:
        """Return the mean of the trees' answers or votes, in one pass."""
        everyone = range(len(self))
        votes = combine == "vote" and self.classes is not None
        tables = [
            self._ballots(i, None) if votes else self._values(i) for i in everyone
        ]
        sums = self._add_up(everyone, tables, X, count_workers(self.n_jobs))
        return self._shaped(sums) / len(self)

    def weighted_sum(
        self, X: Any, weights: np.ndarray, transform: Transform | None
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

    def __init__(self, estimator: Any, data: TrainingData, n_jobs: int | None) -> None:
        super().__init__(clone(estimator), replace(data, X=_as_rows(data.X)), n_jobs)
        self.estimator._check_parameters()
        settings, n_threads = self.estimator._settings(), count_workers(n_jobs)
        self.grower = TreeGrower(settings, self.data, n_threads)

    @classmethod
    def for_boosting(
        cls, estimator: Any, data: TrainingData, n_jobs: int | None
    ) -> Self:
        """Prepare for rounds. The data's weights place the bins, and no more."""
        data = replace(data, weights=None, draw_weights=data.weights)
        return cls(estimator, data, n_jobs)

    def fit(self, plan: Sequence[Member], verbose: int = 0) -> list[Any]:
        """Return a tree for each entry of the plan."""
        shared = self.grower, self.data.weights
        n_jobs = self.n_jobs if len(plan) > 1 else 1
        with Progress(len(plan), "member", verbose) as progress:
            results = run_tasks(
                _grow_member, shared, plan, n_jobs, progress, lambda _: 1
            )
        pairs = zip(plan, results, strict=True)
        return [self._tree(member.seed, *result) for member, result in pairs]

    def _tree(self, seed: int, grown: Grown, columns: np.ndarray | None) -> Any:
        tree, names = copy.copy(self.estimator), self.data.X.names
        tree.random_state = seed
        tree._adopt_targets(self.data)
        tree._adopt(grown, self.grower.table.bins.schema, columns)
        if names is not None:
            tree.feature_names_in_ = names if columns is None else names[columns]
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
        nodes, matrix = tree._nodes_, self.data.X.matrix(tree._schema_)
        places = nodes.children[find_leaves(nodes, matrix, count_workers(self.n_jobs))]
        wrong = (nodes.values.argmax(axis=1)[places] != y).astype(np.float64)
        losses = wrong if transform is None else -transform(nodes.values)[places, y]
        return Round(tree, float((shares * wrong).sum()), losses)
