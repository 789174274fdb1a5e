"""The transformer from a raw table to a float32 matrix."""

from collections.abc import Mapping, Sequence
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import TransformerMixin
from sklearn.utils import Tags, check_array, check_consistent_length
from sklearn.utils.validation import check_is_fitted

from .._base.checks import constraints as allow
from .._base.data.odd_rows import take_cells
from .._base.data.training_data import TrainingData
from .._base.estimator import Estimator, fitting
from .._base.stored import expect
from .._base.types import ColumnChoice, TableLike
from .columns.field import ReadOptions
from .columns.levels import Levels
from .diagnostics.odd_rows import find_odd_rows
from .encodings.encoding import Encoding
from .encodings.learning import (
    code_candidates,
    hide_own_targets,
    with_codes,
    with_means,
)
from .encodings.target_means import EncoderData, class_targets, number_targets
from .schema import Columns
from .sources.matching import declared_columns
from .sources.table import Table

CATEGORICAL_FEATURES = allow.one_of("auto", None) | allow.Constraint(
    "a list of names, of positions or of booleans",
    lambda value: not isinstance(value, str) and np.asarray(value, object).ndim == 1,
)
MAX_CLASSES = 20  # a numeric y with more distinct values than this is not classes


class TableEncoder(TransformerMixin, Estimator):
    """Turn a raw table into a float32 matrix that a network can learn from.

    It takes NumPy arrays, lists of dicts and pandas, polars or Arrow tables with
    numbers, text, categories, booleans, dates, durations and missing values.

    Parameters
    ----------
    categorical_features : "auto" or list of str, int or bool, default="auto"
        Columns to read as categories whatever they hold, by name, position or mask.
        Categorical types, and text that is not numbers or dates, always are.
    n_bins : int, default=16
        The most piecewise-linear bins for each number. 0 gives the scaled value alone.
    max_categories : int, default=32
        The most indicators for each column. With more levels than that, a column also
        gives each level's frequency and, if there is a ``y``, its mean target.
    text_features : "auto", None or list of str, int or bool, default="auto"
        Columns to read for their words, which give a linear score for each target and
        so need a ``y``. "auto" takes prose, and varied phrases whose words recur.

    Attributes
    ----------
    kinds_ : list of str
        How each column is read: "number", "time", "duration", "category", "text",
        "tags", "vector", or "unused" for one that is empty, constant or new on nearly
        every row.
    n_features_in_ : int
        The number of columns seen in ``fit``.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if X had them.

    Examples
    --------
    >>> from fastcommittee import TableEncoder
    >>> X = [["red", "1,5"], ["red", "?"], ["blue", "2,5"], ["blue", "1 200"]]
    >>> encoder = TableEncoder(n_bins=0).fit(X)
    >>> encoder.kinds_
    ['category', 'number']
    >>> encoder.get_feature_names_out().tolist()
    ['x0=blue', 'x1_value', 'x1_gap']
    """

    _constraints: ClassVar = {
        "categorical_features": CATEGORICAL_FEATURES,
        "n_bins": allow.integer(0, 1024),
        "max_categories": allow.integer(1, 4096),
        "text_features": CATEGORICAL_FEATURES,
    }

    kinds_: list[str]
    _encoding_: Encoding

    def __init__(
        self,
        categorical_features: ColumnChoice = "auto",
        *,
        n_bins: int = 16,
        max_categories: int = 32,
        text_features: ColumnChoice = "auto",
    ) -> None:
        self.categorical_features = categorical_features
        self.n_bins = n_bins
        self.max_categories = max_categories
        self.text_features = text_features

    @fitting
    def fit(self, X: TableLike, y: ArrayLike | None = None) -> Self:
        """Learn what each column holds.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
            The training table.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs), default=None
            The target, for text and for columns with many levels.

        Returns
        -------
        self : object
            The fitted encoder.
        """
        self._fit(*self._rows_of_data(X, y))
        return self

    @fitting
    def fit_transform(self, X: TableLike, y: ArrayLike | None = None) -> np.ndarray:
        """Learn from a table and encode it, no row with the help of its own target.

        Use this for the training rows: `transform` would show them their targets.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
            The training table.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs), default=None
            The target, for text and for columns with many levels.

        Returns
        -------
        encoded : ndarray of shape (n_samples, n_features_out)
            The float32 matrix.
        """
        table, y = self._rows_of_data(X, y)
        columns, data = self._fit(table, y)
        encoded = self._encoding_.compactor.dense(columns)
        if data is not None:
            hide_own_targets(encoded, self._encoding_, columns, data, [data.present])
        if table.cut_from is None:
            return encoded
        whole = self.transform(X)  # the rows that were left out keep their places
        whole[table.cut_from[1]] = encoded
        return whole

    def transform(self, X: TableLike) -> np.ndarray:
        """Encode a table. Columns with names are found by them, and a dict is one row.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        encoded : ndarray of shape (n_samples, n_features_out)
            The float32 matrix.
        """
        self._check_fitted()
        encoding = self._encoding_
        columns = encoding.schema.read(Table(X), type(self).__name__)
        return encoding.compactor.dense(columns)

    def get_feature_names_out(
        self, input_features: Sequence[str] | None = None
    ) -> np.ndarray:
        """Name the outputs, as in ``age_value``, ``age_bin3`` and ``sex=male``.

        Parameters
        ----------
        input_features : array-like of str, default=None
            The columns' names, which must be those seen in ``fit`` if it saw any.

        Returns
        -------
        names : ndarray of str
            One for each output.
        """
        check_is_fitted(self)
        columns = self._input_names(input_features)
        return np.array(self._encoding_.output_names(columns), object)

    def _input_names(self, given: Sequence[str] | None) -> list[str]:
        seen = getattr(self, "feature_names_in_", None)
        if given is None:
            return self._encoding_.schema.column_names
        if seen is not None and not np.array_equal(given, seen):
            raise ValueError("input_features is not equal to feature_names_in_.")
        if len(given) != self.n_features_in_:
            raise ValueError(
                "input_features should have length equal to number of features "
                f"({self.n_features_in_}), got {len(given)}."
            )
        return list(map(str, given))

    def _rows_of_data(
        self, X: TableLike, y: ArrayLike | None
    ) -> tuple[Table, ArrayLike | None]:
        """Return a training table and its targets, without the rows that are not data."""
        self._check_row_order(X=X, y=y)
        table = Table(X).for_training()
        if not (is_odd := find_odd_rows(table, y)).any():
            return table, y
        rows = np.flatnonzero(~is_odd)
        return table.take(rows), take_cells(y, rows, table.n_rows)

    def _fit(
        self, table: Table, y: ArrayLike | None
    ) -> tuple[Columns, TrainingData | None]:
        """Return the table as it was read, and its targets if they were of use."""
        self._forget()
        columns = self._learn(table, has_targets=y is not None)
        data = None if y is None else self._targets_of_use(table, columns, y)
        if data is None:
            return columns, None
        columns = with_codes(columns, table, data, data.present, self.max_categories)
        encoding = Encoding(columns.schema, [], [])
        if not encoding.many_levelled:
            return columns, None
        self._encoding_ = with_means(encoding, columns, data, [data.present])
        return columns, data

    def _targets_of_use(
        self, table: Table, columns: Columns, y: ArrayLike
    ) -> TrainingData | None:
        """Return the targets if any column learns from them. Any y will do for numbers."""
        if self._encoding_.many_levelled:
            return _targets(table, y)
        if not any(code_candidates(columns, self.max_categories)):
            return None
        try:
            return _targets(table, y)
        except (TypeError, ValueError):
            return None

    def _learn(
        self,
        table: Table,
        has_targets: bool = True,
        levels: Mapping[int, Levels] | None = None,
    ) -> Columns:
        texts = self.text_features
        if not has_targets and declared_columns(texts, table, "text_features"):
            raise ValueError(
                "text_features needs a y, from which words get their scores."
            )
        options = ReadOptions(
            self.categorical_features,
            texts if has_targets else None,
            self.n_bins,
            self.max_categories,
            is_scaled=True,
            levels=levels or {},
        )
        columns = Columns.learn(table, options)
        self._encoding_ = Encoding(columns.schema, [], [])
        self.kinds_, self.n_features_in_ = columns.schema.kinds, table.n_columns
        if columns.schema.has_text_names:
            self.feature_names_in_ = np.array(table.names, object)
        return columns

    def _check_stored(self) -> None:
        super()._check_stored()
        counts = {self.n_features_in_, self._encoding_.n_columns, len(self.kinds_)}
        expect(len(counts) == 1, "it has the wrong number of columns")
        self._encoding_.check_stored()

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_encoding_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags


def encoding_of(encoder: TableEncoder) -> Encoding:
    """Return what a fitted encoder has learnt."""
    return encoder._encoding_


def learn_columns(
    encoder: TableEncoder, table: Table, levels: Mapping[int, Levels] | None = None
) -> Columns:
    """Learn how to read a table, for a caller that goes on to `adopt_encoding`.

    ``levels`` are as in `ReadOptions`.
    """
    return encoder._learn(table, levels=levels)


def adopt_encoding(encoder: TableEncoder, encoding: Encoding) -> None:
    """Finish a fit that `learn_columns` began."""
    encoder._encoding_ = encoding


def _targets(table: Table, y: ArrayLike) -> TrainingData:
    """Take y for numbers or for classes, with no estimator to say which."""
    array = check_array(y, ensure_2d=False, dtype=None, input_name="y")
    check_consistent_length(table, array)
    if array.size == len(array):
        labels, codes = np.unique(array.ravel(), return_inverse=True)
        if array.dtype.kind not in "iuf" or len(labels) <= MAX_CLASSES:
            return EncoderData(table, class_targets(codes), class_codes=codes)
    return TrainingData(table, number_targets(array.astype(np.float64)))
