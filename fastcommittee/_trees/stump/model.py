"""A trained stump, and stumps that predict in one pass over the rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ..._base.checks.validation import row_blocks
from ..._base.models.ensemble import Ensemble, Transform, ballots_of
from ..._base.parallel.tasks import count_workers, map_on_threads
from ..._base.stored import expect, expect_count, expect_shares, record
from ..._base.types import Matrix, Rows
from ..._core.trees.stump import sum_leaves
from ..members import LeafEnsemble, LeafModel

MAX_LEVELS = 32  # of a category, each of which is searched as a column of its own
NO_LEVEL = -1


@record
@dataclass(frozen=True, eq=False)
class StumpModel(LeafModel):
    """One split. An estimator hands ``probabilities`` to its user, who may edit them.

    Attributes
    ----------
    column : int
        Which of its columns is split, or -1 if no split helps.
    feature : int
        The feature that is read, among those of its own columns.
    level : int
        The code that goes to the second leaf, or `NO_LEVEL` for a number.
    threshold : float
        A number above this goes to the second leaf.
    probabilities : ndarray of shape (2, n_classes)
    """

    column: int
    feature: int
    level: int
    threshold: float
    probabilities: np.ndarray

    @classmethod
    def ensemble(cls, models: Sequence[Self]) -> Ensemble:
        """Gather stumps."""
        return StumpEnsemble(models)

    @property
    def leaf_values(self) -> np.ndarray:
        """The classes' shares in the two leaves."""
        return self.probabilities

    def scores(self, rows: Matrix, n_threads: int = 1) -> np.ndarray:
        """Return the probabilities in the rows' leaves."""
        return self.probabilities[self.leaves(rows)]

    def leaves(self, rows: Matrix, inputs: np.ndarray | None = None) -> np.ndarray:
        """Return 0 or 1 for each row. ``inputs`` places its features in a wider matrix."""
        place = self.feature if inputs is None else inputs[self.feature]
        (values,) = _columns(rows, [place])
        if self.level != NO_LEVEL:
            return (values == self.level).astype(np.intp)
        return (values > self.threshold).astype(np.intp)

    def check_stored(self, n_inputs: int, n_outputs: int) -> None:
        """Refuse what a file gave, unless it leads from so many inputs to so many scores."""
        features = self.own_features
        expect_count(self.column, "feature_", -1, features.schema.n_columns - 1)
        expect_count(self.feature, "the split's feature", 0, n_inputs - 1)
        is_own = features.sources[self.feature] == max(self.column, 0)
        expect(is_own, "feature_ is not the column that it reads")
        n_levels = min(len(features.levels.get(self.feature, ())), MAX_LEVELS)
        expect_count(self.level, "the split's level", NO_LEVEL, n_levels - 1)
        expect_shares(self.probabilities, "leaf_probabilities_", 2, n_outputs)


@dataclass(frozen=True, eq=False)
class StumpEnsemble(LeafEnsemble):
    """Stumps, of which those that test one feature share its column."""

    models: Sequence[StumpModel]

    def weighted_sum(
        self,
        rows: Rows,
        weights: np.ndarray,
        transform: Transform | None,
        n_jobs: int | None = 1,
    ) -> np.ndarray:
        """Add up the weighted ballots in one pass."""
        shared = self._shared_rows(rows)
        if shared is None or self.features is not None:
            return super().weighted_sum(rows, weights, transform, n_jobs)
        shares = np.array([self._values(index) for index in range(len(self))])
        leaves = weights[:, np.newaxis, np.newaxis] * ballots_of(shares, transform)
        return sum_stumps(self.models, leaves, shared.matrix, count_workers(n_jobs))

    def _look_up(self, index: int, rows: Rows, values: np.ndarray) -> np.ndarray:
        stump, shared = self.models[index], self._shared_rows(rows)
        if shared is None:
            return values[stump.leaves(self._own_matrix(index, rows))]
        inputs = shared.features.features_of(self.features_of(index))
        return values[stump.leaves(shared.by_column, inputs)]


def tested_values(
    matrix: Matrix, inputs: Sequence[int], levels: Sequence[int]
) -> np.ndarray:
    """Return tests x rows: each feature's values, or the indicator of one of its levels."""
    columns = _columns(matrix, inputs)
    for index, level in enumerate(levels):
        if level != NO_LEVEL:
            columns[index] = columns[index] == level
    return columns


def sum_stumps(
    stumps: Sequence[StumpModel], leaves: np.ndarray, X: Matrix, n_threads: int = 1
) -> np.ndarray:
    """Add up what the rows' leaves are worth (stumps x 2 x classes), in one pass."""
    tests: dict[tuple[int, int], int] = {}
    places = [tests.setdefault((one.feature, one.level), len(tests)) for one in stumps]
    features = np.array(places, np.int32)
    used, levels = map(list, zip(*tests, strict=True))
    thresholds = np.array([stump.threshold for stump in stumps], np.float64)
    scores = np.empty((X.shape[0], leaves.shape[2]))
    if not isinstance(X, np.ndarray):
        X, used = X[:, used].tocsr(), list(range(len(used)))

    def fill(rows: slice) -> None:
        columns = tested_values(X[rows], used, levels)
        scores[rows] = sum_leaves(columns, features, thresholds, leaves).T

    # A row costs its columns and scores in memory, and its leaves in time.
    row_size = 8 * (len(used) + leaves.shape[2]) + leaves.size // 64
    map_on_threads(fill, row_blocks(X.shape[0], row_size), n_threads)
    return scores


def _columns(X: Matrix, features: Sequence[int] | np.ndarray) -> np.ndarray:
    """Return features x rows in float64, the precision of the thresholds."""
    part = X[:, features]
    part = part if isinstance(part, np.ndarray) else part.toarray()
    return np.ascontiguousarray(part.T, np.float64)
