"""Training rows, binned once, on which any number of stumps grow."""

from typing import NamedTuple

import numpy as np

from ..._base.checks.arguments import FLOAT32_MAX
from ..._base.data.training_data import TrainingData
from ..._base.parallel.tasks import map_on_threads
from ..._base.types import Matrix
from ..._core.trees.stump import Labels, Search
from ..._tables.encodings.binning import near_one
from .blocks import column_blocks
from .model import NO_LEVEL, StumpModel, tested_values

# Scores this close, as a share of all the weight, are tied: only rounding parts them.
TIE = 1e-12


class StumpSettings(NamedTuple):
    """The parameters that govern the search for a split."""

    criterion: str
    max_bins: int | None


def grow_stump(
    data: TrainingData, settings: StumpSettings, columns: np.ndarray | None = None
) -> StumpModel:
    """Grow one stump on some columns of `FeatureRows`, which all have weight."""
    weights = np.ones(len(data)) if data.weights is None else near_one(data.weights)
    stump, _, _ = StumpGrower(settings, data, columns=columns).grow(weights)
    return stump


class StumpGrower:
    """Some columns of `FeatureRows`, prepared once, on which stumps grow under any weights."""

    def __init__(
        self,
        settings: StumpSettings,
        data: TrainingData,
        n_threads: int = 1,
        columns: np.ndarray | None = None,
    ) -> None:
        self.by_gini = settings.criterion == "gini"
        self.classes = data.classes
        self.labels = Labels(data.y, data.n_classes)
        self.features = data.X.features
        self.columns = columns
        self.n_threads = n_threads
        own = self.features.on_columns(columns)
        chosen = self.features.features_of(columns)
        matrix = data.X.matrix if chosen is None else data.X.matrix[:, chosen]
        self.sources = own.sources
        matrix, self.tests = _with_indicators(matrix, own.levels)
        self.all_left = np.zeros(len(data), np.uint8)
        weights = None if data.weights is None else near_one(data.weights)
        self.blocks = column_blocks(
            _missing_first(matrix),
            weights,
            data.n_classes,
            settings.max_bins,
            n_threads,
        )

    def grow(self, weights: np.ndarray) -> tuple[StumpModel, np.ndarray, np.ndarray]:
        """Return a stump, each row's leaf, and the weights as leaves x classes."""
        totals = self.labels.tally(self.all_left, weights)[0]
        best, threshold, sides = self._best_split(weights, totals, self.by_gini)
        tally = self.labels.tally(sides, weights)
        leaves = np.where(tally.any(axis=1, keepdims=True), tally, totals)
        column, feature, level = -1, 0, NO_LEVEL
        if best >= 0:
            feature, level = self.tests[best].tolist()
            column = int(self.sources[feature])
        stump = StumpModel(
            self.features,
            self.columns,
            self.classes,
            column,
            feature,
            level,
            threshold,
            leaves / leaves.sum(axis=1, keepdims=True),
        )
        return stump, sides, tally

    def _best_split(
        self, weights: np.ndarray, totals: np.ndarray, by_gini: bool
    ) -> tuple[int, float, np.ndarray]:
        tolerance = TIE * totals.sum()
        search = Search(self.labels, weights, totals, by_gini, tolerance)
        found = map_on_threads(lambda b: b.best(search), self.blocks, self.n_threads)
        # The score to beat is that of no split.
        best = (totals**2).sum() / totals.sum() if by_gini else totals.max()
        chosen = None
        for block, (score, feature, cut) in zip(self.blocks, found, strict=True):
            if score > best + tolerance:
                best, chosen = score, (block, feature, cut)
        if chosen is None:
            return -1, 0.0, self.all_left
        block, feature, cut = chosen
        threshold, above = block.split(feature, cut)
        return block.first + feature, threshold, above.view(np.uint8)


def _with_indicators(
    matrix: Matrix, levels: dict[int, list[str]]
) -> tuple[Matrix, np.ndarray]:
    """Replace each category's codes by indicators. List each new column's feature and level."""
    n_features = matrix.shape[1]
    if not levels:
        return matrix, np.column_stack(
            [np.arange(n_features), np.full(n_features, NO_LEVEL)]
        )
    tests = []
    for feature in range(n_features):
        codes = range(len(levels.get(feature, ()))) or [NO_LEVEL]
        tests += [(feature, code) for code in codes]
    inputs, tested_codes = map(list, zip(*tests, strict=True))
    return tested_values(matrix, inputs, tested_codes).T, np.array(tests)


def _missing_first(matrix: Matrix) -> Matrix:
    """Put missing values below all others, since the search takes no NaN."""
    values = matrix if isinstance(matrix, np.ndarray) else matrix.data
    if not np.isnan(values.min(initial=0)):
        return matrix
    matrix = matrix.copy()
    values = matrix if isinstance(matrix, np.ndarray) else matrix.data
    values[np.isnan(values)] = -FLOAT32_MAX
    return matrix
