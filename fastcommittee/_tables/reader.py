"""Reading later tables as the fields have learnt to."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial, singledispatch
from typing import Any, NamedTuple

from .._core.cells import CellReader
from .categories import LabelIndex
from .columns import LARGEST, Column
from .encoding import Encoding, Parsed
from .fields import Category, Quantity
from .matching import find_training_columns
from .reading import Table
from .rows import check_last_row

# Text that `float` reads as `read_numbers` does, unless the decimal mark is a comma.
_NUMERAL = re.compile(r"(?:-?[0-9]{1,30}(?:\.[0-9]{1,30})?)?")


class FieldReader(NamedTuple):
    """How a field reads any column, and which cells are plain to it: see `CellReader`."""

    read: Callable[[Column], Any]
    takes_numbers: bool = False
    is_numeral: Callable[[str], object] | None = None
    known: dict[Any, int] | None = None


@singledispatch
def reader_of(field: Any) -> FieldReader:
    """Prepare a field. Unless its kind knows better, no cell is plain."""
    return FieldReader(field.read)


@reader_of.register
def _(field: Quantity) -> FieldReader:
    spelling = field.spelling
    if field.kind != "number" or spelling.is_converted or spelling.unit == "%":
        return FieldReader(field.read)
    has_numerals = spelling.measure is None and spelling.decimal_mark != ","
    return FieldReader(field.read, True, _NUMERAL.fullmatch if has_numerals else None)


@reader_of.register
def _(field: Category) -> FieldReader:
    index = LabelIndex(field.levels.labels)
    return FieldReader(partial(field.read, index=index), known=index.by_cell())


class FieldsReader:
    """Reads the columns of some fields. It is worth keeping, and threads may share it.

    Where the table has its cells at hand, one compiled pass takes the plain ones: bare
    numbers, known labels and missing values. A column with any other cell goes whole to
    its field, from which alone come the errors and the warnings.
    """

    def __init__(self, fields: Sequence[Any]) -> None:
        self._readers = readers = list(map(reader_of, fields))
        self._places = [field.place for field in fields]
        numerals = {
            i: one.is_numeral for i, one in enumerate(readers) if one.takes_numbers
        }
        levels = {i: one.known for i, one in enumerate(readers) if one.known is not None}
        self._cell_reader = CellReader(numerals.values(), levels.values(), LARGEST)
        self._plain = [*numerals, *levels]
        self._plain_places = [self._places[index] for index in self._plain]
        self._others = sorted(set(range(len(fields))) - set(self._plain))

    def read(self, table: Table, places: Sequence[int]) -> Iterator[tuple[int, Any]]:
        """Yield the fields' indices and columns, given where each training column is."""
        left: Sequence[int] = range(len(self._readers))
        cells = table.cells([places[place] for place in self._plain_places])
        if cells is not None:
            numbers, codes, given_up = self._cell_reader.read(*cells)
            found = list(zip(self._plain, [*numbers, *codes], strict=True))
            for j in sorted(given_up, reverse=True):
                del found[j]
            yield from found
            left = sorted(self._others + [self._plain[j] for j in given_up])
        for index in left:
            column = table.column(places[self._places[index]])
            yield index, column.to_keep(self._readers[index].read(column))


class Reader:
    """Reads tables under one encoding. It is worth keeping, and threads may share it."""

    def __init__(self, encoding: Encoding) -> None:
        self.encoding, self._fields = encoding, FieldsReader(encoding.fields)
        self._numbers = [
            i for i, one in enumerate(encoding.fields) if one.kind == "number"
        ]

    def read(self, table: Table, owner: str) -> Parsed:
        """Read a table. Messages speak of the estimator ``owner``."""
        encoding = self.encoding
        known = encoding.n_columns, encoding.names, encoding.has_text_names
        places = find_training_columns(table, *known, owner)
        columns: list[Any] = [None] * len(encoding.fields)
        for index, values in self._fields.read(table, places):
            columns[index] = values
        check_last_row(table, map(columns.__getitem__, self._numbers))
        return Parsed(table.n_rows, columns)
