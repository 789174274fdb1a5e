"""The numbers that a model read in columns of text, which an explanation plots."""

import numpy as np

from .._base.explanation import Parsed
from .schema import Columns, Schema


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
