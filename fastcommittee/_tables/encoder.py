"""The transformer from a raw table to a float32 matrix."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar, NamedTuple, Self
from weakref import WeakKeyDictionary

import numpy as np
from sklearn.base import TransformerMixin
from sklearn.utils import Tags, check_array, check_consistent_length
from sklearn.utils.validation import check_is_fitted

from .._base.checks import constraints as allow
from .._base.checks.frames import warn_if_reordered
from .._base.data.compact_rows import CompactRows
from .._base.data.training_data import TrainingData
from .._base.estimator import Estimator, fitting
from .._base.stored import expect
from .columns.reader import Reader
from .diagnostics.describing import ANY_REASON, describe_fields, main_fields
from .encodings.compact import Compactor
from .encodings.encoding import Encoding, Parsed
from .encodings.learning import (
    code_candidates,
    cross_fitted,
    cross_fitted_means,
    learn_encoding,
    with_codes,
    with_means,
    with_steps,
)
from .encodings.target_means import EncoderData, class_targets, number_targets
from .sources.matching import declared_columns
from .sources.table import Table

CATEGORICAL_FEATURES = allow.one_of("auto", None) | allow.Constraint(
    "a list of names, of positions or of booleans",
    lambda value: not isinstance(value, str) and np.ndim(value) == 1,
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
        How each column is read: "number", "time", "duration", "category", "text", or
        "unused" for one that is empty, constant or new on nearly every row.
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
        categorical_features: Any = "auto",
        *,
        n_bins: int = 16,
        max_categories: int = 32,
        text_features: Any = "auto",
    ) -> None:
        self.categorical_features = categorical_features
        self.n_bins = n_bins
        self.max_categories = max_categories
        self.text_features = text_features

    @fitting
    def fit(self, X: Any, y: Any = None) -> Self:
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
        self._fit(X, y)
        return self

    @fitting
    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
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
        parsed, data = self._fit(X, y)
        if data is None:
            return Compactor(self._encoding_).dense(parsed)
        return cross_fitted(self._encoding_, parsed, data, [data.present])

    def transform(self, X: Any) -> np.ndarray:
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
        reader, compactor = _prepared(self)
        return compactor.dense(reader.read(Table(X), type(self).__name__))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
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

    def _input_names(self, given: Any) -> list[str]:
        seen = getattr(self, "feature_names_in_", None)
        if given is None:
            return self._encoding_.names or [
                f"x{i}" for i in range(self.n_features_in_)
            ]
        if seen is not None and not np.array_equal(given, seen):
            raise ValueError("input_features is not equal to feature_names_in_.")
        if len(given) != self.n_features_in_:
            raise ValueError(
                "input_features should have length equal to number of features "
                f"({self.n_features_in_}), got {len(given)}."
            )
        return list(map(str, given))

    def _fit(self, X: Any, y: Any) -> tuple[Parsed, TrainingData | None]:
        """Return the table as it was read, and its targets if they were of use."""
        self._forget()
        warn_if_reordered(X=X, y=y)
        parsed = self._learn(table := Table(X), has_targets=y is not None)
        if y is None:
            return parsed, None
        if self._encoding_.many_levelled:
            data = _targets(table, y)
        elif (some := self._targets_for_codes(table, parsed, y)) is not None:
            data = some
        else:
            return parsed, None
        parsed = self._learn_codes(table, parsed, data, data.present)
        if not self._encoding_.many_levelled:
            return parsed, None
        self._encoding_ = with_means(self._encoding_, parsed, data, [data.present])
        return parsed, data

    def _targets_for_codes(
        self, table: Table, parsed: Parsed, y: Any
    ) -> TrainingData | None:
        """Return the targets if some numbers may be codes. Any y will do for numbers."""
        if not any(code_candidates(self._encoding_, parsed, self.max_categories)):
            return None
        try:
            return _targets(table, y)
        except (TypeError, ValueError):
            return None

    def _learn_codes(
        self, table: Table, parsed: Parsed, data: TrainingData, rows: np.ndarray
    ) -> Parsed:
        self._encoding_, parsed = with_codes(
            self._encoding_, parsed, table, data, rows, self.max_categories
        )
        return parsed

    def _learn(self, table: Table, has_targets: bool = True) -> Parsed:
        texts = self.text_features
        if not has_targets and declared_columns(texts, table, "text_features"):
            raise ValueError(
                "text_features needs a y, from which words get their scores."
            )
        self._encoding_, parsed = learn_encoding(
            table,
            self.categorical_features,
            self.n_bins,
            self.max_categories,
            texts if has_targets else None,
        )
        main = main_fields(self._encoding_.fields)
        kinds = {place: field.kind for place, field in main.items()}
        self.kinds_ = [kinds.get(place, "unused") for place in range(table.n_columns)]
        self.n_features_in_ = table.n_columns
        if self._encoding_.has_text_names:
            self.feature_names_in_ = np.array(table.names, object)
        return parsed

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


# Not in the encoder, whose state a transform must not change.
_PREPARED: WeakKeyDictionary[TableEncoder, tuple[Reader, Compactor]] = (
    WeakKeyDictionary()
)


def _prepared(encoder: TableEncoder) -> tuple[Reader, Compactor]:
    """Prepare on first use. Threads that race here each make a whole pair, all alike."""
    found = _PREPARED.get(encoder)
    if found is None or found[0].encoding is not getattr(encoder, "_encoding_", None):
        check_is_fitted(encoder)
        encoding = encoder._encoding_
        found = _PREPARED[encoder] = Reader(encoding), Compactor(encoding)
    return found


def encoding_of(encoder: TableEncoder) -> Encoding:
    """Return what a fitted encoder has learnt."""
    return encoder._encoding_


class ColumnDescription(NamedTuple):
    """A training column's name, its kind as in ``kinds_``, and how it was read."""

    name: str
    kind: str
    detail: str


