"""The decision stump: one threshold on one feature."""

from dataclasses import replace
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags

from ..._base.answers import by_class, labels, row_by_row
from ..._base.checks import constraints as allow
from ..._base.checks.validation import as_output
from ..._base.data.training_data import TrainingData
from ..._base.estimator import fitting
from ..._base.explanation import fitted_names
from ..._base.targets import ClassTargets
from ..._base.types import ColumnChoice, Matrix, RandomStateLike, TableLike
from ..._tables.columns.field import ReadOptions
from ..._tables.encoder import CATEGORICAL_FEATURES
from ..._tables.encodings.features import FeatureRows
from ..._tables.sources.matching import match_table
from ..._tables.sources.table import Table
from ..._tables.targets import check_table_target
from ..members import adopt, read_training_rows
from .grower import StumpSettings, grow_stump
from .model import MAX_LEVELS, NO_LEVEL, StumpModel


class StumpClassifier(ClassTargets):
    """A decision tree of one split, for any number of classes.

    It takes any table. Missing values go to the first leaf, and a split of a category sets
    one level apart or, of more than 32, parts them by their mean targets. Ties go to the
    first feature, and then to its lowest threshold.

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
    random_state : int, RandomState or None, default=None
        It has no effect on the split. It lets a stump stand in for a tree of depth 1, and
        in a committee's member it holds that member's seed.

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
    >>> stump.feature_, round(stump.threshold_, 3)
    (1, 1.5)
    """

    _constraints: ClassVar = {
        "criterion": allow.one_of("gini", "error"),
        "max_bins": allow.NONE | allow.integer(2),
        "categorical_features": CATEGORICAL_FEATURES,
        "text_features": CATEGORICAL_FEATURES,
        "random_state": allow.RANDOM_STATE,
    }
    _drops_absent_rows = True

    _model_: StumpModel

    def __init__(
        self,
        criterion: str = "gini",
        max_bins: int | None = 256,
        *,
        categorical_features: ColumnChoice = "auto",
        text_features: ColumnChoice = "auto",
        random_state: RandomStateLike = None,
    ) -> None:
        self.criterion = criterion
        self.max_bins = max_bins
        self.categorical_features = categorical_features
        self.text_features = text_features
        self.random_state = random_state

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
        data = replace(data, X=self._read_training_rows(data))
        adopt(self, grow_stump(data, self._settings()))
        return self

    def _settings(self) -> StumpSettings:
        return StumpSettings(self.criterion, self.max_bins)

    def _read_training_rows(self, data: TrainingData) -> FeatureRows:
        options = ReadOptions(self.categorical_features, self.text_features)
        return read_training_rows(data, options, MAX_LEVELS)

    def _check_X(self, X: TableLike, *, reset: bool) -> Table:
        return match_table(self, X, reset=reset)

    def _check_y(self, y: ArrayLike, name: str) -> np.ndarray:
        return check_table_target(self, y, name)

    @row_by_row(labels)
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
        matrix, stump = self._matrix(X), self._model_
        return self.classes_[stump.probabilities.argmax(axis=1)][stump.leaves(matrix)]

    @row_by_row(by_class)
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
        matrix, stump = self._matrix(X), self._model_
        return as_output(stump.probabilities, matrix)[stump.leaves(matrix)]

    @property
    def feature_(self) -> int:
        """The column that is split, or -1 if no split helps."""
        return self._fitted_model().column

    @feature_.setter
    def feature_(self, column: int) -> None:
        self._model_ = replace(
            self._model_, column=column, feature=max(column, 0), level=NO_LEVEL
        )

    @property
    def threshold_(self) -> float:
        """Rows up to this value go to the first leaf."""
        return self._fitted_model().threshold

    @threshold_.setter
    def threshold_(self, threshold: float) -> None:
        self._model_ = replace(self._model_, threshold=threshold)

    @property
    def leaf_probabilities_(self) -> np.ndarray:
        """Each class's share of the weight in each leaf."""
        return self._fitted_model().probabilities

    @leaf_probabilities_.setter
    def leaf_probabilities_(self, probabilities: np.ndarray) -> None:
        self._model_ = replace(self._model_, probabilities=probabilities)

    @property
    def feature_importances_(self) -> np.ndarray:
        """1 for the feature that is split, and 0 for the rest."""
        column = self._fitted_model().column
        return (np.arange(self.n_features_in_) == column).astype(np.float64)

    @property
    def split_name_(self) -> str | None:
        """The name of what is compared with the threshold, or None if no split helps."""
        stump = self._fitted_model()
        if stump.column < 0:
            return None
        features = stump.own_features
        columns = fitted_names(self) or features.schema.column_names
        name = features.name_of(stump.feature, columns)
        if stump.level == NO_LEVEL:
            return name
        return f"{name}={features.levels[stump.feature][stump.level]}"

    def _fitted_model(self) -> StumpModel:
        self._check_fitted()
        return self._model_

    def _matrix(self, X: TableLike) -> Matrix:
        return self._fitted_model().own_features.matrix_for(self, X)

    def _check_stored(self) -> None:
        super()._check_stored()
        stump = self._model_
        stump.check_reading(self.n_features_in_, self.classes_)
        stump.check_stored(stump.own_features.n_features, len(self.classes_))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        inputs = tags.input_tags
        inputs.sparse = inputs.allow_nan = inputs.string = True
        tags.classifier_tags.poor_score = True
        return tags
