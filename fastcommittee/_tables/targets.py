"""Numeric targets that arrived as text, read as a column of the table would be."""

from typing import Any

import numpy as np

from .parsing.detection import measure_format, sample_of
from .parsing.formats import ColumnFormat, quoted
from .parsing.parsers import ParsedColumn, read_quantities
from .sources.column import Column, column_from_array

BARE = ColumnFormat(unit="")


def learn_target_spellings(y: np.ndarray) -> list[ColumnFormat]:
    """Return how each column of y is spelt, or nothing if NumPy can read them all."""
    if _is_plain(y):
        return []
    formats = []
    for column in _columns(y, "y"):
        reading = read_quantities(column, "number", ColumnFormat())
        if len(reading.unparsed) and (
            column_format := measure_format(sample_of(column))
        ):
            # Predictions would be in a unit that the user never chose.
            if column_format.is_converted:
                raise column.error("has several units. Convert it to numbers in one.")
            reading = read_quantities(column, "number", column_format)
        formats.append(reading.column_format)
    return formats


def read_targets(y: Any, name: str, formats: list[ColumnFormat]) -> Any:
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
    try:
        return y.dtype.kind not in "OUT" or y.astype(np.float64) is not None
    except (TypeError, ValueError):
        return False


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
