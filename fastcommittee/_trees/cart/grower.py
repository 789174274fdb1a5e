"""Training rows, binned once, on which any number of trees grow."""

import math
from numbers import Integral
from typing import NamedTuple

import numpy as np

from ..._base.checks.validation import present_rows
from ..._base.data.training_data import TrainingData
from ..._base.data.varying import varying_columns
from ..._base.parallel.tasks import Progress
from ..._core.trees.grower import GrowthData, NodeGrower
from ..._core.trees.walker import LEAF
from ..._tables.encodings.binning import bin_matrix, fine_tailed_edges
from .model import TreeModel
from .nodes import Nodes

BUDGET = 1 << 23  # values read in one compiled call: some tens of milliseconds
# Targets are scaled to about 2 ** this, which is exact. Their squares then stay finite, and
# those of far smaller differences stay above 0.
TARGET_EXPONENT = 300
NO_LIMIT = 2**31 - 1


class GrowthSettings(NamedTuple):
    """The parameters that govern a tree's growth, as the user gave them."""

    criterion: str
    max_depth: int | None
    min_samples_leaf: float
    max_features: float | str | None
    max_bins: int
    splitter: str = "best"

    def min_leaf(self, weights: np.ndarray) -> int:
        """Return the fewest rows that a leaf may have."""
        if isinstance(self.min_samples_leaf, Integral):
            return min(int(self.min_samples_leaf), NO_LIMIT)
        return math.ceil(self.min_samples_leaf * np.count_nonzero(weights))

    def n_tried(self, n_features: int) -> int:
        """Return the number of features that a split tries."""
        chosen = self.max_features
        if isinstance(chosen, str):
            chosen = int({"sqrt": math.sqrt, "log2": math.log2}[chosen](n_features))
        elif not isinstance(chosen, Integral):
            chosen = n_features if chosen is None else int(chosen * n_features)
        return min(max(int(chosen), 1), n_features)


class TreeGrower:
    """The binned rows and their targets. Threads may share it, and processes copy it.

    The data's X is `FeatureRows`, and its weights place the bins.
    """

    def __init__(
        self, settings: GrowthSettings, data: TrainingData, n_threads: int = 1
    ) -> None:
        weights = data.weights if data.draw_weights is None else data.draw_weights
        self.settings, self.classes, self.shift = settings, data.classes, 0
        if data.classes is None:
            self.targets, self.n_outputs = self._scaled(data.y, weights)
        else:
            self.targets, self.n_outputs = data.y, len(data.classes)
        self.table = bin_matrix(
            data.X, weights, settings.max_bins, n_threads, spacing=fine_tailed_edges
        )
        self.problem = self._problem()
        self.varying = varying_columns(
            self.table.codes, present_rows(weights, len(data))
        )

    def _scaled(
        self, y: np.ndarray, weights: np.ndarray | None
    ) -> tuple[np.ndarray, int]:
        y = y.reshape(len(y), -1)
        if weights is not None:
            y = np.where(weights[:, np.newaxis] > 0, y, 0)
        if self.settings.criterion == "poisson" and (y.min() < 0 or y.max() == 0):
            raise ValueError(
                "criterion='poisson' needs counts or rates as y: none negative, and not "
                f"all zero. y runs from {y.min()} to {y.max()}."
            )
        self.shift = TARGET_EXPONENT - int(np.frexp(np.abs(y).max())[1])
        return np.ldexp(y, self.shift, order="C"), y.shape[1]

    def _problem(self) -> GrowthData:
        bins = self.table.bins
        return GrowthData(
            self.table.codes,
            bins.thresholds,
            bins.starts,
            bins.is_category.view(np.uint8),
            self.targets,
            self.n_outputs,
            self.settings.criterion,
        )

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "problem"}

    def __setstate__(self, state: dict[str, object]) -> None:
        self.__dict__.update(state)
        self.problem = self._problem()

    def grow(
        self,
        weights: np.ndarray | None,
        columns: np.ndarray | None,
        seed: int,
        progress: Progress,
    ) -> TreeModel:
        """Grow a tree on weighted rows and some columns; None is all alike."""
        n_features, n_rows = self.table.codes.shape
        feature_map = self.table.bins.features
        weights = np.ones(n_rows) if weights is None else weights
        chosen = feature_map.features_of(columns)
        chosen = np.arange(n_features) if chosen is None else chosen
        tried = np.flatnonzero(np.isin(chosen, self.varying, kind="table"))
        tried = tried if len(tried) else np.zeros(1, np.intp)
        grower = NodeGrower(
            self.problem,
            np.ascontiguousarray(weights, np.float64),
            np.ascontiguousarray(chosen[tried], np.int32),
            min(self.settings.max_depth or NO_LIMIT, NO_LIMIT),
            self.settings.min_leaf(weights),
            self.settings.n_tried(len(tried)),
            seed,
            is_random=self.settings.splitter == "random",
        )
        while not grower.advance(BUDGET):
            progress.advance()
        features, thresholds, children, kinds, sets, values, gains = grower.result()
        if len(tried) < len(chosen):
            is_split = features != LEAF
            features[is_split] = tried[features[is_split]]
            gains = np.bincount(tried, gains, len(chosen))
        values = np.ldexp(values, -self.shift) if self.shift else values
        nodes = Nodes(features, thresholds, children, kinds, sets, values)
        if n_features > feature_map.schema.n_columns:
            gains = feature_map.on_columns(columns).by_column(gains)
        importances = gains / (gains.sum() or 1)
        return TreeModel(feature_map, columns, self.classes, nodes, importances)


def grow_tree(data: TrainingData, settings: GrowthSettings, seed: int) -> TreeModel:
    """Grow one tree on all of some `FeatureRows`."""
    return TreeGrower(settings, data).grow(data.weights, None, seed, Progress())
