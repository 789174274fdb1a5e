"""Closing the format of a training column, so that a later cell is read by itself."""

import re
from dataclasses import replace

import numpy as np

from ..._base.warning import warn
from ..sources.column import Column
from .centuries import first_year_around, first_year_without_gap, years_of
from .dates import written_zones
from .detection import FEW, sample_of
from .formats import ColumnFormat, narrow, quoted
from .numerals import are_years, is_bracketed, looks_like_number
from .parsers import ParsedColumn, read_quantities
from .zones import AMERICAN, zone_of_offsets

_COUNT = re.compile(r"\(\d+(?:[,. ]\d{3})*\)")
_PST = re.compile(r"(?<![a-z])pst\b", re.IGNORECASE)


def learn_quantities(column: Column, kind: str, start: ColumnFormat) -> ParsedColumn:
    """Read a training column, and return a format that leaves nothing open."""
    column = column.with_typed_apart()
    parsed = read_quantities(column, kind, start)
    found = final = replace(parsed.column_format, is_final=True)
    if not np.isnan(parsed.values).all():
        if kind == "number":
            final = _settle_numbers(column, parsed.values, found)
        elif kind == "time":
            final = _settle_times(column, parsed.values, found)
    is_other_reading = final.brackets == "years" or (
        final.first_year != found.first_year and _has_short_years(final)
    )
    if column.labels and is_other_reading:
        parsed = read_quantities(column, kind, replace(final, is_final=False))
    return parsed._replace(column_format=final)


def _settle_numbers(
    column: Column, values: np.ndarray, known: ColumnFormat
) -> ColumnFormat:
    """Decide what brackets mean, and whether a later 1.200 could be 1200."""
    doubts_points = False
    if known.decimal_mark is None:
        points = [one for one in column.labels if "." in one and looks_like_number(one)]
        doubts_points = not points and _could_have_thousands(values)
        _warn_of_thousands(column, points, values)
    brackets = "years" if _holds_years(column, values, known) else "minus"
    return replace(known, brackets=brackets, doubts_points=doubts_points)


def _could_have_thousands(values: np.ndarray) -> bool:
    """Tell whether some numbers reach 1,000, and none has three decimals."""
    if max(np.fmax.reduce(values), -np.fmin.reduce(values)) < 1000:
        return False
    return np.array_equal(values, values.round(2), equal_nan=True)


def _warn_of_thousands(column: Column, points: list[str], values: np.ndarray) -> None:
    """Point out 3.850 beside 412: a writer of decimals pads all the numbers, or none."""
    padded = [one for one in points if one.endswith("0") and one not in column.typed]
    if len(points) <= FEW or not padded or np.fmax.reduce(np.abs(values)) >= 1000:
        return
    if any(label.isdecimal() and len(label) == 3 for label in column.labels):
        warn(
            f"Column {column.name!r} holds {quoted(padded[0])}, whose point is read as a "
            "decimal point. If it marks thousands, convert the column to numbers, as with "
            "the thousands= option of pandas.read_csv.",
        )


def _holds_years(column: Column, values: np.ndarray, known: ColumnFormat) -> bool:
    """Tell years from accountants' amounts. Warn if the brackets could mean either."""
    if known.unit or known.measure:
        return False
    if not any(is_bracketed(narrow(label)) for label in column.labels):
        return are_years(values)
    labels = list(filter(looks_like_number, map(narrow, sample_of(column))))
    bracketed = list(filter(is_bracketed, labels))
    if not bracketed:
        return are_years(values)
    is_throughout = len(bracketed) == len(labels)
    are_like_years = are_years(np.abs(values)) and all(
        label.strip("( )").isdecimal() for label in labels
    )
    if are_like_years and (is_throughout or len(labels) > FEW):
        return True
    if are_like_years or (is_throughout and all(map(_COUNT.fullmatch, labels))):
        warn(
            f"Column {column.name!r} holds numbers in brackets, such as "
            f"{quoted(bracketed[0])}, which are read as negative, as in accounts. If they "
            "are years or counts, take the brackets off. If not, write a minus sign.",
        )
    return False


def _settle_times(
    column: Column, values: np.ndarray, known: ColumnFormat
) -> ColumnFormat:
    """Decide the century of short years, the local zone and what PST is."""
    if _has_short_years(known):
        first_year = first_year_without_gap(column, years_of(values))
    else:
        ends = years_of(np.array([np.fmin.reduce(values), np.fmax.reduce(values)]))
        first_year = first_year_around(int(ends[0]), int(ends[-1]))
    known = replace(known, first_year=first_year)
    if not known.is_zoned:
        return known
    zone, is_american = column.zone, False
    if column.labels:
        names, offsets = written_zones(column, values)
        zone, is_american = zone_of_offsets(offsets), bool(names & AMERICAN)
    is_american |= any(region in zone for region in ("America/", "US/", "PST8PDT"))
    known = replace(known, zone=zone, reads_pst=is_american)
    if not is_american and any(map(_PST.search, column.labels)):
        read_quantities(column, "time", replace(known, is_final=False))  # refuses it
    return known


def _has_short_years(known: ColumnFormat) -> bool:
    return any("%y" in form for form in known.date_formats)
