"""Taking any table apart into columns."""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import narwhals as nw
import numpy as np
from sklearn.utils import check_array

from ..._base.checks.arguments import refuse_masked
from ..._base.checks.frames import array_of
from ..._base.data.copies import columns_of
from ..._base.data.training_data import take_rows
from .column import (
    Column,
    column_from_array,
    column_from_cells,
    column_of_numbers,
    is_inexact,
)
from .records import Records, as_records, refuse_repeats

# Up to this many rows, a table gives up all its cells sooner than its columns one by one.
FEW_ROWS = 128

Cells = tuple[Sequence[Any], Sequence[Any]]  # rows, and some columns' keys in them


class Table:
    """Records, a data frame or an array, whose columns are read only when they are needed.

    ``names`` are the table's own, of any type, and None for an array. Unless it
    ``has_order``, only they can tell its columns apart.
    """

    def __init__(self, X: Any) -> None:
        self.skipped: dict[int, str] = {}
        self._rows: np.ndarray | None = None
        self._source = _source_of(X)
        self.names: list[Any] | None = self._source.names
        self.has_order: bool = self._source.has_order
        self.n_rows, self.n_columns = shape = self._source.shape
        if not self.n_rows or not self.n_columns:
            raise ValueError(f"The table is empty: its shape is {shape}.")

    def __len__(self) -> int:
        return self.n_rows

    def take(self, rows: Any) -> "Table":
        """Return some of the rows."""
        some = copy.copy(self)
        some._rows, some.n_rows = self.given_rows(rows), len(rows)
        return some

    def skipping(self, reasons: dict[int, str]) -> "Table":
        """Return the table with the columns at these places to be left unread."""
        some = copy.copy(self)
        some.skipped = reasons
        return some

    def places(self) -> list[int]:
        """List the columns that are to be read."""
        return [place for place in range(self.n_columns) if place not in self.skipped]

    def given_rows(self, rows: np.ndarray) -> np.ndarray:
        """Return the places of some rows in the table that the user gave."""
        return rows if self._rows is None else np.asarray(self._rows)[rows]

    def name(self, place: int) -> str:
        """Return a column's name, as messages give it."""
        return f"x{place}" if self.names is None else str(self.names[place])

    def column(self, place: int) -> Column:
        """Read one column."""
        column = self._source.column(place, self.name(place))
        return column if self._rows is None else column.take(self._rows)

    def cells(self, places: Sequence[int]) -> Cells | None:
        """Return the rows as Python's objects, if that is the quicker way to these columns."""
        return self._source.cells(places) if self._rows is None else None


take_rows.register(Table, Table.take)


@columns_of.register
def _values_of(table: Table) -> Iterator[np.ndarray]:
    return (table.column(place).values for place in table.places())


class _Array:
    names, has_order = None, True

    def __init__(self, X: Any) -> None:
        self._array = _as_array(X)
        self.shape = self._array.shape

    def column(self, place: int, name: str) -> Column:
        return column_from_array(name, self._array[:, place])

    def cells(self, places: Sequence[int]) -> Cells | None:
        # As objects, times of nanoseconds would be whole numbers.
        if len(self._array) > FEW_ROWS or self._array.dtype.kind not in "biufOU":
            return None
        return self._array.tolist(), places


class _Frame:
    """Any frame that narwhals knows. Wrapping it takes longer than reading a row."""

    has_order = True

    def __init__(self, X: Any, names: list[Any]) -> None:
        self._native, self.names, self.shape = X, names, (len(X), len(names))

    @cached_property
    def _frame(self) -> Any:
        return nw.from_native(self._native, eager_only=True)

    def column(self, place: int, name: str) -> Column:
        # Renamed, since polars takes some names for patterns.
        series = self._frame.get_column(self.names[place]).alias("column")
        return _from_series(name, series)

    def cells(self, places: Sequence[int]) -> Cells | None:
        return self._cells(places) if self.shape[0] <= FEW_ROWS else None

    def _cells(self, places: Sequence[int]) -> Cells | None:
        return None


class _Pandas(_Frame):
    def _cells(self, places: Sequence[int]) -> Cells:
        return self._native.to_numpy(object).tolist(), places


class _Polars(_Frame):
    def _cells(self, places: Sequence[int]) -> Cells:
        series = self._native.get_columns()
        # No time is a plain cell, and polars holds some that Python cannot.
        columns = [
            [...] * len(one) if one.dtype.is_temporal() else one.to_list()
            for one in map(series.__getitem__, places)
        ]
        return list(zip(*columns, strict=True)), range(len(places))


def _source_of(X: Any) -> Records | _Frame | _Array:
    if (records := as_records(X)) is not None:
        return records
    if nw.dependencies.is_pandas_dataframe(X):
        refuse_repeats(names := X.columns.tolist())
        return _Pandas(X, names)
    if nw.dependencies.is_polars_dataframe(X):
        return _Polars(X, X.columns)
    if nw.dependencies.is_polars_lazyframe(X):
        raise TypeError("X is a lazy frame. Call its collect() first.")
    if nw.dependencies.is_pandas_like_dataframe(X):
        refuse_repeats(list(X.columns))
    frame = nw.from_native(X, eager_only=True, pass_through=True)
    if isinstance(frame, nw.DataFrame):
        return _Frame(frame, list(frame.columns))
    return _Array(X)


def _as_array(X: Any) -> np.ndarray:
    refuse_masked(X=X)
    if isinstance(X, list | tuple):
        X = np.array(X, object)  # or one string would turn every number into text
        if X.ndim == 1 and len(X) and isinstance(X[0], list | tuple | np.ndarray):
            raise ValueError("The rows of X are not all of one length.")
    return check_array(X, dtype=None, ensure_all_finite=False, input_name="X")


def _from_series(name: str, series: Any) -> Column:
    dtype = series.dtype
    if dtype.is_numeric() or dtype == nw.Boolean:
        return _from_numbers(name, series)
    if dtype in (nw.Datetime, nw.Date, nw.Duration):
        is_zoned = getattr(dtype, "time_zone", None) is not None
        if is_zoned:
            series = series.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
        present = series.drop_nulls().to_numpy()
        if present.dtype.kind in "mM":
            column = column_from_array(name, present)
            seconds = _with_missing(column.values, series)
            return replace(column, values=seconds, is_zoned=is_zoned)
    column = column_from_cells(name, _cells(series))
    if dtype in (nw.Categorical, nw.Enum):
        return replace(column.as_labels(), kind="category")
    return column


def _from_numbers(name: str, series: Any) -> Column:
    present = array_of(series)  # often a view, with NaN for what is missing
    if present.dtype.kind == "f" and series.dtype.is_float():
        return column_of_numbers(name, present)
    if present.dtype.kind not in "biu":
        present = array_of(series.drop_nulls())
    # Decimals and integers of 128 bits are objects.
    if present.dtype.kind in "iuO" and is_inexact(present):
        return column_from_cells(name, _cells(series))
    return column_of_numbers(name, _with_missing(present, series))


def _with_missing(present: np.ndarray, series: Any) -> np.ndarray:
    if len(present) == len(series):
        return present
    is_small = present.dtype.kind in "biu" and not is_inexact(present, 24)
    values = np.full(len(series), np.nan, np.float32 if is_small else np.float64)
    values[~series.is_null().to_numpy().astype(bool)] = present
    return values


def _cells(series: Any) -> list[Any]:
    cells = series.to_list()
    for row in np.flatnonzero(series.is_null().to_numpy()).tolist():
        cells[row] = None
    return cells
