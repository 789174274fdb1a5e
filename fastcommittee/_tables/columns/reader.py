"""Reading later tables as the fields have learnt to."""

import re
from collections.abc import Callable, Sequence
from functools import partial, singledispatch
from typing import Any, NamedTuple

import numpy as np

from ..._core.tables.cells import CellReader
from ..diagnostics.rows import check_last_row
from ..encodings.encoding import Encoding, Parsed
from ..sources.column import LARGEST, Column
from ..sources.matching import find_training_columns
from ..sources.table import Table
from .categories import LabelIndex
from .fields import Category, Quantity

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
    column_format = field.column_format
    if (
        field.kind != "number"
        or column_format.is_converted
        or column_format.unit == "%"
    ):
        return FieldReader(field.read)
    has_numerals = column_format.measure is None and column_format.decimal_mark != ","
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
        self._readers = list(map(reader_of, fields))
        self._places = [field.place for field in fields]
        self._cell_reader = CellReader(self._readers, LARGEST)

    def read_plain(
        self, table: Table, places: Sequence[int]
    ) -> tuple[np.ndarray | None, Sequence[int]]:
        """Return fields x rows, if the cells are at hand, and the fields still to be read.

        ``places`` says where each training column is in the table.
        """
        is_in_place = type(places) is range
        own = self._places if is_in_place else [places[i] for i in self._places]
        if (cells := table.cells(own)) is None:
            return None, range(len(own))
        return self._cell_reader.read(*cells)

    def read_field(self, table: Table, places: Sequence[int], index: int) -> Any:
        """Read one field's column, whatever it holds."""
        column = table.column(places[self._places[index]])
        return column.to_keep(self._readers[index].read(column))


class Reader:
    """Reads tables under one encoding. It is worth keeping, and threads may share it."""

    def __init__(self, encoding: Encoding) -> None:
        self.encoding, self._fields = encoding, FieldsReader(encoding.fields)
        self._has_text = any(field.kind == "text" for field in encoding.fields)
        self._numbers = [
            i for i, one in enumerate(encoding.fields) if one.kind == "number"
        ]

    def read(self, table: Table, owner: str) -> Parsed:
        """Read a table. Messages speak of the estimator ``owner``."""
        encoding = self.encoding
        known = encoding.n_columns, encoding.names, encoding.has_text_names
        places = find_training_columns(table, *known, owner)
        plain, left = self._fields.read_plain(table, places)
        columns: Any = [None] * len(left) if plain is None else plain
        if self._has_text:
            columns = list(columns)
        for index in left:
            columns[index] = self._fields.read_field(table, places, index)
        check_last_row(table, map(columns.__getitem__, self._numbers))
        return Parsed(table.n_rows, columns)