def describe_columns(encoder: TableEncoder) -> list[ColumnDescription]:
    """Say how a fitted encoder reads each training column, or why it does not."""
    encoding = encoder._encoding_
    details = encoding.unused | describe_fields(encoding.fields)
    return [
        ColumnDescription(name, encoder.kinds_[place], details.get(place, ANY_REASON))
        for place, name in enumerate(encoder._input_names(None))
    ]


def fit_on_folds(
    encoder: TableEncoder,
    table: Table,
    data: TrainingData,
    folds: Sequence[np.ndarray],
    has_time: Callable[[], bool],
) -> tuple[CompactRows, dict[int, tuple[float, float]]]:
    """Fit and encode, with outputs for each fold that owe all to its own rows' targets.

    The steps are a refinement, which a fold goes without if there is no time for it.
    Beside the rows come the first and last date of each field that holds dates.
    """
    parsed = encoder._learn_codes(table, encoder._learn(table), data, folds[0])
    encoding = with_steps(encoder._encoding_, parsed, data, folds, has_time)
    encoder._encoding_ = encoding = with_means(encoding, parsed, data, folds)
    ranges = {
        index: (float(np.fmin.reduce(values)), float(np.fmax.reduce(values)))
        for index, values in enumerate(parsed.columns)
        if encoding.fields[index].kind == "time"
    }
    X = Compactor(encoding).rows(parsed, is_exact=False)
    for fold, means in enumerate(cross_fitted_means(encoding, parsed, data, folds)):
        X[np.ix_(folds[fold], encoding.mean_outputs(fold))] = means
    return X, ranges


def _targets(table: Table, y: Any) -> TrainingData:
    """Take y for numbers or for classes, with no estimator to say which."""
    y = check_array(y, ensure_2d=False, dtype=None, input_name="y")
    check_consistent_length(table, y)
    if y.size == len(y):
        labels, codes = np.unique(y.ravel(), return_inverse=True)
        if y.dtype.kind not in "iuf" or len(labels) <= MAX_CLASSES:
            return EncoderData(table, class_targets(codes), class_codes=codes)
    return TrainingData(table, number_targets(y.astype(np.float64)))
