"""Decision trees of any depth, on binned columns."""

from abc import abstractmethod
from dataclasses import replace
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from ..._base.answers import by_class, labels, numbers, one_place, row_by_row
from ..._base.checks import constraints as allow
from ..._base.checks.validation import as_output
from ..._base.data.training_data import TrainingData
from ..._base.estimator import Estimator, documented, fitting, own_seed
from ..._base.explanation import fitted_names
from ..._base.targets import ClassTargets
from ..._base.types import (
    ColumnChoice,
    Matrix,
    RandomStateLike,
    TableLike,
)
from ..._tables.columns.field import ReadOptions
from ..._tables.encoder import CATEGORICAL_FEATURES
from ..._tables.encodings.binning import MAX_VALUE_BINS
from ..._tables.encodings.features import FeatureRows
from ..._tables.sources.matching import match_table
from ..._tables.sources.table import Table
from ..._tables.targets import ParsedTargets, check_table_target
from ..members import adopt, read_training_rows
from .grower import GrowthSettings, grow_tree
from .model import TreeModel
from .nodes import find_leaves
from .text import plain, tree_lines

PARAMETERS = """
    splitter : {"best", "random"}, default="best"
        Whether each feature is tried at every threshold, or at one that is drawn at random.
        Averaged, trees of the second kind are extremely randomised trees.
    max_depth : int or None, default=None
        The most splits from the root to a leaf. None splits for as long as it can.
    min_samples_leaf : int or float, default=1
        The fewest distinct rows in a leaf, whatever they weigh; a float is a share.
    max_features : int, float, {"sqrt", "log2"} or None, default=None
        How many features are drawn for each split; a float is a share, and None is all.
        More are drawn if none of those can split the node. Constants are not counted.
    max_bins : int, default=255
        The search is exact on a feature with up to this many distinct values. Any other
        is cut at quantiles, most finely in its tails. Of a category's levels this many, the
        heaviest, are split as sets. The others are split by their mean targets.
    categorical_features : "auto" or list of str, int or bool, default="auto"
        Columns to read as categories whatever they hold, by name, position or mask.
        Categorical types, and text that is not numbers or dates, always are.
    random_state : int, RandomState or None, default=None
        Fixes the random thresholds, and the draws of features, which also settle ties.
    text_features : "auto", None or list of str, int or bool, default="auto"
        Columns to read for their words, which give a linear score for each target. "auto"
        takes prose, and varied phrases whose words recur."""

ATTRIBUTES = """
    feature_importances_ : ndarray of shape (n_features_in_,)
        Each feature's share of the impurity that the splits removed.
    n_features_in_ : int
        The number of features seen in ``fit``.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if X had them."""

ROWS = """
    X : {array-like, sparse matrix, data frame} of shape (n_samples, n_features)
        The rows, which may have missing values, categories, dates and text."""


