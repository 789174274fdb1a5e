"""Taking any table apart into columns."""

import copy
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from types import MappingProxyType
from typing import TYPE_CHECKING, cast

import narwhals as nw
import numpy as np
from narwhals.typing import IntoDataFrame
from numpy.typing import DTypeLike
from sklearn.utils import check_array

from ..._base.checks.arguments import refuse_masked
from ..._base.checks.frames import array_of, in_memory
from ..._base.checks.names import frame_names
from ..._base.checks.validation import as_floats_or_missing
from ..._base.data.copies import columns_of
from ..._base.data.training_data import take_rows
from ..._base.types import Matrix, RowIndex, Sparse
from .column import (
    Column,
    column_from_array,
    column_from_cells,
    column_of_numbers,
    is_inexact,
)
from .records import Records, as_records, refuse_repeats

if TYPE_CHECKING:
    import pandas
    import polars

# Up to this many rows, a table gives up all its cells sooner than its columns one by one.
FEW_ROWS = 128

# The rows, and some columns' keys in them.
Cells = tuple[Sequence[object], Sequence[object]]


class Table:
    """Records, a data frame or an array, whose columns are read only when they are needed.

    It lasts for one call of an estimator, and is indexed as ``X[rows]`` or ``X[:, places]``.

    Attributes
    ----------
    names : list or None
        The table's own, of any type, and None for an array.
    has_order : bool
        Whether anything but the names can tell its columns apart.
    is_matched : bool
        Whether its columns have been found to be an estimator's, in the fitted order.
    dtype : dtype or None
        That of an array or a sparse matrix.
    cut_from : tuple or None
        The table that these rows were taken from, and their places in it.
    last_read : object
        What was last made of it, for the next member of a committee to use again.
    """

    skipped: Mapping[int, str] = MappingProxyType({})
    is_matched = False
    cut_from: "tuple[Table, RowIndex] | None" = None
    last_read: object = None
    _rows: np.ndarray | None = None
    _places: list[int] | None = None

    def __init__(self, X: object, takes_sparse: bool = False) -> None:
        self._source = source = _source_of(X, takes_sparse)
        self.names: list[Hashable] | None = source.names
        self.has_order: bool = source.has_order
        self.dtype: np.dtype | None = source.dtype
        self.n_rows, self.n_columns = source.shape
        self._waiting: dict[int, Column] = {}
        if not self.n_rows or not self.n_columns:
            raise ValueError(f"The table is empty: its shape is {source.shape}.")

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and of columns."""
        return self.n_rows, self.n_columns

    @property
    def is_sparse(self) -> bool:
        """Whether it is a sparse matrix, which has only `numbers`."""
        return isinstance(self._source, _Sparse)

    @property
    def is_numeric(self) -> bool:
        """Whether its types say that it holds only numbers."""
        if isinstance(self._source, _Frame):
            return self._source.is_numeric
        return self.dtype is not None and self.dtype.kind in "biuf"

    def __len__(self) -> int:
        return self.n_rows

    def __getitem__(self, key: RowIndex | tuple[slice, np.ndarray]) -> "Table":
        if isinstance(key, tuple):
            return self.on_columns(np.arange(self.n_columns)[key[1]].tolist())
        return self.take(key)

    def take(self, rows: RowIndex | None) -> "Table":
        """Return some of the rows. None is all."""
        if rows is None:
            return self
        places = (
            np.arange(*rows.indices(self.n_rows)) if isinstance(rows, slice) else rows
        )
        some = copy.copy(self)
        some._rows, some.n_rows = self.given_rows(places), len(places)
        some.cut_from, some.last_read = (self, rows), None
        return some

    def on_columns(self, places: Sequence[int]) -> "Table":
        """Return the columns at these places, in this order."""
        if places == range(self.n_columns):
            return self
        some = copy.copy(self)
        some._places, some.n_columns = self._given_places(places), len(places)
        some.cut_from = some.last_read = None
        if self.names is not None:
            some.names = [self.names[place] for place in places]
        return some

    def skipping(self, reasons: dict[int, str]) -> "Table":
        """Return the table with the columns at these places to be left unread."""
        some = copy.copy(self)
        some.skipped = reasons
        return some

    def for_training(self) -> "Table":
        """Return the table without the keys that only one record has, if those are many."""
        if not isinstance(self._source, Records):
            return self
        single = self._source.single_keys()
        kept = [i for i, name in enumerate(self.names or []) if name not in single]
        return self.on_columns(kept) if single and kept else self

    def places(self) -> list[int]:
        """List the columns that are to be read."""
        return [place for place in range(self.n_columns) if place not in self.skipped]

    def given_rows(self, rows: np.ndarray) -> np.ndarray:
        """Return the places of some rows in the table that the user gave."""
        return rows if self._rows is None else np.asarray(self._rows)[rows]

    def _given_places(self, places: Sequence[int]) -> list[int]:
        own = self._places
        return list(places) if own is None else [own[place] for place in places]

    def name(self, place: int) -> str:
        """Return a column's name, as messages give it."""
        return f"x{place}" if self.names is None else str(self.names[place])

    def column(self, place: int, is_needed_again: bool = False) -> Column:
        """Read one column. If it is needed again, it waits for the next call to take it."""
        given = place if self._places is None else self._places[place]
        if (column := self._waiting.pop(given, None)) is None:
            column = self._source.column(given, self.name(place))
        else:
            column = replace(column, name=self.name(place))
        if is_needed_again and column.stored is None:  # the others are quick to read
            self._waiting[given] = column
        return self._own_rows(column)

    def row_labels(self) -> Column | None:
        """Read the index of a pandas frame, if that may hold text."""
        labels = (
            self._source.row_labels() if isinstance(self._source, _Pandas) else None
        )
        return None if labels is None else self._own_rows(labels)

    def _own_rows(self, column: Column) -> Column:
        if self._rows is None:
            return column
        return replace(column.take(self._rows), given_rows=self._rows)

    def cells(self, places: Sequence[int]) -> Cells | None:
        """Return the rows as Python's objects, if that is the quicker way to these columns."""
        if self._rows is not None:
            return None
        return self._source.cells(
            places if self._places is None else self._given_places(places)
        )

    def numbers(self) -> Matrix | None:
        """Return the table as floats, if its types say that it holds only numbers.

        A float array comes back as it is, and a sparse matrix as CSR.
        """
        matrix = self._source.numbers()
        if matrix is not None and self._rows is not None:
            matrix = matrix[self._rows]
        if matrix is not None and self._places is not None:
            matrix = matrix[:, self._places]
        return matrix

    def to_array(self) -> Matrix:
        """Return the `numbers`, or else the cells as objects."""
        if (numbers := self.numbers()) is not None:
            return numbers
        cells = np.asarray(self._source, object)
        cells = cells if self._rows is None else cells[self._rows]
        return cells if self._places is None else cells[:, self._places]


