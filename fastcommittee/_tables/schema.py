"""A raw table as a matrix of numbers for trees: a category is its code, NaN is missing."""

import weakref
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from scipy import sparse

from .._base.checks.arguments import FLOAT32_MAX
from .._base.checks.validation import as_floats_or_missing, row_blocks
from .._base.stored import expect, expect_count, record
from .columns.categories import LabelIndex
from .columns.fields import Quantity, learn_field
from .columns.reader import FieldReader, FieldsReader, reader_of
from .parsing.formats import ColumnFormat
from .parsing.parsers import PARSERS
from .sources.column import Column
from .sources.matching import declared_columns
from .sources.table import Table


@record
@dataclass(frozen=True)
class Coding:
    """The levels of a column that have a code, the heaviest first.

    Any other level, rare or new, is a missing value.
    """

    place: int
    labels: list[str]
    kind: ClassVar = "category"

    def check_stored(self) -> None:
        """Refuse what a file gave, unless each level has one code."""
        is_distinct = len({*self.labels, ""}) == len(self.labels) + 1
        expect(is_distinct, "a column has a level twice")

    def read(self, column: Column) -> np.ndarray:
        """Return each row's place in ``labels``, or NaN."""
        codes = self.index().codes(column.as_labels())
        return np.where(codes < len(self.labels), codes, np.nan)

    def index(self) -> LabelIndex:
        """List "" too, so that a missing value cannot pass for a level such as "NA"."""
        return LabelIndex([*self.labels, ""])


@reader_of.register
def _(field: Coding) -> FieldReader:
    """Give whole codes, of which `Schema.matrix` makes those beyond the levels NaN."""
    index = field.index()
    return FieldReader(
        lambda column: index.codes(column.as_labels()), known=index.by_cell()
    )


@record
@dataclass(frozen=True)
class Schema:
    """How each column becomes numbers. If all held plain numbers, there are no fields."""

    n_columns: int
    fields: list[Quantity | Coding]

    @property
    def levels(self) -> dict[int, list[str]]:
        """The labels of each categorical column, by its place."""
        return {f.place: f.labels for f in self.fields if isinstance(f, Coding)}

    def check_stored(self) -> None:
        """Refuse what a file gave, unless it can read a table."""
        expect_count(self.n_columns, "the number of columns")
        expect(len(self.fields) in (0, self.n_columns), "a column is not described")
        for place, field in enumerate(self.fields):
            expect(field.place == place, "the columns are out of order")
            if isinstance(field, Coding):
                field.check_stored()
            else:  # trees read a quantity, but never scale it
                is_known = field.kind in PARSERS and not field.scales
                expect(is_known, "a column is of an unknown kind")

    def on_columns(self, places: np.ndarray) -> "Schema":
        """Return the schema of ``X[:, places]``."""
        chosen = enumerate(places.tolist() if self.fields else ())
        fields = [replace(self.fields[old], place=new) for new, old in chosen]
        return Schema(len(places), fields)

    def matrix(self, X: Any) -> Any:
        """Read a later table, whose columns are taken in order.

        A float array comes back as it is, and a sparse matrix as CSR.
        """
        if not self.fields and (numbers := _plain_numbers(X)) is not None:
            self._check_width(numbers.shape[1])
            return _in_range(numbers, X)
        table = _table(X)
        self._check_width(table.n_columns)
        matrix = _empty_matrix(X, table)
        places, (reader, n_levels) = range(self.n_columns), _prepared(self)
        plain, left = reader.read_plain(table, places)
        if plain is not None:
            matrix[:] = plain.T
        for place in left:
            matrix[:, place] = reader.read_field(table, places, place)
        for rows in row_blocks(*matrix.shape) if self.fields else ():
            matrix[rows][matrix[rows] >= n_levels] = np.nan
        return _in_range(matrix, X)

    def _check_width(self, n_columns: int) -> None:
        if n_columns != self.n_columns:
            raise ValueError(
                f"X has {n_columns} features, but the model is expecting "
                f"{self.n_columns} features as input."
            )


# Not in the schema, which a prediction must not change. By id, since it has no hash.
_PREPARED: dict[int, tuple[FieldsReader, np.ndarray]] = {}