class BaseTree(Estimator):
    """An estimator whose model is one tree."""

    _constraints: ClassVar = {
        "splitter": allow.one_of("best", "random"),
        "max_depth": allow.NONE | allow.integer(1),
        "min_samples_leaf": allow.integer(1) | allow.SHARE,
        "max_features": allow.one_of(None, "sqrt", "log2")
        | allow.integer(1)
        | allow.number(0, 1, "(]"),
        "max_bins": allow.integer(2, MAX_VALUE_BINS),
        "categorical_features": CATEGORICAL_FEATURES,
        "text_features": CATEGORICAL_FEATURES,
        "random_state": allow.RANDOM_STATE,
    }
    _drops_absent_rows = True

    _model_: TreeModel

    @abstractmethod
    def _count_outputs(self) -> int:
        """Return how many numbers a leaf holds."""

    @abstractmethod
    def _spell_leaf(self, values: np.ndarray) -> str:
        """Describe a leaf."""

    @fitting
    @documented(X=ROWS)
    def fit(
        self, X: TableLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Grow the tree.

        Parameters
        ----------
        %(X)s
        y : array-like of shape (n_samples,), or (n_samples, n_outputs) for regression
            Their targets.
        sample_weight : array-like of shape (n_samples,), default=None
            A row of weight 0 is an absent row.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        self._forget()
        data = self._training_data(X, y, sample_weight)
        data = replace(data, X=self._read_training_rows(data))
        adopt(self, grow_tree(data, self._settings(), own_seed(self.random_state)))
        return self

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each feature's share of the impurity that the splits removed."""
        check_is_fitted(self)
        return self._model_.importances

    @feature_importances_.setter
    def feature_importances_(self, importances: np.ndarray) -> None:
        self._model_ = replace(self._model_, importances=importances)

    def _settings(self) -> GrowthSettings:
        return GrowthSettings(
            self.criterion,
            self.max_depth,
            self.min_samples_leaf,
            self.max_features,
            self.max_bins,
            self.splitter,
        )

    def _read_training_rows(self, data: TrainingData) -> FeatureRows:
        options = ReadOptions(self.categorical_features, self.text_features)
        return read_training_rows(data, options, self.max_bins)

    def _check_X(self, X: TableLike, *, reset: bool) -> Table:
        return match_table(self, X, reset=reset)

    def _check_y(self, y: ArrayLike, name: str) -> np.ndarray:
        return check_table_target(self, y, name)

    def _matrix(self, X: TableLike) -> Matrix:
        self._check_fitted()
        return self._model_.own_features.matrix_for(self, X)

    def _leaf_values(self, X: TableLike) -> np.ndarray:
        """Return rows x outputs."""
        matrix = self._matrix(X)
        return self._model_.predict(matrix)

    @documented(X=ROWS)
    @row_by_row(one_place)
    def apply(self, X: TableLike) -> np.ndarray:
        """Find the leaf of each row.

        Parameters
        ----------
        %(X)s

        Returns
        -------
        leaves : ndarray of shape (n_samples,)
            The leaves' numbers among all the nodes.
        """
        matrix = self._matrix(X)
        return find_leaves(self._model_.nodes, matrix).astype(np.intp)

    def export_text(self) -> str:
        """Write the tree out as rules.

        Returns
        -------
        text : str
            A line for each branch and each leaf, indented by its depth.
        """
        check_is_fitted(self)
        features = self._model_.own_features
        names = fitted_names(self) if hasattr(self, "feature_names_in_") else None
        names = names or [f"x{place}" for place in range(self.n_features_in_)]
        lines = tree_lines(self._model_.nodes, features, names, self._spell_leaf)
        return "\n".join(lines)

    def _check_stored(self) -> None:
        super()._check_stored()
        model = self._model_
        model.check_reading(self.n_features_in_, getattr(self, "classes_", None))
        model.check_stored(model.own_features.n_features, self._count_outputs())

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        inputs = tags.input_tags
        inputs.sparse = inputs.allow_nan = inputs.string = True
        return tags


@documented(parameters=PARAMETERS, attributes=ATTRIBUTES)
class TreeClassifier(ClassTargets, BaseTree):
    """A decision tree for classes. Bagged with ``max_features``, it makes a random forest.

    Parameters
    ----------
    criterion : {"gini", "entropy", "log_loss"}, default="gini"
        The impurity that each split minimises. The last two are the same.
    %(parameters)s

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels of the rows that have weight.
    %(attributes)s

    Examples
    --------
    >>> from fastcommittee import TreeClassifier
    >>> X = [["red", 1], ["red", 3], ["blue", 3], ["grey", 3], ["grey", 1]]
    >>> tree = TreeClassifier().fit(X, ["no", "yes", "no", "no", "no"])
    >>> print(tree.export_text())
    x0 in ['red']
    |   x1 <= 2
    |   |   class: no (100%%)
    |   x1 > 2 or missing
    |   |   class: yes (100%%)
    x0 in ['blue', 'grey'] or missing
    |   class: no (100%%)
    """

    _constraints: ClassVar = BaseTree._constraints | {
        "criterion": allow.one_of("gini", "entropy", "log_loss")
    }

    def __init__(
        self,
        *,
        criterion: str = "gini",
        splitter: str = "best",
        max_depth: int | None = None,
        min_samples_leaf: float = 1,
        max_features: float | str | None = None,
        max_bins: int = 255,
        categorical_features: ColumnChoice = "auto",
        random_state: RandomStateLike = None,
        text_features: ColumnChoice = "auto",
    ) -> None:
        self.criterion = criterion
        self.splitter = splitter
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.max_features = max_features
        self.max_bins = max_bins
        self.categorical_features = categorical_features
        self.random_state = random_state
        self.text_features = text_features

    def _count_outputs(self) -> int:
        return len(self.classes_)

    def _spell_leaf(self, values: np.ndarray) -> str:
        label = plain(str(self.classes_[values.argmax()]))
        return f"class: {label} ({values.max():.0%})"

    @documented(X=ROWS)
    @row_by_row(labels)
    def predict(self, X: TableLike) -> np.ndarray:
        """Predict labels.

        Parameters
        ----------
        %(X)s

        Returns
        -------
        y : ndarray of shape (n_samples,)
            The heaviest class of each row's leaf.
        """
        matrix, model = self._matrix(X), self._model_
        return self.classes_[
            model.leaf_values.argmax(axis=1)[model.value_places(matrix)]
        ]

    @documented(X=ROWS)
    @row_by_row(by_class)
    def predict_proba(self, X: TableLike) -> np.ndarray:
        """Predict probabilities.

        Parameters
        ----------
        %(X)s

        Returns
        -------
        probabilities : ndarray of shape (n_samples, n_classes)
            The classes' shares of the weight in each row's leaf.
        """
        return as_output(self._leaf_values(X), X)


@documented(parameters=PARAMETERS, attributes=ATTRIBUTES)
class TreeRegressor(ParsedTargets, BaseTree):
    """A decision tree for numbers. Bagged with ``max_features``, it makes a random forest.

    Parameters
    ----------
    criterion : {"squared_error", "poisson"}, default="squared_error"
        The loss that each split minimises, summed over the outputs. A leaf predicts the
        mean under both. ``"poisson"`` is for counts and rates, and never predicts 0.
    %(parameters)s

    Attributes
    ----------
    %(attributes)s

    Examples
    --------
    >>> from fastcommittee import TreeRegressor
    >>> tree = TreeRegressor(max_depth=1).fit([[1], [2], [3], [None]], [0, 1, 9, 8])
    >>> print(tree.export_text())
    x0 <= 2.5
    |   value: 0.5
    x0 > 2.5 or missing
    |   value: 8.5
    """

    _constraints: ClassVar = BaseTree._constraints | {
        "criterion": allow.one_of("squared_error", "poisson")
    }

    def __init__(
        self,
        *,
        criterion: str = "squared_error",
        splitter: str = "best",
        max_depth: int | None = None,
        min_samples_leaf: float = 1,
        max_features: float | str | None = None,
        max_bins: int = 255,
        categorical_features: ColumnChoice = "auto",
        random_state: RandomStateLike = None,
        text_features: ColumnChoice = "auto",
    ) -> None:
        self.criterion = criterion
        self.splitter = splitter
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.max_features = max_features
        self.max_bins = max_bins
        self.categorical_features = categorical_features
        self.random_state = random_state
        self.text_features = text_features

    def _count_outputs(self) -> int:
        return self._n_targets_

    def _spell_leaf(self, values: np.ndarray) -> str:
        return "value: " + ", ".join(f"{value:.6g}" for value in values)

    @documented(X=ROWS)
    @row_by_row(numbers)
    def predict(self, X: TableLike) -> np.ndarray:
        """Predict numbers.

        Parameters
        ----------
        %(X)s

        Returns
        -------
        y : ndarray of shape (n_samples,) or (n_samples, n_outputs)
            The weighted mean of the targets in each row's leaf.
        """
        values = self._leaf_values(X)
        return self._as_output(self._numbers(values), X)
