"""One column of numbers, times, durations or labels, made from an array or from cells."""

import datetime as dt
import hashlib
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from itertools import compress
from numbers import Integral, Real
from typing import Literal, TypeGuard, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from ..._base.checks.frames import is_missing_cell
from ..._base.types import RowIndex

ColumnKind = Literal["number", "time", "duration", "text", "category"]

Read = TypeVar("Read")
ListItems = list[str] | np.ndarray  # labels, or float64 numbers

LARGEST = 1e290  # sums and differences of such numbers are still finite
EPOCH = dt.datetime(1970, 1, 1)
SECOND = np.timedelta64(1, "s")
FRACTIONAL = float, np.floating, Decimal
COLLECTIONS = list, tuple, set, frozenset, np.ndarray
SPELT_NUMBERS = 8  # of a list; a digest stands for any more


@dataclass(frozen=True)
class Widened:
    """Numbers that stay as the table holds them, and are float64 when rows are taken."""

    stored: np.ndarray

    def __getitem__(self, rows: RowIndex) -> np.ndarray:
        return self.stored[rows].astype(np.float64)

    def __len__(self) -> int:
        return len(self.stored)

    def __array__(
        self, dtype: DTypeLike | None = None, copy: bool | None = None
    ) -> np.ndarray:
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
    typed : frozenset of str
        The labels that were numbers among text, and so have a decimal point.
    is_typed : ndarray or None
        Which rows were such numbers, if other rows have text that is spelt as they are.
    given_rows : ndarray or None
        The places of its rows in the user's table, if they are only some of them.
    zone : str
        The name of the time zone, if the column has one.
    lists : dict
        The items of the cells that were lists, tuples, sets or arrays, by their labels.
    """

    name: str
    kind: ColumnKind
    values: np.ndarray
    labels: list[str] = field(default_factory=list)
    is_zoned: bool = False
    stored: np.ndarray | None = None
    typed: frozenset[str] = frozenset()
    is_typed: np.ndarray | None = None
    given_rows: np.ndarray | None = None
    zone: str = ""
    lists: dict[str, ListItems] = field(default_factory=dict)

    def to_keep(self, values: Read) -> Read | Widened:
        """Return what was read of the column, in the form that takes the least memory."""
        if values is self.values and self.stored is not None:
            return Widened(self.stored)
        return values

    def take(self, rows: RowIndex) -> "Column":
        """Return some rows, with only the labels that occur in them."""
        if not self.labels:
            stored = None if self.stored is None else self.stored[rows]
            return replace(self, values=self.values[rows], stored=stored)
        used, places = np.unique(self.values[rows], return_inverse=True)
        labels = [self.labels[i] for i in used]
        is_typed = None if self.is_typed is None else self.is_typed[rows]
        return replace(self, values=places, labels=labels, is_typed=is_typed)

    def with_typed_apart(self) -> "Column":
        """Part the number 1.234 from the text "1.234", which may be 1234.

        The number gets more zeros, so that it has a label of its own.
        """
        if self.is_typed is None:
            return self
        pairs = zip(self.values.tolist(), self.is_typed.tolist(), strict=True)
        cells = [(self.labels[code], is_typed) for code, is_typed in pairs]
        texts = [_with_zeros(label) if is_typed else label for label, is_typed in cells]
        typed = frozenset(compress(texts, self.is_typed))
        apart = column_from_cells(self.name, texts)
        return replace(apart, typed=typed, given_rows=self.given_rows)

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

    def refuse_lists(self) -> None:
        """Raise an error if any cell is a list, where each is to be one value."""
        if self.lists and not self.lists.keys().isdisjoint(self.labels):
            raise _foreign_cell(self.name, "a list, in a column of single values")

    def error(self, problem: str) -> ValueError:
        """Make an error that names the column."""
        return ValueError(f"Column {self.name!r} {problem}")


def is_inexact(integers: np.ndarray, bits: int = 53) -> bool:
    """Tell whether a float would merge neighbours, as it must not for codes."""
    return max(int(integers.max(initial=0)), -int(integers.min(initial=0))) > 2**bits


def column_from_array(name: str, values: np.ndarray) -> Column:
    """Read a flat array of any type."""
    kind = values.dtype.kind
    if kind == "M":
        since = values.astype("M8[us]") - np.datetime64(0, "us")
        return Column(name, "time", since / SECOND)
    if kind == "m":
        return Column(name, "duration", _seconds(values))
    if kind in "bf" or (kind in "iu" and not is_inexact(values)):
        return column_of_numbers(name, values)
    return column_from_cells(name, values.tolist())


def _seconds(spans: np.ndarray) -> np.ndarray:
    """Measure durations. A month or a year has the calendar's mean length."""
    is_calendar = np.datetime_data(spans.dtype)[0] in ("Y", "M")
    return (spans.astype("m8[s]") if is_calendar else spans) / SECOND


