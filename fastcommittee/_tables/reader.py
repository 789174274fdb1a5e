"""Reading later tables as an `Encoding` has learnt to."""

import re
from collections.abc import Callable, Sequence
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


class Reader:
    """Reads tables under one encoding. It is worth keeping, and threads may share it.

    Where the table has its cells at hand, one compiled pass takes the plain ones: bare
    numbers, known labels and missing values. A column with any other cell goes whole to
    its field, from which alone come the errors and the warnings.
    """

    def __init__(self, encoding: Encoding) -> None:
        self.encoding = encoding
        self._fields = fields = list(map(reader_of, encoding.fields))
        numerals = {
            i: one.is_numeral for i, one in enumerate(fields) if one.takes_numbers
        }
        levels = {i: one.known for i, one in enumerate(fields) if one.known is not None}
        self._cell_reader = CellReader(numerals.values(), levels.values(), LARGEST)
        self._plain = [*numerals, *levels]
        self._plain_places = [encoding.fields[index].place for index in self._plain]
        self._others = sorted(set(range(len(fields))) - set(self._plain))
        self._numbers = [
            i for i, one in enumerate(encoding.fields) if one.kind == "number"
        ]

    def read(self, table: Table, owner: str) -> Parsed:
        """Read a table. Messages speak of the estimator ``owner``."""
        encoding = self.encoding
        known = encoding.n_columns, encoding.names, encoding.has_text_names
        places = find_training_columns(table, *known, owner)
        columns: list[Any] = [None] * len(self._fields)
        for index in self._read_plain(table, places, columns):
            column = table.column(places[encoding.fields[index].place])
            columns[index] = column.to_keep(self._fields[index].read(column))
        check_last_row(table, map(columns.__getitem__, self._numbers))
        return Parsed(table.n_rows, columns)

    def _read_plain(
        self, table: Table, places: Sequence[int], columns: list[Any]
    ) -> Sequence[int]:
        """Fill in the columns of plain cells, and list the fields that are left."""
        cells = table.cells([places[place] for place in self._plain_places])
        if cells is None:
            return range(len(columns))
        numbers, codes, given_up = self._cell_reader.read(*cells)
        for index, values in zip(self._plain, [*numbers, *codes], strict=True):
            columns[index] = values
        return sorted(self._others + [self._plain[j] for j in given_up])
