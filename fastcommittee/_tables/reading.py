"""Taking any table apart into columns of numbers, times, durations or labels."""

import copy
import datetime as dt
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from decimal import Decimal
from numbers import Integral, Real
from typing import Any, Literal

import narwhals as nw
import numpy as np
from sklearn.utils import check_array

from .._base.arguments import refuse_masked
from .._base.copies import columns_of
from .._base.data import take_rows

Kind = Literal["number", "time", "duration", "text", "category"]

LARGEST = 1e290  # sums and differences of such numbers are still finite
EPOCH = dt.datetime(1970, 1, 1)
SECOND = np.timedelta64(1, "s")


@dataclass(frozen=True)
class Widened:
    """Numbers that stay as the table holds them, and are float64 when rows are taken."""

    stored: np.ndarray

    def __getitem__(self, rows: Any) -> Any:
        return self.stored[rows].astype(np.float64)

    def __len__(self) -> int:
        return len(self.stored)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return self.stored.astype(dtype or np.float64)


@dataclass(frozen=True)
class Column:
    """One column, whichever library held it.

    Attributes
    ----------
    name : str
        The name in the table, or x0, x1, ... in an array.
    kind : str
        A "category" was declared as one. "text" may turn out to be anything.
    values : ndarray
        Numbers, or seconds (times count from 1970), with NaN for missing values. For text and
        categories, places in ``labels``.
    labels : list of str
        The distinct texts, without outer spaces. A missing value is "".
    is_zoned : bool
        Whether the times had a time zone, and are now in UTC.
    stored : ndarray or None
        The same numbers in the table's own type and, if possible, its own memory.
    """

    name: str
    kind: Kind
    values: np.ndarray
    labels: list[str] = field(default_factory=list)
    is_zoned: bool = False
    stored: np.ndarray | None = None

    def to_keep(self, values: Any) -> Any:
        """Return what was read of the column, in the form that takes the least memory."""
        if values is self.values and self.stored is not None:
            return Widened(self.stored)
        return values

    def take(self, rows: Any) -> "Column":
        """Return some rows, with only the labels that occur in them."""
        if not self.labels:
            stored = None if self.stored is None else self.stored[rows]
            return replace(self, values=self.values[rows], stored=stored)
        used, places = np.unique(self.values[rows], return_inverse=True)
        return replace(self, values=places, labels=[self.labels[i] for i in used])

    def counts(self) -> np.ndarray:
        """Count the rows of each label."""
        return np.bincount(self.values, minlength=len(self.labels))

    def as_labels(self) -> "Column":
        """Spell the values out, so that 7, 7.0 and "7" are one label."""
        if self.labels:
            return self
        distinct, places = np.unique(self.values, return_inverse=True)
        spell = _spell_time if self.kind == "time" else spell_number
        labels = [spell(value) if value == value else "" for value in distinct.tolist()]
        return Column(self.name, "category", places, labels)

    def error(self, problem: str) -> ValueError:
        """Make an error that names the column."""
        return ValueError(f"Column {self.name!r} {problem}")


class Table:
    """A data frame or an array, whose columns are read only when they are needed.

    ``names`` are a frame's own, of any type, and None for an array.
    """

    def __init__(self, X: Any) -> None:
        self.names: list[Any] | None = None
        self.skipped: dict[int, str] = {}
        self._rows: np.ndarray | None = None
        self._frame = _as_frame(X)
        if self._frame is None:
            self._array = _as_array(X)
            self.n_rows, self.n_columns = self._array.shape
            return
        self.names = list(self._frame.columns)
        self.n_rows, self.n_columns = self._frame.shape
        if not self.n_rows or not self.n_columns:
            raise ValueError(f"The table is empty: its shape is {self._frame.shape}.")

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
        if self._frame is None or self.names is None:
            column = column_from_array(self.name(place), self._array[:, place])
        else:  # renamed, since polars takes some names for patterns
            series = self._frame.get_column(self.names[place]).alias("column")
            column = _from_series(self.name(place), series)
        return column if self._rows is None else column.take(self._rows)


take_rows.register(Table, Table.take)


@columns_of.register
def _values_of(table: Table) -> Iterator[np.ndarray]:
    return (table.column(place).values for place in table.places())


def _as_frame(X: Any) -> Any:
    if nw.dependencies.is_polars_lazyframe(X):
        raise TypeError("X is a lazy frame. Call its collect() first.")
    if nw.dependencies.is_pandas_like_dataframe(X):
        _refuse_repeats(X.columns)
    frame = nw.from_native(X, eager_only=True, pass_through=True)
    return frame if isinstance(frame, nw.DataFrame) else None


def _refuse_repeats(names: Any) -> None:
    if repeated := [name for name, n in Counter(map(str, names)).items() if n > 1]:
        raise ValueError(f"The table has more than one column named {repeated}.")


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
        present = series.to_numpy()  # often a view, with NaN for what is missing
        if present.dtype.kind == "f" and dtype.is_float():
            return _numbers(name, present)
        if present.dtype.kind not in "biu":
            present = series.drop_nulls().to_numpy()
        if present.dtype.kind in "iu" and _is_inexact(present):
            return _from_cells(name, _cells(series))
        return _numbers(name, _with_missing(present, series))
    if dtype in (nw.Datetime, nw.Date, nw.Duration):
        is_zoned = getattr(dtype, "time_zone", None) is not None
        if is_zoned:
            series = series.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
        present = series.drop_nulls().to_numpy()
        if present.dtype.kind in "mM":
            column = column_from_array(name, present)
            seconds = _with_missing(column.values, series)
            return replace(column, values=seconds, is_zoned=is_zoned)
    column = _from_cells(name, _cells(series))
    if dtype in (nw.Categorical, nw.Enum):
        return replace(column.as_labels(), kind="category")
    return column