def as_table(X: object) -> Table:
    """Return any table, or a sparse matrix, as a `Table`."""
    return X if isinstance(X, Table) else Table(X, takes_sparse=True)


take_rows.register(Table, Table.take)


@columns_of.register
def _values_of(table: Table) -> Iterator[np.ndarray]:
    if table.dtype is not None and not table.skipped:
        numbers = (
            table.numbers() if table.dtype.kind == "f" or table.is_sparse else None
        )
        if numbers is not None:
            return columns_of(numbers)
    return (table.column(place).values for place in table.places())


class _Array:
    names, has_order = None, True

    def __init__(self, array: np.ndarray, rows: Sequence[object] | None = None) -> None:
        self._array, self._rows = array, rows
        self.shape, self.dtype = array.shape, array.dtype

    def __array__(
        self, dtype: DTypeLike | None = None, copy: bool | None = None
    ) -> np.ndarray:
        is_temporal = self.dtype.kind in "mM"  # nanoseconds would become whole numbers
        array = (
            self._array.astype(f"{self.dtype.kind}8[us]")
            if is_temporal
            else self._array
        )
        return array.astype(dtype or object)

    def column(self, place: int, name: str) -> Column:
        return column_from_array(name, self._array[:, place])

    def cells(self, places: Sequence[int]) -> Cells | None:
        # As objects, times of nanoseconds would be whole numbers.
        if len(self._array) > FEW_ROWS or self.dtype.kind not in "biufOU":
            return None
        return self._array.tolist(), places

    def numbers(self) -> Matrix | None:
        array = self._array
        if self._rows is not None and not any(isinstance(one, str) for one in array[0]):
            with suppress(ValueError):  # a cell may be a list
                array = np.asarray(self._rows)
        return as_floats_or_missing(array) if array.dtype.kind in "biuf" else None