def column_of_numbers(name: str, values: np.ndarray) -> Column:
    wide = np.ascontiguousarray(values, np.float64)
    stored = values if values.dtype.kind in "biuf" and values is not wide else None
    column = Column(name, "number", wide, stored=stored)
    if values.dtype.kind not in "biu" and (too_large := np.abs(wide) > LARGEST).any():
        raise column.error(
            f"holds infinity or a number beyond {LARGEST:.0e}, first in row "
            f"{too_large.argmax()}. Replace it with a missing value or a finite number."
        )
    return column


def column_from_cells(name: str, cells: Sequence[object]) -> Column:
    """Read Python objects, each distinct one once. A mix of types is spelt as text."""
    try:
        distinct = {cell: place for place, cell in enumerate(dict.fromkeys(cells))}
    except TypeError as error:
        if not any(isinstance(cell, COLLECTIONS) for cell in cells):
            raise _foreign_cell(name, str(error)) from error
        return _column_of_lists(name, cells)
    if any(issubclass(own, COLLECTIONS) for own in set(map(type, distinct))):
        return _column_of_lists(name, cells)
    places = np.fromiter(map(distinct.__getitem__, cells), np.intp, len(cells))
    values = [None if is_missing_cell(cell) else cell for cell in distinct]
    if all(value is None or _is_exact_number(value) for value in values):
        return column_of_numbers(name, np.array(values, np.float64)[places])
    texts = [_spell(name, value) for value in values]
    labels = {text: place for place, text in enumerate(dict.fromkeys(texts))}
    merged = np.array([labels[text] for text in texts])
    pairs = list(zip(texts, values, strict=True))
    typed = frozenset(text for text, value in pairs if isinstance(value, FRACTIONAL))
    is_typed = None
    if typed and any(text in typed and isinstance(value, str) for text, value in pairs):
        is_typed = np.array([isinstance(one, FRACTIONAL) for one in values])[places]
    return Column(
        name, "text", merged[places], list(labels), typed=typed, is_typed=is_typed
    )


def _with_zeros(number: str) -> str:
    digits, e, exponent = number.partition("e")
    return f"{digits}0000{e}{exponent}" if "." in digits else number


def _column_of_lists(name: str, cells: Sequence[object]) -> Column:
    """Spell each cell that is a collection as a label, and keep its items beside that."""
    lists, spelt = {}, []
    for cell in cells:
        if isinstance(cell, np.ndarray) and cell.ndim == 0:
            cell = cell.item()
        if isinstance(cell, COLLECTIONS):
            items = _items_of(name, cell)
            cell = _spell_list(items)
            lists[cell] = items
        spelt.append(cell)
    return replace(column_from_cells(name, spelt), lists=lists)


