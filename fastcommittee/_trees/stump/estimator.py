"""The decision stump: one threshold on one feature."""

from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from ..._base.checks import constraints as allow
from ..._base.checks.arguments import FLOAT32_MAX
from ..._base.checks.validation import (
    as_output,
    row_blocks,
)
from ..._base.data.training_data import TrainingData
from ..._base.estimator import fitting
from ..._base.explanation import fitted_names
from ..._base.parallel.tasks import map_on_threads
from ..._base.stored import expect, expect_count, expect_shares
from ..._base.targets import ClassTargets
from ..._base.types import (
    ColumnChoice,
    Matrix,
    TableLike,
)
from ..._core.trees.stump import Labels, Search, sum_leaves
from ..._tables.columns.field import ReadOptions
from ..._tables.encoder import CATEGORICAL_FEATURES
from ..._tables.encodings.binning import near_one
from ..._tables.encodings.features import FeatureMap, FeatureRows, learn_features
from ..._tables.sources.matching import match_table
from ..._tables.sources.table import Table
from ..._tables.targets import check_table_target
from ..members import adopt_columns, check_stored_columns, own_features
from .blocks import column_blocks

# Scores this close, as a share of all the weight, are tied: only rounding parts them.
TIE = 1e-12
MAX_LEVELS = 32  # of a category, each of which is searched as a column of its own
NO_LEVEL = -1