def _is_inexact(integers: np.ndarray, bits: int = 53) -> bool:
    """Tell whether a float would merge neighbours, as it must not for codes."""
    return max(int(integers.max(initial=0)), -int(integers.min(initial=0))) > 2**bits


def _with_missing(present: np.ndarray, series: Any) -> np.ndarray:
    if len(present) == len(series):
        return present
    is_small = present.dtype.kind in "biu" and not _is_inexact(present, 24)
    values = np.full(len(series), np.nan, np.float32 if is_small else np.float64)
    values[~series.is_null().to_numpy().astype(bool)] = present
    return values


def _cells(series: Any) -> list[Any]:
    cells = series.to_list()
    for row in np.flatnonzero(series.is_null().to_numpy()).tolist():
        cells[row] = None
    return cells


def column_from_array(name: str, values: np.ndarray) -> Column:
    """Read a flat array of any type."""
    kind = values.dtype.kind
    if kind == "M":
        since = values.astype("M8[us]") - np.datetime64(0, "us")
        return Column(name, "time", since / SECOND)
    if kind == "m":
        return Column(name, "duration", values / SECOND)
    if kind in "bf" or (kind in "iu" and not _is_inexact(values)):
        return _numbers(name, values)
    return _from_cells(name, values.tolist())


def _numbers(name: str, values: np.ndarray) -> Column:
    wide = np.ascontiguousarray(values, np.float64)
    stored = values if values.dtype.kind in "biuf" and values is not wide else None
    column = Column(name, "number", wide, stored=stored)
    if (too_large := np.abs(column.values) > LARGEST).any():
        raise column.error(
            f"holds infinity or a number beyond {LARGEST:.0e}, first in row "
            f"{too_large.argmax()}. Replace it with a missing value or a finite number."
        )
    return column


def _from_cells(name: str, cells: list[Any]) -> Column:
    """Read Python objects, each distinct one once. A mix of types is spelt as text."""
    try:
        distinct = {cell: place for place, cell in enumerate(dict.fromkeys(cells))}
    except TypeError as error:
        raise _foreign_cell(name, str(error)) from error
    places = np.fromiter(map(distinct.__getitem__, cells), np.intp, len(cells))
    values = [None if _is_missing(cell) else cell for cell in distinct]
    if all(value is None or _is_exact_number(value) for value in values):
        return _numbers(name, np.array(values, np.float64)[places])
    texts = [_spell(name, value) for value in values]
    labels = {text: place for place, text in enumerate(dict.fromkeys(texts))}
    merged = np.array([labels[text] for text in texts])
    return Column(name, "text", merged[places], list(labels))


def _is_missing(cell: Any) -> bool:
    if isinstance(cell, str):
        return False
    # NaN and NaT differ from themselves, and pandas's NA answers with itself.
    is_same = cell == cell
    return cell is None or not isinstance(is_same, bool | np.bool_) or not is_same


def missing_among(values: Any) -> np.ndarray:
    """Tell for each row of a target whether it has a missing value or blank text."""
    # As objects, or a NaN in a list of strings would become the word "nan".
    array = np.asarray(values, object if isinstance(values, list | tuple) else None)
    if array.ndim == 0:
        return np.zeros(1, bool)
    if array.dtype.kind in "OUT":
        cells = array.ravel().tolist()
        found = [not c.strip() if isinstance(c, str) else _is_missing(c) for c in cells]
        missing = np.array(found, bool).reshape(array.shape)
    else:
        missing = array != array
    return np.asarray(missing.any(axis=tuple(range(1, missing.ndim))))


def _is_exact_number(value: Any) -> bool:
    if isinstance(value, str | np.timedelta64):
        return False
    if isinstance(value, Integral):
        return abs(int(value)) <= 2**53
    return isinstance(value, Real | Decimal | np.bool_)


def _spell(name: str, value: Any) -> str:
    if isinstance(value, str):
        return unicodedata.normalize("NFC", value).strip()  # é is one letter or two
    if value is None:
        return ""
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace").strip()
    if isinstance(value, np.timedelta64 | dt.timedelta):
        minutes, seconds = divmod(abs(total := np.timedelta64(value) / SECOND), 60)
        return f"{'-' * int(total < 0)}{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:09.6f}"
    if isinstance(value, Integral):
        return str(int(value))
    if isinstance(value, Real | Decimal | np.bool_):
        return spell_number(float(value))
    if isinstance(value, tuple | frozenset | complex):
        raise _foreign_cell(name, type(value).__name__)
    return str(value).strip()  # dates and times spell themselves in ISO form


def _foreign_cell(name: str, found: str) -> TypeError:
    return TypeError(
        f"Column {name!r} has a cell that cannot be read ({found}). Each cell of the "
        "argument must be a string, a real number, a date or a missing value."
    )


def folded(text: str) -> str:
    """Spell text without its case, extra spaces, wide letters or a last full stop."""
    words = unicodedata.normalize("NFKC", text).casefold().split()
    return " ".join(words).removesuffix(".")


def spell_number(number: float) -> str:
    """Spell a number without loss, and a whole one without a point."""
    return str(int(number)) if number.is_integer() else repr(number)


def _spell_time(seconds: float) -> str:
    return str(EPOCH + dt.timedelta(seconds=seconds)).removesuffix(" 00:00:00")