def _prepared(schema: Schema) -> tuple[FieldsReader, np.ndarray]:
    """Return its reader, and the number of each column's levels: NaN for a quantity."""
    if (found := _PREPARED.get(id(schema))) is None:
        fields = schema.fields or [*map(_plain_field, range(schema.n_columns))]
        levels, n_levels = schema.levels, np.full(schema.n_columns, np.nan)
        n_levels[list(levels)] = list(map(len, levels.values()))
        weakref.finalize(schema, _PREPARED.pop, id(schema), None)
        found = _PREPARED[id(schema)] = FieldsReader(fields), n_levels
    return found


def learn_schema(
    X: Any, categorical_features: Any, weights: np.ndarray | None, max_levels: int
) -> tuple[Schema, Any]:
    """Return the schema of a training table, and its matrix."""
    declares = not isinstance(categorical_features, str | None)
    declares = declares and len(categorical_features) > 0
    if not declares and (numbers := _plain_numbers(X)) is not None:
        return Schema(numbers.shape[1], []), _in_range(numbers, X)
    table = _table(X)
    declared = declared_columns(categorical_features, table)
    matrix = _empty_matrix(X, table)
    fields: list[Quantity | Coding] = []
    for place in range(table.n_columns):
        column = table.column(place)
        if column.kind == "number" and place not in declared:
            fields.append(_plain_field(place))
        else:
            is_category = place in declared
            fields.append(_learn_field(column, place, is_category, weights, max_levels))
        matrix[:, place] = fields[-1].read(column)
    if all(field == _plain_field(field.place) for field in fields):
        fields = []
    return Schema(table.n_columns, fields), _in_range(matrix, X)


def _learn_field(
    column: Column,
    place: int,
    is_category: bool,
    weights: np.ndarray | None,
    max_levels: int,
) -> Quantity | Coding:
    field, _ = learn_field(column, place, is_category, 0, min(max_levels, 32))
    if isinstance(field, Quantity):
        return replace(field, scales={})
    column = column.as_labels()
    masses = np.bincount(column.values, weights, len(column.labels))
    order = np.lexsort((np.array(column.labels, object), -masses))
    labels = [column.labels[i] for i in order if masses[i] > 0 and column.labels[i]]
    return Coding(place, labels[:max_levels])


def _plain_field(place: int) -> Quantity:
    return Quantity(place, "number", ColumnFormat(unit=""), False, True, {})


def _table(X: Any) -> Table:
    if sparse.issparse(X):
        raise ValueError(
            "A sparse X cannot hold categories, dates or text. Pass a dense array or a "
            "data frame."
        )
    return Table(X)


def _empty_matrix(X: Any, table: Table) -> np.ndarray:
    is_float32 = isinstance(X, np.ndarray) and X.dtype == np.float32
    shape = table.n_rows, table.n_columns
    return np.empty(shape, np.float32 if is_float32 else np.float64, order="F")


def _plain_numbers(X: Any) -> Any:
    """Return X as floats if its types say that it holds only numbers, or else None."""
    if isinstance(X, np.ndarray) or sparse.issparse(X):
        return as_floats_or_missing(X) if X.dtype.kind in "biufc" else None
    types = set(X.dtypes) if hasattr(X, "iloc") and X.ndim == 2 else ()
    if types and all(isinstance(t, np.dtype) and t.kind in "biuf" for t in types):
        is_float32 = types == {np.dtype(np.float32)}
        return as_floats_or_missing(X.to_numpy("f4" if is_float32 else "f8"))
    return None


def _in_range(matrix: Any, X: Any) -> Any:
    """Refuse infinity, and what float32 cannot hold, as all the estimators do."""
    values = matrix.data[:, None] if sparse.issparse(matrix) else matrix
    for rows in row_blocks(*values.shape):
        block = values[rows]
        low, high = np.fmin.reduce(block, None), np.fmax.reduce(block, None)
        if low < -FLOAT32_MAX or high > FLOAT32_MAX:
            row, place = np.argwhere(np.abs(block) > FLOAT32_MAX)[0]
            if values is not matrix:
                place = matrix.indices[rows][row]
            name = list(X.columns)[place] if hasattr(X, "columns") else int(place)
            raise ValueError(
                f"Column {name!r} of X contains infinity or a value too large for "
                f"float32 (over {FLOAT32_MAX:.1e}). Scale it, or make such values NaN."
            )
    return matrix