class StumpClassifier(ClassTargets):
    """A decision tree of one split, for any number of classes.

    It takes any table. Missing values go to the first leaf, and a split of a category sets
    one of its 32 heaviest levels apart. Ties go to the first feature, and then to its
    lowest threshold.

    Parameters
    ----------
    criterion : {"gini", "error"}, default="gini"
        What the split minimises: the weighted Gini impurity or the weighted error.
    max_bins : int or None, default=256
        The search is exact on a feature with up to this many distinct values. Any
        other is cut into at most this many bins of about equal weight. None is always
        exact.
    categorical_features : "auto" or list of str, int or bool, default="auto"
        Columns to read as categories whatever they hold, by name, position or mask.
    text_features : "auto", None or list of str, int or bool, default="auto"
        Columns to read for their words, which give a linear score for each target. "auto"
        takes prose, and varied phrases whose words recur.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels of the rows that have weight.
    feature_ : int
        The column that is split, or -1 if no split helps.
    split_name_ : str or None
        What is compared with the threshold: the column, something derived from it such
        as ``sold_weekday``, or an indicator of 0 or 1 such as ``town=York``.
    threshold_ : float
        Rows up to this value go to the first leaf.
    leaf_probabilities_ : ndarray of shape (2, n_classes)
        Each class's share of the weight in each leaf.
    feature_importances_ : ndarray of shape (n_features_in_,)
        1 for the feature that is split, and 0 for the rest.
    n_features_in_ : int
        The number of features seen in ``fit``.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if X had them.

    Examples
    --------
    >>> from fastcommittee import StumpClassifier
    >>> stump = StumpClassifier().fit([[5, 0], [5, 1], [5, 2]], ["a", "a", "b"])
    >>> stump.feature_, stump.threshold_
    (1, 1.5)
    """

    _constraints: ClassVar = {
        "criterion": allow.one_of("gini", "error"),
        "max_bins": allow.NONE | allow.integer(2),
        "categorical_features": CATEGORICAL_FEATURES,
        "text_features": CATEGORICAL_FEATURES,
    }
    _drops_absent_rows = True

    feature_: int
    threshold_: float
    leaf_probabilities_: np.ndarray
    _features_: FeatureMap
    _columns_: np.ndarray | None
    _input_: int  # the feature that is read, among those of its own columns
    _level_: int  # the code that goes to the second leaf, or NO_LEVEL for a number

    def __init__(
        self,
        criterion: str = "gini",
        max_bins: int | None = 256,
        *,
        categorical_features: ColumnChoice = "auto",
        text_features: ColumnChoice = "auto",
    ) -> None:
        self.criterion = criterion
        self.max_bins = max_bins
        self.categorical_features = categorical_features
        self.text_features = text_features

    @fitting
    def fit(
        self, X: TableLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Find the best split.

        Parameters
        ----------
        X : {array-like, sparse matrix, data frame} of shape (n_samples, n_features)
            The training rows.
        y : array-like of shape (n_samples,)
            Their labels.
        sample_weight : array-like of shape (n_samples,), default=None
            A row of weight 0 is an absent row.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        self._forget()
        data = self._training_data(X, y, sample_weight)
        self._grow(replace(data, X=self._read_training_rows(data)))
        return self

    def _read_training_rows(self, data: TrainingData) -> FeatureRows:
        options = ReadOptions(self.categorical_features, self.text_features)
        return learn_features(data, options, MAX_LEVELS)

    def _grow(self, data: TrainingData, columns: np.ndarray | None = None) -> None:
        """Fit to some columns of rows that have been read, and all have weight."""
        weights = np.ones(len(data)) if data.weights is None else near_one(data.weights)
        StumpGrower(self, data, columns=columns).grow(self, weights)

    def _check_X(self, X: TableLike, *, reset: bool) -> Table:
        return match_table(self, X, reset=reset)

    def _check_y(self, y: ArrayLike, name: str) -> np.ndarray:
        return check_table_target(self, y, name)

    def predict(self, X: TableLike) -> np.ndarray:
        """Predict labels.

        Parameters
        ----------
        X : {array-like, sparse matrix, data frame} of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        y : ndarray of shape (n_samples,)
            The heaviest class of each row's leaf.
        """
        leaves = self._leaves(self._matrix(X))
        return self.classes_[self.leaf_probabilities_.argmax(axis=1)][leaves]

    def predict_proba(self, X: TableLike) -> np.ndarray:
        """Predict probabilities.

        Parameters
        ----------
        X : {array-like, sparse matrix, data frame} of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        probabilities : ndarray of shape (n_samples, n_classes)
            The classes' shares of the weight in each row's leaf.
        """
        matrix = self._matrix(X)
        return as_output(self.leaf_probabilities_, matrix)[self._leaves(matrix)]

    @property
    def feature_importances_(self) -> np.ndarray:
        """1 for the feature that is split, and 0 for the rest."""
        check_is_fitted(self)
        return (np.arange(self.n_features_in_) == self.feature_).astype(np.float64)

    @property
    def split_name_(self) -> str | None:
        """The name of what is compared with the threshold, or None if no split helps."""
        check_is_fitted(self)
        if self.feature_ < 0:
            return None
        features = own_features(self)
        name = features.name_of(
            self._input_, fitted_names(self) or features.schema.column_names
        )
        if self._level_ == NO_LEVEL:
            return name
        return f"{name}={features.levels[self._input_][self._level_]}"

    def _matrix(self, X: TableLike) -> Matrix:
        if not hasattr(self, "_features_"):  # which is far quicker than the check
            check_is_fitted(self)
        return own_features(self).matrix_for(self, X)

    def _leaves(self, matrix: Matrix, inputs: np.ndarray | None = None) -> np.ndarray:
        """Return 0 or 1 for each row. ``inputs`` places its features in a wider matrix."""
        place = self._input_ if inputs is None else inputs[self._input_]
        (column,) = _columns(matrix, [place])
        if self._level_ != NO_LEVEL:
            return (column == self._level_).astype(np.intp)
        return (column > self.threshold_).astype(np.intp)

    def _check_stored(self) -> None:
        super()._check_stored()
        check_stored_columns(self)
        features = own_features(self)
        expect_count(self.feature_, "feature_", -1, self.n_features_in_ - 1)
        expect_count(self._input_, "_input_", 0, features.n_features - 1)
        is_own = features.sources[self._input_] == max(self.feature_, 0)
        expect(is_own, "feature_ is not the column that it reads")
        n_levels = len(features.levels.get(self._input_, ()))
        expect_count(self._level_, "_level_", NO_LEVEL, min(n_levels, MAX_LEVELS) - 1)
        shape = 2, len(self.classes_)
        expect_shares(self.leaf_probabilities_, "leaf_probabilities_", *shape)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        inputs = tags.input_tags
        inputs.sparse = inputs.allow_nan = inputs.string = True
        tags.classifier_tags.poor_score = True
        return tags


class StumpGrower:
    """Some columns of `FeatureRows`, prepared once, on which stumps grow under any weights."""

    def __init__(
        self,
        template: StumpClassifier,
        data: TrainingData,
        n_threads: int = 1,
        columns: np.ndarray | None = None,
    ) -> None:
        assert data.classes is not None
        self.classes = data.classes
        self.labels = Labels(data.y, len(self.classes))
        self.features, self.columns, self.n_threads = (
            data.X.features,
            columns,
            n_threads,
        )
        own, chosen = (
            self.features.on_columns(columns),
            self.features.features_of(columns),
        )
        matrix = data.X.matrix if chosen is None else data.X.matrix[:, chosen]
        self.sources = own.sources
        matrix, self.tests = _with_indicators(matrix, own.levels)
        self.all_left = np.zeros(len(data), np.uint8)
        weights = None if data.weights is None else near_one(data.weights)
        self.blocks = column_blocks(
            _missing_first(matrix),
            weights,
            len(self.classes),
            template.max_bins,
            n_threads,
        )

    def grow(
        self, stump: StumpClassifier, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Fit the stump. Return each row's leaf, and the weights as leaves x classes."""
        totals = self.labels.tally(self.all_left, weights)[0]
        best, stump.threshold_, sides = self._best_split(
            weights, totals, stump.criterion == "gini"
        )
        tally = self.labels.tally(sides, weights)
        leaves = np.where(tally.any(axis=1, keepdims=True), tally, totals)
        stump.leaf_probabilities_ = leaves / leaves.sum(axis=1, keepdims=True)
        stump.classes_ = self.classes
        stump.feature_, stump._input_, stump._level_ = -1, 0, NO_LEVEL
        if best >= 0:
            stump._input_, stump._level_ = self.tests[best].tolist()
            stump.feature_ = int(self.sources[stump._input_])
        adopt_columns(stump, self.features, self.columns)
        return sides, tally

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
    return _tested(matrix, inputs, tested_codes).T, np.array(tests)


def _tested(matrix: Matrix, inputs: Sequence[int], levels: Sequence[int]) -> np.ndarray:
    """Return tests x rows: each feature's values, or the indicator of one of its levels."""
    columns = _columns(matrix, inputs)
    for index, level in enumerate(levels):
        if level != NO_LEVEL:
            columns[index] = columns[index] == level
    return columns


def _missing_first(matrix: Matrix) -> Matrix:
    """Put missing values below all others, since the search takes no NaN."""
    values = matrix if isinstance(matrix, np.ndarray) else matrix.data
    if not np.isnan(values.min(initial=0)):
        return matrix
    matrix = matrix.copy()
    values = matrix if isinstance(matrix, np.ndarray) else matrix.data
    values[np.isnan(values)] = -FLOAT32_MAX
    return matrix


def sum_stumps(
    stumps: Sequence[StumpClassifier], leaves: np.ndarray, X: Matrix, n_threads: int = 1
) -> np.ndarray:
    """Add up what the rows' leaves are worth (stumps x 2 x classes), in one pass."""
    tests: dict[tuple[int, int], int] = {}
    places = [
        tests.setdefault((one._input_, one._level_), len(tests)) for one in stumps
    ]
    features = np.array(places, np.int32)
    used, levels = map(list, zip(*tests, strict=True))
    thresholds = np.array([stump.threshold_ for stump in stumps], np.float64)
    scores = np.empty((X.shape[0], leaves.shape[2]))
    if not isinstance(X, np.ndarray):
        X, used = X[:, used].tocsr(), list(range(len(used)))

    def fill(rows: slice) -> None:
        columns = _tested(X[rows], used, levels)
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
