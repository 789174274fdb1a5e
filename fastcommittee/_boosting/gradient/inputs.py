"""The columns that boosted trees test: the table's own, and its levels' mean targets.

A test can set one level of a category apart from the rest. The means put the levels in
order, so that a test can also part those with a low target from those with a high one.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..._base.data.folds import make_folds
from ..._base.data.training_data import TrainingData
from ..._base.stored import expect, expect_array, record
from ..._base.types import Matrix
from ..._tables.encodings.binning import MAX_VALUE_BINS, Bins, mean_thresholds
from ..._tables.encodings.features import FeatureMap
from ..._tables.encodings.level_order import find_codes, wide_columns
from ..._tables.encodings.target_means import (
    cross_fitted_means,
    level_means,
    summed,
    target_sums,
)

MAX_LEVELS = 1 << 20
FEW_LEVELS = 4  # tests of single levels part so few in any way
FEW_CODES = 100  # thresholds part so few whole numbers nearly as well as their means do
N_FOLDS = 5


@record
@dataclass(frozen=True)
class LevelMeans:
    """One mean target for each level of a column, and last for a missing or new level.

    The target is a sum of the outputs, or of the classes' indicators, by ``factors``.
    """

    column: int
    factors: np.ndarray
    means: np.ndarray
    thresholds: np.ndarray

    def codes(self, levels: np.ndarray) -> np.ndarray:
        """Bin the means of some rows' levels."""
        return np.searchsorted(self.thresholds, self.means).astype(np.uint8)[levels]


@record
@dataclass(frozen=True)
class TreeInputs:
    """How a raw table becomes codes: a column for each feature, and then the means.

    A level that is too rare to have a bin of its own still has its means. By the
    fingerprints in ``seen_texts``, a warm start knows the rows that text scores came from.
    Whole numbers that are codes get means too. Their levels are in ``coded_numbers``,
    ascending, by the place of their column.
    """

    bins: Bins
    means: list[LevelMeans]
    seen_texts: dict[int, np.ndarray]
    coded_numbers: dict[int, np.ndarray]

    @property
    def features(self) -> FeatureMap:
        """How the table's columns are read."""
        return self.bins.features

    @property
    def sources(self) -> np.ndarray:
        """The table's column that each column of codes comes from."""
        return np.array([*self.features.sources, *(m.column for m in self.means)])

    @property
    def is_category(self) -> np.ndarray:
        """Whether each column's codes are levels, which have no order."""
        return np.isin(np.arange(len(self.sources)), list(self.features.levels))

    def relying_on(self, importances: np.ndarray) -> Self:
        """Check later batches only in the columns that matter to the trees."""
        features = self.features.relying_on(importances)
        return replace(self, bins=replace(self.bins, features=features))

    def codes(self, matrix: Matrix, n_threads: int = 1) -> np.ndarray:
        """Return columns x rows for the rows of a matrix of features."""
        return self.with_means(self.bins.codes(matrix, n_threads), matrix)

    def with_means(self, codes: np.ndarray, matrix: Matrix) -> np.ndarray:
        """Append the codes of the means to those of the table's own columns."""
        if not self.means:
            return codes
        levels = self._levels(matrix)
        return np.vstack([codes, *(m.codes(levels[m.column]) for m in self.means)])

    def learn_means(self, data: TrainingData, rows: np.ndarray) -> Self:
        """Return the inputs with means from some rows. X is the matrix of features."""
        inputs, found = replace(self, coded_numbers=self._find_codes(data)), []
        for column, levels in inputs._levels(data.X).items():
            n_levels = inputs._n_levels(column) + 1
            masses = np.bincount(levels[rows], minlength=n_levels)
            for factors in target_sums(data, rows):
                aimed = _aimed_at(data, factors)
                means = level_means(aimed, levels, n_levels, rows)[:, 0]
                thresholds = mean_thresholds(means, masses)
                found.append(LevelMeans(column, factors, means, thresholds))
        return replace(inputs, means=found)

    def _find_codes(self, data: TrainingData) -> dict[int, np.ndarray]:
        schema = self.features.schema
        numbers = wide_columns(data.X, FEW_CODES)
        if not schema.is_plain:
            places = {one.place for one in schema.fields if one.may_be_codes}
            numbers = {place: numbers[place] for place in sorted(places & {*numbers})}
        found = {}
        for place in find_codes(numbers, data, FEW_CODES):
            values = numbers[place][data.present].astype(np.float64)
            found[place] = np.unique(values[~np.isnan(values)])
        return found

    def cross_fit(
        self, codes: np.ndarray, data: TrainingData, rows: np.ndarray, seed: int
    ) -> None:
        """Recode the means of the training rows, so that none rests on the row's own target."""
        if not self.means:
            return
        all_levels = self._levels(data.X)
        folds = make_folds(data, rows, N_FOLDS, seed, adapts=True)
        for place, one in enumerate(self.means, self.features.n_features):
            aimed, levels = _aimed_at(data, one.factors), all_levels[one.column]
            means = cross_fitted_means(aimed, levels, len(one.means), folds)
            codes[place, rows] = np.searchsorted(one.thresholds, means[rows, 0])

    def _levels(self, matrix: Matrix) -> dict[int, np.ndarray]:
        """Return the rows' level numbers, in each column that has means."""
        # fmin turns NaN, a missing or new level, into the number after the last.
        levels = {
            column: np.fmin(matrix[:, column], len(labels)).astype(np.intp)
            for column, labels in self.features.levels.items()
            if len(labels) > FEW_LEVELS
        }
        for column, known in self.coded_numbers.items():
            values = matrix[:, [column]]
            values = values if isinstance(values, np.ndarray) else values.toarray()
            levels[column] = _places_among(known, values[:, 0])
        return levels

    def _n_levels(self, column: int) -> int:
        if column in self.coded_numbers:
            return len(self.coded_numbers[column])
        return len(self.features.levels.get(column, ()))

    def check_stored(self, n_columns: int) -> None:
        """Refuse damaged inputs."""
        self.bins.check_stored(n_columns)
        texts = self.features.term_weights.keys()
        expect(self.seen_texts.keys() == texts, "a text has no fingerprints")
        for fingerprints in self.seen_texts.values():
            expect_array(fingerprints, "seen_texts", "i", None)
        for column, known in self.coded_numbers.items():
            is_number = 0 <= column < n_columns and column not in self.features.levels
            rises = np.diff(expect_array(known, "coded_numbers", "f", None)) > 0
            expect(is_number and len(rises) and rises.all(), "its codes are damaged")
        for one in self.means:
            n_levels = self._n_levels(one.column)
            expect(n_levels > FEW_LEVELS, "a column that has no means is given some")
            expect_array(one.factors, "factors", "f", None)
            expect_array(one.means, "means", "f", n_levels + 1)
            n_cuts = len(expect_array(one.thresholds, "thresholds", "f", None))
            is_sorted = (np.diff(one.thresholds) > 0).all()
            expect(is_sorted and n_cuts < MAX_VALUE_BINS, "the means' bins are damaged")


def _places_among(known: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Return each value's place among ascending ones, or their number if it is not there."""
    places = np.searchsorted(known[:-1], values)
    return np.where(known[places] == values, places, len(known))


def _aimed_at(data: TrainingData, factors: np.ndarray) -> TrainingData:
    """Return the data with one column of targets, in units that a warm start shares."""
    return replace(data, y=summed(data, factors)[:, np.newaxis])
