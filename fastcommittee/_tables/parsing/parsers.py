"""Reading a column as numbers, times or durations, whatever its type and spelling."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..sources.column import Column
from .clocks import clock_seconds, looks_like_duration, read_durations, with_colons
from .dates import looks_like_time, read_times, tidy_time
from .formats import (
    ColumnFormat,
    is_missing_word,
    narrow,
    quoted,
    with_units,
    with_years,
    with_zones,
)
from .measures import read_measures
from .numerals import looks_like_amount, read_numbers


class Parser(NamedTuple):
    """How one kind of quantity is respelt, recognised and read."""

    tidy: Callable[[str], str]
    looks_like: Callable[[str], bool]
    read: Callable[[Column, ColumnFormat], tuple[np.ndarray, ColumnFormat]]


PARSERS = {
    "number": Parser(narrow, looks_like_amount, read_numbers),
    "time": Parser(tidy_time, looks_like_time, read_times),
    "duration": Parser(with_colons, looks_like_duration, read_durations),
}


class ParsedColumn(NamedTuple):
    """A column's values, their format, and the rows whose text could not be read."""

    values: np.ndarray
    column_format: ColumnFormat
    unparsed: np.ndarray


def read_quantities(column: Column, kind: str, known: ColumnFormat) -> ParsedColumn:
    """Read a column of a known kind."""
    if not column.labels:
        return ParsedColumn(
            column.values, _typed(column, kind, known), np.empty(0, int)
        )
    labels = known.tidied(column.labels, kind, PARSERS[kind].tidy)
    read = PARSERS[kind].read if known.measure is None else read_measures
    values, known = read(replace(column, labels=labels), known)
    if kind == "duration" and known.measure is not None and known.is_final:
        # Beside 2h 50m, a timedelta in a record is spelt as a clock.
        for place in np.flatnonzero(np.isnan(values)).tolist():
            values[place] = clock_seconds(labels[place])
    is_unparsed = np.isnan(values)
    for place in np.flatnonzero(is_unparsed).tolist():
        is_unparsed[place] = not is_missing_word(labels[place])
    unparsed = np.flatnonzero(is_unparsed[column.values])
    return ParsedColumn(values[column.values], known, unparsed)


def _typed(column: Column, kind: str, known: ColumnFormat) -> ColumnFormat:
    """Check a column that is not text against what is known."""
    # Missing values have no type of their own. The first row mostly spares a pass.
    if np.isnan(column.values[:1]).all() and np.isnan(column.values).all():
        return known
    if column.kind != kind:
        raise column.error(f"held {kind}s in training, but now holds {column.kind}s.")
    if kind == "time":
        return with_years(column, with_zones(column, known, {column.is_zoned}), {True})
    if kind == "number" and known.is_converted:
        raise column.error("had several units in training, but now holds bare numbers.")
    return with_units(column, known, {""}) if kind == "number" else known


def describe_unparsed(column: Column, rows: np.ndarray) -> str:
    """Show the first text that could not be read, and count the rest."""
    label = column.labels[column.values[rows[0]]]
    first = rows[0] if column.given_rows is None else column.given_rows[rows[0]]
    others = f" and other text in {len(rows) - 1} more" if len(rows) > 1 else ""
    return f"{quoted(label)} in row {first}{others}"