def _items_of(name: str, cell: Collection[object]) -> ListItems:
    if isinstance(cell, set | frozenset):  # which has no places, and so is no vector
        return sorted(_spell_item(name, item) for item in cell)
    if isinstance(cell, np.ndarray) and cell.ndim == 1 and cell.dtype.kind == "f":
        return cell.astype(np.float64)
    if set(map(type, cell)) == {float} or all(
        item is None or _is_exact_number(item) for item in cell
    ):
        return np.array(cell, np.float64)
    return [_spell_item(name, item) for item in cell]


def _spell_item(name: str, item: object) -> str:
    if isinstance(item, COLLECTIONS):
        raise _foreign_cell(name, "a list of lists")
    return "" if is_missing_cell(item) else _spell(name, item)


def _spell_list(items: ListItems) -> str:
    if isinstance(items, list):
        return tidy_label(repr(items))
    shown = list(map(repr, items[:SPELT_NUMBERS].tolist()))
    if len(items) > SPELT_NUMBERS:
        shown.append(f"... {hashlib.sha256(items.tobytes()).hexdigest()[:32]}")
    return f"[{', '.join(shown)}]"


def missing_among(values: object) -> np.ndarray:
    """Tell for each row of a target whether it has a missing value or blank text."""
    # As objects, or a NaN in a list of strings would become the word "nan".
    array = np.asarray(values, object if isinstance(values, list | tuple) else None)
    if array.ndim == 0:
        return np.zeros(1, bool)
    if array.dtype.kind in "OUT":
        cells = array.ravel().tolist()
        found = [
            not c.strip() if isinstance(c, str) else is_missing_cell(c) for c in cells
        ]
        missing = np.array(found, bool).reshape(array.shape)
    else:
        missing = array != array
    return np.asarray(missing.any(axis=tuple(range(1, missing.ndim))))


def _is_exact_number(value: object) -> bool:
    if isinstance(value, str | np.timedelta64):
        return False
    if _is_integer(value):
        return abs(int(value)) <= 2**53
    return isinstance(value, Real | Decimal | np.bool_)


def _is_integer(value: object) -> TypeGuard[int | Decimal]:
    """Count a whole Decimal too, since databases give their long keys as such."""
    if isinstance(value, Decimal):
        return abs(float(value)) <= LARGEST and value == int(value)
    return isinstance(value, Integral)


def _spell(name: str, value: object) -> str:
    if isinstance(value, str):
        return tidy_label(value)
    if value is None:
        return ""
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace").strip()
    if isinstance(value, np.timedelta64 | dt.timedelta):
        total = float(_seconds(np.asarray(np.timedelta64(value))))
        minutes, seconds = divmod(abs(total), 60)
        sign = "-" if total < 0 else ""
        return f"{sign}{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:09.6f}"
    if _is_integer(value):
        return str(int(value))
    if isinstance(value, Real | Decimal | np.bool_):
        return spell_number(float(value))
    if isinstance(value, complex | Mapping):
        raise _foreign_cell(name, type(value).__name__)
    return str(value).strip()  # dates and times spell themselves in ISO form


def _foreign_cell(name: str, found: str) -> TypeError:
    return TypeError(
        f"Column {name!r} has a cell that cannot be read ({found}). Each cell of the "
        "argument must be a string, a real number, a date, a list of those or a "
        "missing value."
    )


def tidy_label(text: str) -> str:
    """Spell text without outer spaces, and é in one way, which is one letter or two."""
    return unicodedata.normalize("NFC", text).strip()


def folded(text: str) -> str:
    """Spell text without its case, extra spaces, wide letters or a last full stop."""
    words = unicodedata.normalize("NFKC", text).casefold().split()
    return " ".join(words).removesuffix(".")


def spell_number(number: float) -> str:
    """Spell a number without loss, and a whole one without a point."""
    return str(int(number)) if number.is_integer() else repr(number)


def _spell_time(seconds: float) -> str:
    return str(EPOCH + dt.timedelta(seconds=seconds)).removesuffix(" 00:00:00")
