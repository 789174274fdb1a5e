"""The transformer from a raw table to a float32 matrix."""

import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from numbers import Integral
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from sklearn.base import TransformerMixin
from sklearn.utils import Tags, check_array, check_consistent_length
from sklearn.utils.validation import check_is_fitted

from .._base import constraints as allow
from .._base.estimator import Estimator, fitting
from .._base.validation import row_blocks
from .fields import Category, Field, learn_field
from .reading import Table, folded
from .steps import Steps, learn_steps, rows_to_read
from .target_means import Lesson, class_targets, number_targets

CATEGORICAL_FEATURES = allow.one_of("auto", None) | allow.Constraint(
    "a list of names, of positions or of booleans",
    lambda value: not isinstance(value, str) and np.ndim(value) == 1,
)
MAX_CLASSES = 20  # a numeric y with more distinct values than this is not classes


class Parsed(NamedTuple):
    """A table that has been read: each field's values or codes."""

    n_rows: int
    columns: list[np.ndarray]


class TableEncoder(TransformerMixin, Estimator):
    """Turn a raw table into a float32 matrix that a network can learn from.

    It takes NumPy arrays and pandas, polars or Arrow tables with numbers, text,
    categories, booleans, dates, durations and gaps.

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

    Attributes
    ----------
    kinds_ : list of str
        How each column is read: "number", "time", "duration", "category", or "unused"
        for one that is empty, constant or new on nearly every row.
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
    }

    def __init__(
        self,
        categorical_features: Any = "auto",
        *,
        n_bins: int = 16,
        max_categories: int = 32,
    ) -> None:
        self._keep_parameters(locals())

    @fitting
    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn what each column holds.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
            The training table.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs), default=None
            The target, for columns with many levels.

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
            The target, for columns with many levels.

        Returns
        -------
        encoded : ndarray of shape (n_samples, n_features_out)
            The float32 matrix.
        """
        parsed, lesson = self._fit(X, y)
        encoded = self._encode(parsed)
        if lesson is not None:
            self._cross_fit(encoded, parsed, lesson, [np.arange(parsed.n_rows)])
        return encoded

    def transform(self, X: Any) -> np.ndarray:
        """Encode a table. A data frame's columns are found by name.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        encoded : ndarray of shape (n_samples, n_features_out)
            The float32 matrix.
        """
        check_is_fitted(self)
        return self._encode(self._read(X, type(self).__name__))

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
        names = [
            columns[field.place] + "_" * (not part.startswith("=")) + part
            for field in self._fields_
            for part in field.parts()
        ] or ["constant"]
        for fold, tables in enumerate(self._means_):
            suffix = f"_fold{fold}" * (len(self._means_) > 1)
            for index, means in zip(self._crowded(), tables, strict=True):
                column = columns[self._fields_[index].place]
                names += [f"{column}_mean{i}{suffix}" for i in range(means.shape[1])]
        for fold, steps in enumerate(self._steps_):
            for i, place in enumerate(steps.columns):
                names.append(
                    f"{names[place].removesuffix('_value')}_step{i}_fold{fold}"
                )
        return np.array(names, object)

    def _input_names(self, given: Any) -> list[str]:
        seen = getattr(self, "feature_names_in_", None)
        if given is None:
            return self._names_ or [f"x{i}" for i in range(self.n_features_in_)]
        if seen is not None and not np.array_equal(given, seen):
            raise ValueError("input_features is not equal to feature_names_in_.")
        if len(given) != self.n_features_in_:
            raise ValueError(
                "input_features should have length equal to number of features "
                f"({self.n_features_in_}), got {len(given)}."
            )
        return list(map(str, given))

    def _fit(self, X: Any, y: Any) -> tuple[Parsed, Lesson | None]:
        self._forget()
        parsed = self._learn(Table(X))
        if y is None or not self._crowded():
            return parsed, None
        check_consistent_length(parsed.columns[0], y)
        lesson = Lesson(_targets(y), np.ones(parsed.n_rows))
        self._learn_means(parsed, lesson, [np.arange(parsed.n_rows)])
        return parsed, lesson

    def _learn(self, table: Table, rows: np.ndarray | None = None) -> Parsed:
        """Learn all that needs no target, from some rows or all, and return those."""
        declared = _declared(self.categorical_features, table)
        self._fields_: list[Field] = []
        self._means_: list[list[np.ndarray]] = []
        self._steps_: list[Steps] = []
        self.kinds_, columns = [], []
        for place in range(table.n_columns):
            column = table.column(place)
            field, values = learn_field(
                column if rows is None else column.take(rows),
                place,
                place in declared,
                self.n_bins,
                self.max_categories,
            )
            is_used = bool(field.parts())
            self.kinds_.append(
                getattr(field, "kind", "category") if is_used else "unused"
            )
            if is_used:
                self._fields_.append(field)
                columns.append(values)
        self.n_features_in_ = table.n_columns
        self._names_ = None if table.names is None else list(map(str, table.names))
        if table.names is not None and self._names_ == table.names:
            self.feature_names_in_ = np.array(table.names, object)
        return Parsed(table.n_rows if rows is None else len(rows), columns)

    def _crowded(self) -> dict[int, int]:
        """Map each field that has target means to its number of codes."""
        return {
            index: len(field.levels.labels) + 1
            for index, field in enumerate(self._fields_)
            if isinstance(field, Category) and field.levels.has_many
        }

    def _learn_means(
        self, parsed: Parsed, lesson: Lesson, folds: Sequence[np.ndarray]
    ) -> None:
        """Learn a set of outputs from the targets of each of these lists of rows."""
        self._means_ = [
            [
                lesson.means(parsed.columns[index], n_codes, rows).astype(np.float32)
                for index, n_codes in self._crowded().items()
            ]
            for rows in folds
        ]

    def _learn_steps(
        self, parsed: Parsed, lesson: Lesson, folds: Sequence[np.ndarray]
    ) -> None:
        """Learn thresholds from the targets of each of these lists of rows."""
        is_bin = self._bins()
        columns = np.flatnonzero(~is_bin)
        has_bins = np.append(is_bin[1:], False)[columns]  # bins follow their value
        for rows in folds:
            rows = rows_to_read(rows, len(columns))
            some = Parsed(len(rows), [values[rows] for values in parsed.columns])
            self._steps_.append(
                learn_steps(self._encode(some), columns, has_bins, lesson, rows)
            )

    def _cross_fit(
        self,
        encoded: np.ndarray,
        parsed: Parsed,
        lesson: Lesson,
        folds: Sequence[np.ndarray],
    ) -> None:
        """In each set of outputs, encode the rows that taught it from other rows."""
        if not (crowded := self._crowded()):
            return
        for fold, rows in enumerate(folds):
            own = self._mean_outputs(fold)
            encoded[np.ix_(rows, own)] = 0
            for others, part in lesson.folds(rows):
                tables = [
                    lesson.means(parsed.columns[index], n_codes, others)
                    for index, n_codes in crowded.items()
                ]
                encoded[np.ix_(part, own)] = self._look_up(tables, parsed, part)

    def _look_up(
        self, tables: list[np.ndarray], parsed: Parsed, rows: Any
    ) -> np.ndarray:
        pairs = zip(self._crowded(), tables, strict=True)
        return np.hstack([means[parsed.columns[index][rows]] for index, means in pairs])

    def _parts(self) -> list[str]:
        """Say what each of the outputs is that owe nothing to the target."""
        return [part for field in self._fields_ for part in field.parts()] or ["value"]

    def _bins(self) -> np.ndarray:
        """Tell which of those outputs are bins."""
        return np.array([part[0] != "=" and "bin" in part for part in self._parts()])

    def _mean_outputs(self, fold: int) -> np.ndarray:
        """List the outputs that are one fold's target means."""
        size = sum(means.shape[1] for means in self._means_[0]) if self._means_ else 0
        return len(self._parts()) + fold * size + np.arange(size)

    def _step_outputs(self, fold: int) -> np.ndarray:
        """List the outputs that are one fold's steps. They come last."""
        sizes = [len(steps.columns) for steps in self._steps_]
        return self._width() - sum(sizes[fold:]) + np.arange(sizes[fold])

    def _read(self, X: Any, owner: str) -> Parsed:
        """Read a later table. Messages speak of the estimator ``owner``."""
        table = Table(X)
        places = self._places(table, owner)
        return Parsed(
            table.n_rows,
            [field.read(table.column(places[field.place])) for field in self._fields_],
        )

    def _places(self, table: Table, owner: str) -> Sequence[int]:
        """Find each training column in a table."""
        if self._names_ is not None and table.names is not None:
            return _find(self._names_, list(map(str, table.names)), owner)
        if table.n_columns != self.n_features_in_:
            raise ValueError(
                f"X has {table.n_columns} features, but {owner} is expecting "
                f"{self.n_features_in_} features as input."
            )
        if hasattr(self, "feature_names_in_"):
            warnings.warn(
                f"X does not have valid feature names, but {owner} was fitted with "
                "feature names. Its columns are taken in order.",
                stacklevel=4,
            )
        elif table.names is not None and isinstance(table.names[0], str):
            warnings.warn(
                f"X has feature names, but {owner} was fitted without feature names. "
                "Its columns are taken in order.",
                stacklevel=4,
            )
        return range(table.n_columns)

    def _width(self) -> int:
        n_means = len(self._means_) * len(self._mean_outputs(0))
        n_steps = sum(len(steps.columns) for steps in self._steps_)
        return len(self._parts()) + n_means + n_steps

    def _encode(self, parsed: Parsed) -> np.ndarray:
        encoded = np.zeros((parsed.n_rows, self._width()), np.float32)
        for rows in row_blocks(*encoded.shape):
            self._fill(encoded[rows], parsed, rows)
        return encoded

    def _blocks(self, parsed: Parsed, row_size: int) -> Iterator[np.ndarray]:
        """Yield the encoded rows in blocks, for work that needs ``row_size`` values each."""
        width = self._width()
        for rows in row_blocks(parsed.n_rows, row_size):
            block = np.zeros((len(range(parsed.n_rows)[rows]), width), np.float32)
            self._fill(block, parsed, rows)
            yield block

    def _fill(self, out: np.ndarray, parsed: Parsed, rows: slice) -> None:
        first = 0
        for field, values in zip(self._fields_, parsed.columns, strict=True):
            end = first + len(field.parts())
            field.encode(values[rows], out[:, first:end])
            first = end
        learnt = [self._look_up(one, parsed, rows) for one in self._means_ if one]
        learnt += [steps.encode(out) for steps in self._steps_ if len(steps.columns)]
        if learnt:
            out[:, first:] = np.hstack(learnt)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_fields_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags


