"""Numeric targets that arrived as text, read as a column of the table would be."""

from typing import Any

import numpy as np

from .parsing.formats import ColumnFormat, quoted
from .parsing.kinds import measure_spelling, sample_of
from .parsing.quantities import Reading, read_quantities
from .sources.column import Column, column_from_array

BARE = ColumnFormat(unit="")


def learn_target_spellings(y: np.ndarray) -> list[ColumnFormat]:
    """Return how each column of y is spelt, or nothing if NumPy can read them all."""
    if _is_plain(y):
        return []
    spellings = []
    for column in _columns(y, "y"):
        reading = read_quantities(column, "number", ColumnFormat())
        if len(reading.strays) and (spelling := measure_spelling(sample_of(column))):
            # Predictions would be in a unit that the user never chose.
            if spelling.is_converted:
                raise column.error("has several units. Convert it to numbers in one.")
            reading = read_quantities(column, "number", spelling)
        spellings.append(reading.spelling)
    return spellings


def read_targets(y: Any, name: str, spellings: list[ColumnFormat]) -> Any:
    """Turn text such as 8.90% or $541,000 into numbers, and leave numbers as they are."""
    array = np.asarray(y)
    if array.dtype.kind not in "OUT" or not array.ndim:
        return y
    if not spellings and _is_plain(array):
        return array.astype(np.float64)
    columns = _columns(array, name)
    if spellings and len(spellings) != len(columns):
        raise ValueError(
            f"{name} has {len(columns)} columns, but the model has {len(spellings)} outputs."
        )
    values = [
        _complete(column, read_quantities(column, "number", spelling))
        if column.labels
        else column.values
        for column, spelling in zip(
            columns, spellings or [BARE] * len(columns), strict=True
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


def _complete(column: Column, reading: Reading) -> np.ndarray:
    if (is_unread := np.isnan(reading.values)).any():
        row = is_unread.argmax()
        raise ValueError(
            f"A regressor needs numbers as {column.name}, but row {row} holds "
            f"{quoted(column.labels[column.values[row]])}."
        )
    return reading.values
