"""Numbers that arrived as text, with either decimal mark."""

import re
from dataclasses import replace

import numpy as np

from ..sources.column import LARGEST, Column
from .formats import LONGEST, ColumnFormat, with_units

TRUTHS = {"true": 1.0, "false": 0.0}

_PLAIN_SIGNS = str.maketrans(
    "\N{MINUS SIGN}\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}\u2019",
    "-   '",
)
_DRESSED = re.compile(
    r"([-+]?)([$€£¥₹]?) ?([-+]?)([\d.,][\d.,' ]*(?:e[-+]?\d+)?)([$€£¥₹%]?)"
)
# By decimal mark: digits in groups of three (or the Indian two), or not grouped.
_DIGITS = {
    mark: re.compile(
        rf"([1-9]\d{{0,2}}(?:(?:[ '{other}]\d{{3}})+|(?:,\d\d)+,\d{{3}})|\d*)"
        rf"(?:[{mark}](\d*))?(e[-+]?\d+)?"
    )
    for mark, other in (".,", ",.")
}
# Prices in these currencies are written with a decimal point.
_POINT_CURRENCIES = frozenset("$£¥₹")


def number_readings(label: str) -> tuple[float, float, str]:
    """Return the value with a decimal point, that with a decimal comma, and the unit."""
    text = label.translate(_PLAIN_SIGNS).lower()
    if text in TRUTHS:
        return TRUTHS[text], TRUTHS[text], ""
    if text.lstrip("+-") in ("inf", "infinity"):
        return np.inf, np.inf, ""
    if text.startswith("(") and text.endswith(")"):  # an accountant's minus
        text = "-" + text[1:-1]
    elif text.endswith("-"):
        text = "-" + text[:-1]
    parts = _DRESSED.fullmatch(text) if len(text) <= LONGEST else None
    if parts is None or (parts[1] and parts[3]):
        return np.nan, np.nan, ""
    sign, digits = parts[1] + parts[3], parts[4].rstrip()
    return _number(sign, digits, "."), _number(sign, digits, ","), parts[2] + parts[5]


def _number(sign: str, digits: str, mark: str) -> float:
    parts = _DIGITS[mark].fullmatch(digits)
    if parts is None or not (parts[1] or parts[2]):
        return np.nan
    whole = "".join(filter(str.isdigit, parts[1]))
    return float(f"{sign}{whole}.{parts[2] or ''}{parts[3] or ''}")


def looks_like_number(label: str) -> bool:
    """Tell whether the label is a number under either decimal mark."""
    point, comma, _ = number_readings(label)
    return point == point or comma == comma


def read_numbers(
    column: Column, known: ColumnFormat
) -> tuple[np.ndarray, ColumnFormat]:
    """Read numbers. Those with one reading tell how to take those with two."""
    points, commas, units = zip(*map(number_readings, column.labels), strict=True)
    point, comma = np.array(points), np.array(commas)
    if known.decimal_mark == "," and column.typed:  # 1.234 was a number, and not text
        comma = np.where(
            [label in column.typed for label in column.labels], point, comma
        )
    has_point, has_comma = ~np.isnan(point), ~np.isnan(comma)
    marks = {known.decimal_mark} - {None}
    marks |= {"."} if (has_point & ~has_comma).any() else set()
    marks |= {","} if (has_comma & ~has_point).any() else set()
    if (
        not marks
        and _POINT_CURRENCIES.intersection(units)
        and "," in "".join(column.labels)
    ):
        marks = {"."}
    for place in np.flatnonzero(has_point & has_comma & (point != comma)):
        # With no comma in sight 1.200 is 1.2, as it is to every reader of CSV files.
        if len(marks) > 1 or (not marks and "," in column.labels[place]):
            raise column.error(
                f"holds {column.labels[place]!r}, which may be {point[place]:g} or "
                f"{comma[place]:g}. Convert it to numbers, as with the decimal= and "
                "thousands= options of pandas.read_csv."
            )
    values = np.where(has_comma & (~has_point | (marks == {","})), comma, point)
    if (too_large := np.abs(values) > LARGEST).any():
        raise column.error(
            f"holds {column.labels[too_large.argmax()]!r}, which is infinity or beyond "
            f"{LARGEST:.0e}. Replace it with a missing value or a finite number."
        )
    found = {unit for unit, value in zip(units, values, strict=True) if value == value}
    mark = marks.pop() if len(marks) == 1 else known.decimal_mark
    return values, replace(with_units(column, known, found), decimal_mark=mark)
