"""A table that is given as dicts, one for each row."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from itertools import chain

import numpy as np
from numpy.typing import DTypeLike

from ..._base.checks.validation import is_record
from ..._base.data.copies import columns_of
from ..._base.data.training_data import take_rows
from ..._base.types import RowIndex
from .column import Column, column_from_cells, folded

# So many keys that only one record has are kept as columns. More would cost rows x rows.
MAX_SINGLE_KEYS = 32


class Records:
    """Plain dicts, and the keys that are the columns. A missing key is a missing value."""

    has_order, dtype = False, None

    def __init__(self, rows: list[dict], names: list[Hashable]) -> None:
        self.rows, self.names, self.shape = rows, names, (len(rows), len(names))

    @property
    def columns(self) -> list[Hashable]:
        """The names, as a data frame gives them."""
        return self.names

    def __len__(self) -> int:
        return len(self.rows)

    def __array__(
        self, dtype: DTypeLike | None = None, copy: bool | None = None
    ) -> np.ndarray:
        """Return the cells: as floats if all are numbers or missing, or else as objects."""
        cells = [row.get(name) for row in self.rows for name in self.names]
        are_numbers = all(
            one is None or np.dtype(type(one)).kind in "iuf" for one in cells
        )
        array = np.fromiter(cells, object, len(cells)).reshape(self.shape)
        return array.astype(dtype or (np.float64 if are_numbers else object))

    def on_columns(self, places: Sequence[int]) -> "Records":
        """Keep the columns at these places, in this order."""
        return Records(self.rows, [self.names[place] for place in places])

    def single_keys(self) -> set[Hashable]:
        """Return the keys that only one record has, if those are many."""
        if min(self.shape) <= MAX_SINGLE_KEYS:
            return set()
        counts = Counter(chain.from_iterable(self.rows))
        single = {name for name in self.names if counts[name] == 1}
        return single if len(single) > MAX_SINGLE_KEYS else set()

    def column(self, place: int, name: str) -> Column:
        """Read one column, which messages call ``name``."""
        key = self.names[place]
        return column_from_cells(name, [row.get(key) for row in self.rows])

    def numbers(self) -> None:
        """Return nothing, since no type says what the cells of records hold."""

    def cells(self, places: Sequence[int]) -> tuple[Sequence[object], Sequence[object]]:
        """Return the rows, and the keys of some columns."""
        return self.rows, [self.names[place] for place in places]


def _take_rows(X: Records, rows: RowIndex | None) -> Records:
    return Records(take_rows(X.rows, rows), X.names)


take_rows.register(Records, _take_rows)


@columns_of.register
def _columns_of(X: Records) -> Iterator[np.ndarray]:
    return (X.column(place, str(name)).values for place, name in enumerate(X.names))


def as_records(X: object) -> Records | None:
    """Return a mapping or a list of mappings as records, and None for any other X."""
    if type(X) is Records:
        return X
    if isinstance(X, list | tuple):
        if not X:
            raise ValueError("The table is empty: X is a list of no rows.")
        if not (is_record(X[0]) or is_record(X[-1])):
            return None
        rows = [
            row if type(row) is dict else _as_dict(row, i) for i, row in enumerate(X)
        ]
    elif is_record(X):
        rows = [X if type(X) is dict else dict(X)]
        _refuse_columns(rows[0])
    else:
        return None
    keys = rows[0] if len(rows) == 1 else dict.fromkeys(chain.from_iterable(rows))
    names = list(keys)
    if set(map(type, names)) != {str}:
        refuse_repeats(names)
    if len(rows) > 1 and min(map(len, rows)) < len(names):
        return _with_keys_alike(rows, names)
    return Records(rows, names)


def refuse_repeats(names: list[Hashable]) -> None:
    """Refuse columns whose names are spelt alike, as are 1 and "1"."""
    if len(set(map(str, names))) < len(names):
        repeated = [name for name, n in Counter(map(str, names)).items() if n > 1]
        raise ValueError(f"The table has more than one column named {repeated}.")


def _as_dict(row: object, place: int) -> dict:
    if not is_record(row):
        raise TypeError(
            f"X is a list of records, but row {place} is {type(row).__name__} and not a "
            "dict. Give every row as a dict from the columns' names to their values."
        )
    return dict(row)


def _refuse_columns(record: dict) -> None:
    if record and all(map(_has_many_values, record.values())):
        raise ValueError(
            "X is one dict, which stands for one row, but each of its values is a list or "
            "another collection. If those are columns, pass pandas.DataFrame(X) or "
            "polars.DataFrame(X). If one of them is the records, pass it alone."
        )


def _has_many_values(value: object) -> bool:
    return hasattr(value, "__len__") and not isinstance(value, str | bytes)


def _with_keys_alike(rows: list[dict], names: list[Hashable]) -> Records:
    """Join keys that differ only in case or spaces, unless some record has two of them."""
    spellings = {name: folded(str(name)) for name in names}
    n_alike = Counter(spellings.values())
    joined = {name: one for name, one in spellings.items() if n_alike[one] > 1}
    if not joined:
        return Records(rows, names)
    apart: set[str] = set()
    for row in rows:
        held = Counter(joined[key] for key in row if key in joined)
        apart.update(spelling for spelling, count in held.items() if count > 1)
    firsts: dict[str, Hashable] = {}
    renamed = {}
    for name, spelling in joined.items():
        if spelling not in apart and firsts.setdefault(spelling, name) != name:
            renamed[name] = firsts[spelling]
    if renamed:
        rows = [{renamed.get(key, key): row[key] for key in row} for row in rows]
    return Records(rows, [name for name in names if name not in renamed])
