"""What an explanation shows of a table: its cells, and the numbers that were read in text."""

from collections.abc import Callable, Sequence

import numpy as np

from .._base.explanation import Parsed
from .schema import Columns, Schema
from .sources.records import as_records
from .sources.table import Table


def explained_cells(
    X: object, find_columns: Callable[[Table], Sequence[int]], knows_names: bool
) -> tuple[object, Sequence[int] | None]:
    """Return the cells of a table in memory, and the places of a model's columns in them.

    The places are None if the columns are all there in order. They are found by name
    only if the table has names, and the model ``knows_names``.
    """
    if (records := as_records(X)) is not None:
        # Their other keys may be as many as the rows.
        return records.on_columns(find_columns(Table(records))), None
    if not knows_names:
        return X, None
    table = Table(X, takes_sparse=True)
    return X, None if table.names is None else find_columns(table)


def parsed_in_columns(columns: Columns, place: int) -> Parsed | None:
    """Return what was read in a column, if that was numbers, times or durations."""
    field = columns.schema.main_fields.get(place)
    if field is None or not field.is_ordered:
        return None
    values = columns.values[columns.schema.fields.index(field)]
    return Parsed(field.kind, field.aspect(values, ""))


def parsed_in_matrix(schema: Schema, matrix: np.ndarray, place: int) -> Parsed | None:
    """Likewise for a matrix of features, which begins with one for each column."""
    field = schema.main_fields.get(place)
    if field is None or not field.is_ordered:
        return None
    return Parsed(field.kind, matrix[:, place])