class _Sparse:
    names, has_order = None, True

    def __init__(self, X: Sparse) -> None:
        self._matrix = as_floats_or_missing(X)
        self.shape, self.dtype = X.shape, X.dtype

    def column(self, place: int, name: str) -> Column:
        raise ValueError(
            "A sparse X cannot hold categories, dates or text. Pass a dense array or a "
            "data frame."
        )

    def cells(self, places: Sequence[int]) -> None:
        return None

    def numbers(self) -> Matrix:
        return self._matrix


class _Frame:
    """Any frame that narwhals knows. Wrapping it takes longer than reading a row."""

    has_order, dtype = True, None

    def __init__(self, X: IntoDataFrame, names: list) -> None:
        self._native, self.names, self.shape = X, names, (len(X), len(names))

    def __array__(
        self, dtype: DTypeLike | None = None, copy: bool | None = None
    ) -> np.ndarray:
        return np.array(self._frame.rows(), dtype or object)

    @cached_property
    def _frame(self) -> nw.DataFrame:
        return nw.from_native(self._native, eager_only=True)

    @property
    def is_numeric(self) -> bool:
        types = set(self._frame.schema.dtypes())
        return all(one.is_numeric() or one == nw.Boolean for one in types)

    def column(self, place: int, name: str) -> Column:
        # Renamed, since polars takes some names for patterns.
        series = self._frame.get_column(self.names[place]).alias("column")
        return _from_series(name, series)

    def cells(self, places: Sequence[int]) -> Cells | None:
        return self._cells(places) if self.shape[0] <= FEW_ROWS else None

    def _cells(self, places: Sequence[int]) -> Cells | None:
        return None

    def numbers(self) -> Matrix | None:
        types = set(self._frame.schema.dtypes())
        if not types <= {nw.Float32(), nw.Float64()}:
            return None
        return as_floats_or_missing(self._frame.to_numpy())


class _Pandas(_Frame):
    _native: "pandas.DataFrame"

    @property
    def is_numeric(self) -> bool:
        return all(one.kind in "biuf" for one in set(self._native.dtypes))

    def column(self, place: int, name: str) -> Column:
        series = self._native[self.names[place]]
        if isinstance(series.dtype, np.dtype) and series.dtype.kind in "biuf":
            return column_from_array(name, series.to_numpy())
        return super().column(place, name)

    def row_labels(self) -> Column | None:
        index = self._native.index
        if index.dtype.kind not in "OU":
            return None
        levels = map(index.get_level_values, range(index.nlevels))
        texts = [level.tolist() for level in levels if level.dtype.kind in "OU"]
        labels = [
            " ".join(cell for cell in cells if isinstance(cell, str))
            for cells in zip(*texts, strict=True)
        ]
        return column_from_cells("index", labels) if any(labels) else None

    def numbers(self) -> Matrix | None:
        types = set(self._native.dtypes)
        if not all(isinstance(one, np.dtype) and one.kind in "biuf" for one in types):
            return None
        is_float32 = types == {np.dtype(np.float32)}
        return as_floats_or_missing(self._native.to_numpy("f4" if is_float32 else "f8"))

    def _cells(self, places: Sequence[int]) -> Cells | None:
        try:
            return self._native.to_numpy(object).tolist(), places
        except NotImplementedError:  # for Arrow's views of text
            return None


