"""The columns that boosted trees test: the table's own, and its levels' mean targets.

A test can set one level of a category apart from the rest. The means put the levels in
order, so that a test can also part those with a low target from those with a high one.
"""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from .._base.data import TrainingData
from .._base.folds import make_folds
from .._base.stored import expect, expect_array, record
from .._tables.binning import MAX_VALUE_BINS, Bins, between, bin_matrix, choose_cuts
from .._tables.schema import Schema
from .._tables.target_means import class_targets, level_means, number_targets

MAX_LEVELS = 1 << 20
FEW_LEVELS = 4  # tests of single levels part so few in any way
N_FOLDS = 5
MEAN_BINS = 32  # finer ones would let trees read a row's fold, and so its target


@record
@dataclass(frozen=True)
class LevelMeans:
    """One mean target for each level of a column, and last for a missing or new level."""

    column: int
    target: int
    means: np.ndarray
    thresholds: np.ndarray

    def codes(self, means: np.ndarray, levels: np.ndarray) -> np.ndarray:
        """Bin these means, or others of the same levels, for some rows."""
        return np.searchsorted(self.thresholds, means).astype(np.uint8)[levels]


@record
@dataclass(frozen=True)
class TreeInputs:
    """How a raw table becomes codes: a column for each of its own, and then the means.

    A level that is too rare to have a bin of its own still has its means.
    """

    bins: Bins
    means: list[LevelMeans]

    @property
    def schema(self) -> Schema:
        """How the table's columns are read."""
        return self.bins.schema

    @property
    def sources(self) -> np.ndarray:
        """The table's column that each column of codes comes from."""
        return np.array(
            [*range(self.schema.n_columns), *(m.column for m in self.means)]
        )

    @property
    def is_category(self) -> np.ndarray:
        """Whether each column's codes are levels, which have no order."""
        return np.isin(np.arange(len(self.sources)), list(self.schema.levels))

    def codes(self, matrix: Any, n_threads: int = 1) -> np.ndarray:
        """Return columns x rows for the rows of ``schema.matrix(X)``."""
        return self.with_means(self.bins.codes(matrix, n_threads), matrix)

    def with_means(self, codes: np.ndarray, matrix: Any) -> np.ndarray:
        """Append the codes of the means to those of the table's own columns."""
        if not self.means:
            return codes
        levels = self._levels(matrix)
        return np.vstack(
            [codes, *(m.codes(m.means, levels[m.column]) for m in self.means)]
        )

    def learn_means(self, data: TrainingData, rows: np.ndarray) -> Self:
        """Return the inputs with means from some rows. X is the schema's matrix."""
        if not (levels := self._levels(data.X)):
            return self
        data, found = _with_standard_targets(data), []
        for column, own in levels.items():
            n_levels = len(self.schema.levels[column]) + 1
            table = level_means(data, own, n_levels, rows)
            masses = np.bincount(own[rows], minlength=n_levels)
            found += [
                LevelMeans(column, target, means, _thresholds(means, masses))
                for target, means in enumerate(np.ascontiguousarray(table.T))
            ]
        return replace(self, means=found)

    def cross_fit(
        self, codes: np.ndarray, data: TrainingData, rows: np.ndarray, seed: int
    ) -> None:
        """Recode the means of the training rows, so that none rests on the row's own target."""
        if not self.means:
            return
        levels, folds = (
            self._levels(data.X),
            make_folds(data, rows, N_FOLDS, seed, True),
        )
        data = _with_standard_targets(data)
        codes[self.schema.n_columns :, rows] = 0  # as they stay, if there are no folds
        for others, own in folds:
            for place, one in enumerate(self.means, self.schema.n_columns):
                if one.target == 0:
                    table = level_means(
                        data, levels[one.column], len(one.means), others
                    )
                codes[place, own] = one.codes(
                    table[:, one.target], levels[one.column][own]
                )

    def _levels(self, matrix: Any) -> dict[int, np.ndarray]:
        """Return the rows' level numbers, in each column that has means."""
        return {
            column: np.nan_to_num(matrix[:, column], nan=len(labels)).astype(np.intp)
            for column, labels in self.schema.levels.items()
            if len(labels) > FEW_LEVELS
        }

    def check_stored(self, n_columns: int) -> None:
        """Refuse damaged inputs."""
        self.bins.check_stored(n_columns)
        for one in self.means:
            n_levels = len(self.schema.levels.get(one.column, ()))
            expect(n_levels > FEW_LEVELS, "a column that has no means is given some")
            expect_array(one.means, "means", "f", n_levels + 1)
            n_cuts = len(expect_array(one.thresholds, "thresholds", "f", None))
            is_sorted = (np.diff(one.thresholds) > 0).all()
            expect(is_sorted and n_cuts < MAX_VALUE_BINS, "the means' bins are damaged")


def learn_inputs(
    data: TrainingData, categorical_features: Any, max_bins: int, n_threads: int
) -> tuple[TreeInputs, Any, np.ndarray]:
    """Return inputs that have no means yet, with the training table's matrix and codes."""
    schema, matrix = data.X.learn(categorical_features, data.weights, MAX_LEVELS)
    table = bin_matrix(schema, matrix, data.weights, max_bins, n_threads)
    return TreeInputs(table.bins, []), matrix, table.codes


def _with_standard_targets(data: TrainingData) -> TrainingData:
    standardize = number_targets if data.classes is None else class_targets
    return replace(data, y=standardize(data.y))


def _thresholds(means: np.ndarray, masses: np.ndarray) -> np.ndarray:
    values, places = np.unique(means, return_inverse=True)
    cuts = choose_cuts(np.bincount(places, masses + 1e-3), MEAN_BINS)
    return between(values[cuts], values[cuts + 1])
