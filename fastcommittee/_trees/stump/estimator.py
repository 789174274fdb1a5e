"""The decision stump: one threshold on one feature."""

from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from ..._base.checks import constraints as allow
from ..._base.checks.validation import (
    as_output,
    check_features,
    row_blocks,
)
from ..._base.data.training_data import TrainingData
from ..._base.estimator import fitting
from ..._base.parallel.tasks import map_on_threads
from ..._base.stored import expect_count, expect_shares
from ..._base.targets import ClassTargets
from ..._core.trees.stump import Labels, Search, sum_leaves
from ..._tables.encodings.binning import near_one
from .blocks import column_blocks

# Scores this close, as a share of all the weight, are tied: only rounding parts them.
TIE = 1e-12


class StumpClassifier(ClassTargets):
    """A decision tree of one split, for any number of classes.

    Ties go to the first feature, and then to its lowest threshold.

    Parameters
    ----------
    criterion : {"gini", "error"}, default="gini"
        What the split minimises: the weighted Gini impurity or the weighted error.
    max_bins : int or None, default=256
        The search is exact on a feature with up to this many distinct values. Any
        other is cut into at most this many bins of about equal weight. None is always
        exact.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels of the rows that have weight.
    feature_ : int
        The feature that is split, or -1 if no split helps.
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
    }
    _drops_absent_rows = True

    feature_: int
    threshold_: float
    leaf_probabilities_: np.ndarray

    def __init__(self, criterion: str = "gini", max_bins: int | None = 256) -> None:
        self.criterion = criterion
        self.max_bins = max_bins

    @fitting
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Find the best split.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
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
        grower = StumpGrower(self, data)
        grower.grow(
            self, np.ones(len(data)) if data.weights is None else near_one(data.weights)
        )
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Predict labels.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        y : ndarray of shape (n_samples,)
            The heaviest class of each row's leaf.
        """
        leaves = self._leaves(self._rows(X))
        return self.classes_[self.leaf_probabilities_.argmax(axis=1)][leaves]

    def predict_proba(self, X: Any) -> np.ndarray:
        """Predict probabilities.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        probabilities : ndarray of shape (n_samples, n_classes)
            The classes' shares of the weight in each row's leaf.
        """
        X = self._rows(X)
        return as_output(self.leaf_probabilities_, X)[self._leaves(X)]

    @property
    def feature_importances_(self) -> np.ndarray:
        """1 for the feature that is split, and 0 for the rest."""
        check_is_fitted(self)
        return (np.arange(self.n_features_in_) == self.feature_).astype(np.float64)

    def _rows(self, X: Any) -> Any:
        check_is_fitted(self)
        return check_features(self, X)

    def _leaves(self, X: Any) -> np.ndarray:
        """Return 0 or 1 for each row of a checked matrix."""
        (column,) = _columns(X, [max(self.feature_, 0)])
        return (column > self.threshold_).astype(np.intp)

    def _check_stored(self) -> None:
        super()._check_stored()
        expect_count(self.feature_, "feature_", -1, self.n_features_in_ - 1)
        shape = 2, len(self.classes_)
        expect_shares(self.leaf_probabilities_, "leaf_probabilities_", *shape)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.classifier_tags.poor_score = True
        return tags


class StumpGrower:
    """Checked rows, prepared once, on which stumps grow under any weights."""

    def __init__(
        self, template: StumpClassifier, data: TrainingData, n_threads: int = 1
    ) -> None:
        assert data.classes is not None
        self.classes = data.classes
        self.labels = Labels(data.y, len(self.classes))
        self.n_features, self.n_threads = data.X.shape[1], n_threads
        self.all_left = np.zeros(len(data), np.uint8)
        weights = None if data.weights is None else near_one(data.weights)
        self.blocks = column_blocks(
            data.X, weights, len(self.classes), template.max_bins, n_threads
        )

    def grow(
        self, stump: StumpClassifier, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Fit the stump. Return each row's leaf, and the weights as leaves x classes."""
        totals = self.labels.tally(self.all_left, weights)[0]
        stump.feature_, stump.threshold_, sides = self._best_split(
            weights, totals, stump.criterion == "gini"
        )
        tally = self.labels.tally(sides, weights)
        leaves = np.where(tally.any(axis=1, keepdims=True), tally, totals)
        stump.leaf_probabilities_ = leaves / leaves.sum(axis=1, keepdims=True)
        stump.classes_, stump.n_features_in_ = self.classes, self.n_features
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


def sum_stumps(
    stumps: Sequence[StumpClassifier], leaves: np.ndarray, X: Any, n_threads: int = 1
) -> np.ndarray:
    """Add up what the rows' leaves are worth (stumps x 2 x classes), in one pass."""
    used, places = np.unique([max(s.feature_, 0) for s in stumps], return_inverse=True)
    features = places.astype(np.int32)
    thresholds = np.array([stump.threshold_ for stump in stumps], np.float64)
    scores = np.empty((X.shape[0], leaves.shape[2]))
    if sparse.issparse(X):
        X, used = X[:, used].tocsr(), np.arange(len(used))

    def fill(rows: slice) -> None:
        columns = _columns(X[rows], used)
        scores[rows] = sum_leaves(columns, features, thresholds, leaves).T

    # A row costs its columns and scores in memory, and its leaves in time.
    row_size = 8 * (len(used) + leaves.shape[2]) + leaves.size // 64
    map_on_threads(fill, row_blocks(X.shape[0], row_size), n_threads)
    return scores


def _columns(X: Any, features: Any) -> np.ndarray:
    """Return features x rows in float64, the precision of the thresholds."""
    part = X[:, features]
    part = part.toarray() if sparse.issparse(part) else part
    return np.ascontiguousarray(part.T, np.float64)