class _Polars(_Frame):
    _native: "polars.DataFrame"

    def _cells(self, places: Sequence[int]) -> Cells:
        series = self._native.get_columns()
        # No time is a plain cell, and polars holds some that Python cannot.
        columns = [
            [...] * len(one) if one.dtype.is_temporal() else one.to_list()
            for one in map(series.__getitem__, places)
        ]
        return list(zip(*columns, strict=True)), range(len(places))


def _source_of(X: object, takes_sparse: bool) -> Records | _Frame | _Array | _Sparse:
    # For an array of numbers, the checks below would cost more than predicting a row.
    if type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind in "biuf":
        return _Array(X)
    if takes_sparse and isinstance(X, Sparse):
        return _Sparse(X)
    if (records := as_records(X)) is not None:
        return records
    if nw.dependencies.is_pandas_dataframe(X):
        refuse_repeats(names := X.columns.tolist())
        return _Pandas(X, names)
    if nw.dependencies.is_polars_dataframe(X):
        return _Polars(X, X.columns)
    if (computed := in_memory(X)) is not X:
        return _source_of(computed, takes_sparse)
    if (columns := frame_names(X)) is not None:
        refuse_repeats(columns)
        return _Frame(cast(IntoDataFrame, X), columns)
    return _Array(_as_array(X), X if isinstance(X, list | tuple) else None)


def _as_array(X: object) -> np.ndarray:
    refuse_masked(X=X)
    if isinstance(X, list | tuple):
        X = np.array(X, object)  # or one string would turn every number into text
        if X.ndim == 1 and len(X) and isinstance(X[0], list | tuple | np.ndarray):
            raise ValueError("The rows of X are not all of one length.")
    return check_array(X, dtype=None, ensure_all_finite=False, input_name="X")


def _from_series(name: str, series: nw.Series) -> Column:
    dtype = series.dtype
    if dtype.is_numeric() or dtype == nw.Boolean:
        return _from_numbers(name, series)
    if dtype in (nw.Datetime, nw.Date, nw.Duration):
        zone = getattr(dtype, "time_zone", None) or ""
        if zone:
            series = series.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
        present = series.drop_nulls().to_numpy()
        if present.dtype.kind in "mM":
            column = column_from_array(name, present)
            seconds = _with_missing(column.values, series)
            return replace(column, values=seconds, is_zoned=bool(zone), zone=zone)
    column = column_from_cells(name, _cells(series))
    if dtype in (nw.Categorical, nw.Enum):
        return replace(column.as_labels(), kind="category")
    return column


def _from_numbers(name: str, series: nw.Series) -> Column:
    present = array_of(series)  # often a view, with NaN for what is missing
    if present.dtype.kind == "f" and series.dtype.is_float():
        return column_of_numbers(name, present)
    if present.dtype.kind not in "biu":
        present = array_of(series.drop_nulls())
    # Decimals and integers of 128 bits are objects.
    if present.dtype.kind in "iuO" and is_inexact(present):
        return column_from_cells(name, _cells(series))
    return column_of_numbers(name, _with_missing(present, series))


def _with_missing(present: np.ndarray, series: nw.Series) -> np.ndarray:
    if len(present) == len(series):
        return present
    is_small = present.dtype.kind in "biu" and not is_inexact(present, 24)
    values = np.full(len(series), np.nan, np.float32 if is_small else np.float64)
    values[~series.is_null().to_numpy().astype(bool)] = present
    return values


def _cells(series: nw.Series) -> list[object]:
    cells = series.to_list()
    for row in np.flatnonzero(series.is_null().to_numpy()).tolist():
        cells[row] = None
    return cells
