"""The targets of an estimator that takes tables, read as a column of the table would be."""

from collections.abc import Sequence
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from .._base.checks.arguments import refuse_masked
from .._base.checks.validation import check_target
from .._base.estimator import Estimator
from .._base.stored import Sometimes
from .._base.targets import ClassTargets, NumberTargets
from .._base.types import TableLike
from .._base.warning import warn
from .columns.spellings import case_twins
from .parsing.detection import measure_format, sample_of
from .parsing.formats import BARE, ColumnFormat, is_missing_word, quoted
from .parsing.parsers import ParsedColumn, read_quantities
from .parsing.settling import learn_quantities
from .sources.column import Column, column_from_array, missing_among


class ParsedTargets(NumberTargets):
    """Numbers that may be written as text, such as 8.90% or $541,000."""

    _target_formats_: Sometimes[list[ColumnFormat]]

    def _learn_targets(self, y: np.ndarray) -> None:
        is_first = not hasattr(self, "_n_targets_")
        super()._learn_targets(y)
        if is_first and (formats := _learn_formats(y)):
            self._target_formats_ = formats

    def _code_targets(self, y: np.ndarray, name: str) -> np.ndarray:
        if y.dtype.kind in "mM":
            raise ValueError(f"{name} holds dates or durations. Convert it to numbers.")
        return super()._code_targets(np.asarray(self._parsed(y, name)), name)

    def _parsed(self, y: ArrayLike, name: str) -> ArrayLike:
        return _read_numbers(y, name, getattr(self, "_target_formats_", []))

    def _to_score(
        self, X: TableLike, y: ArrayLike, weights: ArrayLike | None
    ) -> Sequence[ArrayLike | None]:
        predicted, given, weights = super()._to_score(X, y, weights)
        return predicted, self._parsed(cast(ArrayLike, given), "y"), weights


def check_table_target(estimator: Estimator, y: ArrayLike, name: str) -> np.ndarray:
    """Return y as an array. Refuse missing values, and warn of labels that look like slips."""
    refuse_masked(**{name: y})
    if y is not None and (missing := missing_among(y)).any():
        raise ValueError(
            f"Input {name} contains NaN or another missing value in {missing.sum()} of "
            f"its rows, first in row {missing.argmax()}. Drop the rows that have no target."
        )
    # A full nullable column has a plain type. scikit-learn would take float.
    array = check_target(
        estimator, np.asarray(y) if hasattr(y, "to_numpy") else y, name
    )
    if array.dtype == object and not any(isinstance(one, str) for one in array.flat):
        array = np.array(array.tolist())
    is_first = not hasattr(estimator, "classes_")
    if isinstance(estimator, ClassTargets) and is_first and array.dtype.kind in "OUT":
        _warn_of_odd_labels(sorted(map(str, set(array.ravel().tolist()))))
    return array


def _warn_of_odd_labels(labels: list[str]) -> None:
    """Point out classes that are more likely slips of the file than meant."""
    if twins := case_twins(labels):
        warn(
            "y has labels that differ only in letter case or outer spaces, such as "
            f"{twins}. They are kept as separate classes.",
        )
    meant = {"none", "unknown", "missing", "-" if "+" in labels else ""}
    words = [one for one in labels if is_missing_word(one) and one.lower() not in meant]
    if words:
        warn(
            f"y has the label {words[0]!r}, which is kept as a class. If it marks a missing "
            "value, drop those rows.",
        )


def _learn_formats(y: np.ndarray) -> list[ColumnFormat]:
    """Return how each column of y is spelt, or nothing if NumPy can read them all."""
    if _is_plain(y):
        return []
    formats = []
    for column in _columns(y, "y"):
        reading = learn_quantities(column, "number", ColumnFormat())
        has_unparsed = len(reading.unparsed) > 0
        if has_unparsed and (column_format := measure_format(sample_of(column))):
            # Predictions would be in a unit that the user never chose.
            if column_format.is_converted:
                raise column.error("has several units. Convert it to numbers in one.")
            reading = learn_quantities(column, "number", column_format)
        formats.append(reading.column_format)
    return formats


def _read_numbers(y: ArrayLike, name: str, formats: list[ColumnFormat]) -> ArrayLike:
    """Turn text such as 8.90% or $541,000 into numbers, and leave numbers as they are."""
    array = np.asarray(y)
    if array.dtype.kind not in "OUT" or not array.ndim:
        return y
    if not formats and _is_plain(array):
        return array.astype(np.float64)
    columns = _columns(array, name)
    if formats and len(formats) != len(columns):
        raise ValueError(
            f"{name} has {len(columns)} columns, but the model has {len(formats)} outputs."
        )
    values = [
        _complete(column, read_quantities(column, "number", column_format))
        if column.labels
        else column.values
        for column, column_format in zip(
            columns, formats or [BARE] * len(columns), strict=True
        )
    ]
    return np.column_stack(values).reshape(array.shape)


def _is_plain(y: np.ndarray) -> bool:
    """Tell whether NumPy can read the targets as numbers."""
    if y.dtype.kind not in "OUT":
        return True
    try:
        y.astype(np.float64)
    except (TypeError, ValueError):
        return False
    return True


def _columns(y: np.ndarray, name: str) -> list[Column]:
    return [column_from_array(name, values) for values in y.reshape(len(y), -1).T]


def _complete(column: Column, reading: ParsedColumn) -> np.ndarray:
    if (is_unread := np.isnan(reading.values)).any():
        row = is_unread.argmax()
        raise ValueError(
            f"A regressor needs numbers as {column.name}, but row {row} holds "
            f"{quoted(column.labels[column.values[row]])}."
        )
    return reading.values
