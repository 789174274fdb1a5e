"""Reading a column as numbers, times or durations, whatever its type and spelling."""

import datetime as dt
import re
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..sources.column import Column
from .clocks import looks_like_duration, read_durations, with_colons
from .dates import looks_like_time, read_times, tidy_time
from .days import MONTH_NAMES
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
from .numbers import looks_like_number, read_numbers

UNREADABLE = "unreadable"

# The dates of format 1: those of ISO, and these days with an optional clock.
_BASIC_TIME = re.compile(
    r"\d{4}-\d\d(?:-\d\d(?:.\d\d(?:(?!-\d\d-)[-+:.,\dZ ])*)?)?"
    r"|(?P<day>\d{4}([-/.])\d\d?\2\d\d?|\d\d?([-/.])\d\d?\3\d{4}|\d\d?/\d\d?/\d\d"
    r"|\d\d? [a-z]{3,9} \d{4}|\d\d?-[a-z]{3}-(?:\d\d){1,2}|[a-z]{3,9} \d\d?, \d{4})"
    r"(?:[ t]\d\d?:\d\d(?::\d\d(?:\.\d+)?)? ?(?:[ap]m)?)?",
    re.IGNORECASE,
)


class Reader(NamedTuple):
    """How one kind of quantity is respelt, recognised and read."""

    tidy: Callable[[str], str]
    looks_like: Callable[[str], bool]
    read: Callable[[Column, ColumnFormat], tuple[np.ndarray, ColumnFormat]]


READERS = {
    "number": Reader(narrow, looks_like_number, read_numbers),
    "time": Reader(tidy_time, looks_like_time, read_times),
    "duration": Reader(with_colons, looks_like_duration, read_durations),
}


class Reading(NamedTuple):
    """A column's values, their spelling, and the rows whose text could not be read."""

    values: np.ndarray
    spelling: ColumnFormat
    strays: np.ndarray


def respelt(label: str, kind: str, spelling: ColumnFormat) -> str:
    """Return the label as the reader of its kind is to see it."""
    if not spelling.is_basic:
        return READERS[kind].tidy(label)
    if kind != "time" or is_missing_word(label) or _BASIC_TIME.fullmatch(label):
        return label
    return UNREADABLE


def read_quantities(column: Column, kind: str, known: ColumnFormat) -> Reading:
    """Read a column of a known kind."""
    if not column.labels:
        return Reading(column.values, _typed(column, kind, known), np.empty(0, int))
    labels = [respelt(label, kind, known) for label in column.labels]
    if known.only_format:
        labels = _in_one_format(labels, known.only_format)
    read = READERS[kind].read if known.measure is None else read_measures
    values, known = read(replace(column, labels=labels), known)
    is_stray = np.isnan(values)
    for place in np.flatnonzero(is_stray).tolist():
        is_stray[place] = not is_missing_word(labels[place])
    strays = np.flatnonzero(is_stray[column.values])
    return Reading(values[column.values], known, strays)


def _typed(column: Column, kind: str, known: ColumnFormat) -> ColumnFormat:
    """Check a column that is not text against what is known."""
    if np.isnan(column.values).all():  # missing values have no type of their own
        return known
    if column.kind != kind:
        raise column.error(f"held {kind}s in training, but now holds {column.kind}s.")
    if kind == "time":
        return with_years(column, with_zones(column, known, {column.is_zoned}), {True})
    if kind == "number" and known.is_converted:
        raise column.error("had several units in training, but now holds bare numbers.")
    return with_units(column, known, {""}) if kind == "number" else known


def _in_one_format(labels: list[str], date_format: str) -> list[str]:
    """Hide the days of other formats, if there are any of this one."""
    found = map(_BASIC_TIME.fullmatch, labels)
    days = [parts and parts["day"] for parts in found]
    fitting = {day for day in set(days) if day and _has_format(day, date_format)}
    return [
        UNREADABLE if fitting and day and day not in fitting else label
        for label, day in zip(labels, days, strict=True)
    ]


def _has_format(day: str, date_format: str) -> bool:
    """Give ``strptime`` the month's number, as it knows names only in the locale."""
    for number, name in enumerate(MONTH_NAMES, 1):
        day = day.lower().replace(
            name if "%B" in date_format else name[:3], f"<{number}>"
        )
    try:
        return bool(dt.datetime.strptime(day, re.sub("%[bB]", "<%m>", date_format)))
    except (ValueError, re.error):
        return False


def describe_strays(column: Column, rows: np.ndarray) -> str:
    """Show the first text that could not be read, and count the rest."""
    label = column.labels[column.values[rows[0]]]
    others = f" and other text in {len(rows) - 1} more" * (len(rows) > 1)
    return f"{quoted(label)} in row {rows[0]}{others}"
