"""Which of a table's fields may be combined, and their values in the user's units."""

from collections.abc import Sequence

import numpy as np

from ..._base.data.compact_rows import CompactRows
from ..._base.stored import expect
from ..._tables.columns.field import Field
from ..._tables.schema import Columns, Schema
from ..problem import Fold, Problem

LEVEL_BITS = 19  # of a parent's level, in the key of a cross


def table_of(X: CompactRows) -> Columns:
    """Return the table that some rows were encoded from."""
    table = X.unencoded()
    assert isinstance(table, Columns)
    return table


def values_of(table: Columns, fields: Sequence[int]) -> np.ndarray:
    """Return fields x rows as float64: unscaled numbers, or the codes of levels."""
    if isinstance(table.values, np.ndarray):
        return np.ascontiguousarray(table.values[fields], np.float64)
    values = [table.values[field][:] for field in fields]
    return np.array(values, np.float64).reshape(len(fields), table.n_rows)


def is_number(field: Field) -> bool:
    """Tell whether a field holds numbers, dates or durations that vary."""
    return field.is_ordered and field.aspects()[""].spread > 0


def is_category(field: Field) -> bool:
    """Tell whether a field holds levels, and few enough for a key."""
    levels = field.categories()
    return levels is not None and len(levels.labels) < 1 << LEVEL_BITS


def possible_parents(problem: Problem, fold: Fold) -> list[int]:
    """List the fields of the columns that a fold reads, but for constrained ones."""
    assert problem.sources is not None
    places = set(problem.sources[fold.features].tolist())
    places -= set(problem.sources[problem.signs != 0].tolist())
    return [
        index
        for index, field in enumerate(table_of(problem.data.X).schema.fields)
        if field.place in places and (is_number(field) or is_category(field))
    ]


def check_parent(schema: Schema, field: int, as_number: bool) -> None:
    """Refuse a parent from a file, unless it is such a field of the table."""
    expect(0 <= field < len(schema.fields), "a derived column has no parent")
    fits = is_number if as_number else is_category
    expect(fits(schema.fields[field]), "a derived column's parent is of another kind")