def _find(wanted: list[str], names: list[str], owner: str) -> list[int]:
    """Find columns by name or, if that is beyond doubt, by a name in another case."""
    places = {name: place for place, name in enumerate(names)}
    missing = [name for name in wanted if name not in places]
    others = sorted(places.keys() - set(wanted))
    n_alike = Counter(map(folded, missing)), Counter(map(folded, others))
    if lost := [n for n in missing if any(c[folded(n)] != 1 for c in n_alike)]:
        raise ValueError(
            f"The table lacks columns that {owner} was fitted with: {lost[:10]}."
            + f" It has others: {others[:10]}." * bool(others)
        )
    near = {folded(name): places[name] for name in others}
    return [places[name] if name in places else near[folded(name)] for name in wanted]


def _declared(chosen: Any, table: Table) -> set[int]:
    """Return the places of the columns that ``categorical_features`` names."""
    if chosen is None or isinstance(chosen, str):
        return set()
    chosen = list(chosen)
    if chosen and all(isinstance(one, bool | np.bool_) for one in chosen):
        if len(chosen) != table.n_columns:
            raise ValueError(
                f"categorical_features is a mask of {len(chosen)} columns, but X has "
                f"{table.n_columns}."
            )
        return set(np.flatnonzero(chosen).tolist())
    places: dict[Any, int] = {
        name: place for place, name in enumerate(table.names or ())
    }
    places |= {place: place for place in range(table.n_columns)}
    if unknown := [
        one
        for one in chosen
        if not isinstance(one, str | Integral) or one not in places
    ]:
        raise ValueError(f"categorical_features names columns that X lacks: {unknown}.")
    return {places[one] for one in chosen}


def _targets(y: Any) -> np.ndarray:
    """Take y for numbers or for classes, with no estimator to say which."""
    y = check_array(y, ensure_2d=False, dtype=None, input_name="y")
    if y.size == len(y):
        labels, codes = np.unique(y.ravel(), return_inverse=True)
        if y.dtype.kind not in "iuf" or len(labels) <= MAX_CLASSES:
            return class_targets(codes)
    return number_targets(y.astype(np.float64))
