"""A trained decision tree, and trees that predict in one pass over the rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ..._base.models.ensemble import Ensemble, Transform
from ..._base.parallel.tasks import count_workers
from ..._base.stored import expect_array, expect_shares, record
from ..._base.types import Matrix, Rows
from ..members import LeafEnsemble, LeafModel, as_rows
from .nodes import Nodes, Placed, find_leaves, sum_trees


@record
@dataclass(frozen=True, eq=False)
class TreeModel(LeafModel):
    """A tree's nodes, and each column's share of the impurity that they removed."""

    nodes: Nodes
    importances: np.ndarray

    @classmethod
    def ensemble(cls, models: Sequence[Self]) -> Ensemble:
        """Gather trees."""
        return Forest(models)

    @property
    def leaf_values(self) -> np.ndarray:
        """Means, or shares of the classes. Leaves may share a row."""
        return self.nodes.values

    def scores(self, rows: Matrix, n_threads: int = 1) -> np.ndarray:
        """Return the values of the rows' leaves."""
        return sum_trees([Placed(self.nodes)], [self.nodes.values], rows, n_threads)

    def value_places(self, rows: Matrix, n_threads: int = 1) -> np.ndarray:
        """Return the place in `leaf_values` of each row's leaf."""
        return self.nodes.children[find_leaves(self.nodes, rows, n_threads)]

    def check_stored(self, n_inputs: int, n_outputs: int) -> None:
        """Refuse what a file gave, unless it leads from so many inputs to so many scores."""
        n_columns = self.own_features.schema.n_columns
        expect_array(self.importances, "feature_importances_", "f", n_columns)
        self.nodes.check_stored(n_inputs, n_outputs)
        if self.classes is not None:
            expect_shares(self.nodes.values, "values", None, None)


@dataclass(frozen=True, eq=False)
class Forest(LeafEnsemble):
    """Trees, down all of which each block of rows is sent."""

    models: Sequence[TreeModel]

    def mean(
        self, rows: Rows, combine: str = "mean", n_jobs: int | None = 1
    ) -> np.ndarray:
        """Return the mean of the trees' answers or votes, in one pass."""
        indices = range(len(self))
        if combine == "vote":
            values = [self._leaf_ballots(index, None) for index in indices]
        else:
            values = [self._values(index) for index in indices]
        return self._add_up(indices, values, rows, count_workers(n_jobs)) / len(self)

    def weighted_sum(
        self,
        rows: Rows,
        weights: np.ndarray,
        transform: Transform | None,
        n_jobs: int | None = 1,
    ) -> np.ndarray:
        """Add up the weighted ballots in one pass."""
        indices = range(len(self))
        values = [weights[i] * self._leaf_ballots(i, transform) for i in indices]
        return self._add_up(indices, values, rows, count_workers(n_jobs))

    def _look_up(self, index: int, rows: Rows, values: np.ndarray) -> np.ndarray:
        return self._add_up([index], [values], rows)

    def _add_up(
        self,
        indices: Sequence[int],
        values: list[np.ndarray],
        rows: Rows,
        n_threads: int = 1,
    ) -> np.ndarray:
        """Add up, of values that stand in for these trees' own, those of the rows' leaves."""
        rows = as_rows(rows)
        shared = self._shared_rows(rows)
        if shared is None:
            parts = (
                sum_trees(
                    [Placed(self.models[i].nodes)], [own], self._own_matrix(i, rows)
                )
                for i, own in zip(indices, values, strict=True)
            )
            return np.asarray(sum(parts))
        inputs_of = shared.features.features_of
        placed = [
            Placed(self.models[i].nodes, inputs_of(self.features_of(i)))
            for i in indices
        ]
        return sum_trees(placed, values, shared.matrix, n_threads)
