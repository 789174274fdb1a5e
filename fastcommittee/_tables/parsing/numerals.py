"""Numbers that arrived as text, with either decimal mark."""

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..._base.warning import warn
from ..sources.column import LARGEST, Column
from .bounds import beyond, mark_of_limit, split_bound
from .formats import LONGEST, ColumnFormat, quoted, with_units

TRUTHS = {"true": 1.0, "false": 0.0}
YEARS = 1000, 2100
USUAL_YEAR = 1800  # most years in a table are later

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
_OTHER_BOUNDS = {
    "=<": "≤",
    "≦": "≤",
    "⩽": "≤",
    "=>": "≥",
    "≧": "≥",
    "⩾": "≥",
    "%+": "% and up",
}
_YEAR_IN_SQUARE_BRACKETS = re.compile(r"\[(1\d|20)\d\d\]")
_MARKS = {".": "point", ",": "comma"}


class Numeral(NamedTuple):
    """A label's values with a decimal point and with a decimal comma, and its unit.

    ``likely_mark`` is that which a currency or a round limit speaks for.
    """

    point: float
    comma: float
    unit: str
    likely_mark: str | None = None

    @property
    def is_number(self) -> bool:
        """Whether it has a value under either mark."""
        return self.point == self.point or self.comma == self.comma

    @property
    def mark(self) -> str | None:
        """The decimal mark, if it has a value under just one."""
        if (self.point == self.point) == (self.comma == self.comma):
            return None
        return "." if self.point == self.point else ","

    @property
    def is_ambiguous(self) -> bool:
        """Whether it has two values, as 1.200 has."""
        return abs(self.point) != abs(self.comma) and self.is_number and not self.mark


def number_readings(label: str) -> tuple[float, float, str]:
    """Return the value with a decimal point, that with a decimal comma, and the unit."""
    text = label.translate(_PLAIN_SIGNS).lower()
    if text in TRUTHS:
        return TRUTHS[text], TRUTHS[text], ""
    if text.lstrip("+-") in ("inf", "infinity"):
        return np.inf, np.inf, ""
    if is_bracketed(text):  # an accountant's minus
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


def numeral_of(label: str) -> Numeral:
    """Read a number under both decimal marks."""
    point, comma, unit = number_readings(label)
    return Numeral(point, comma, unit, "." if unit in _POINT_CURRENCIES else None)


def _bound_readings(label: str) -> Numeral:
    """Read a bound, such as <1 or 20+, or a year that a catalogue has inferred: [1850]."""
    if _YEAR_IN_SQUARE_BRACKETS.fullmatch(label):
        return numeral_of(label[1:-1])
    text = label[: 2 * LONGEST].lower()
    for sign, usual in _OTHER_BOUNDS.items():
        text = text.replace(sign, usual)
    text, side = split_bound(text)
    if side is None or not any(map(str.isdigit, text)):
        return Numeral(np.nan, np.nan, "")
    point, comma, unit, mark = numeral_of(text)
    mark = mark or mark_of_limit(text)
    return Numeral(beyond(point, side), beyond(comma, side), unit, mark)


def looks_like_number(label: str) -> bool:
    """Tell whether the label is a number under either decimal mark."""
    point, comma, _ = number_readings(label)
    return point == point or comma == comma


def looks_like_amount(label: str) -> bool:
    """Tell whether the label is a number or a bound."""
    return looks_like_number(label) or _bound_readings(label).is_number


def is_bracketed(label: str) -> bool:
    """Tell whether the label stands in round brackets."""
    return label.startswith("(") and label.endswith(")")


def are_years(values: np.ndarray) -> bool:
    """Tell whether numbers, of which some may be missing, could all be years."""
    if not YEARS[0] <= np.fmin.reduce(values) <= np.fmax.reduce(values) <= YEARS[1]:
        return False
    present = values[~np.isnan(values)]
    return bool((present % 1 == 0).all() and np.median(present) >= USUAL_YEAR)


def read_numbers(
    column: Column, known: ColumnFormat
) -> tuple[np.ndarray, ColumnFormat]:
    """Read numbers. In training, those with one reading tell how to take those with two."""
    numerals = {label: _numeral(label, column, known) for label in column.labels}
    if known.is_final:
        marks = {known.decimal_mark} if known.decimal_mark else set()
        _check_against_training(column, numerals, known)
    else:
        marks = _marks_shown(numerals, known)
    values = np.array(
        [
            _value(column, label, numerals[label], marks, known)
            for label in column.labels
        ]
    )
    if (too_large := np.abs(values) > LARGEST).any():
        raise column.error(
            f"holds {column.labels[too_large.argmax()]!r}, which is infinity or beyond "
            f"{LARGEST:.0e}. Replace it with a missing value or a finite number."
        )
    units = {one.unit for one in numerals.values() if one.is_number}
    known = with_units(column, known, units)
    if len(marks) == 1 and known.decimal_mark is None:
        known = replace(known, decimal_mark=marks.pop())
    return values, known


def _numeral(label: str, column: Column, known: ColumnFormat) -> Numeral:
    if known.brackets == "years" and is_bracketed(label):
        label = label[1:-1]
    numeral = numeral_of(label)
    if not numeral.is_number and known.reads_bounds:
        return _bound_readings(label)
    # 1.234 was a number and not text, so it has one value.
    if label in column.typed and (numeral.is_ambiguous or known.decimal_mark == ","):
        return numeral._replace(comma=numeral.point)
    return numeral


def _marks_shown(numerals: dict[str, Numeral], known: ColumnFormat) -> set[str]:
    """Gather the decimal marks that the labels show, and the one already known."""
    shown = {known.decimal_mark, *(one.mark for one in numerals.values())}
    if marks := {mark for mark in shown if mark}:
        return marks
    is_priced = any(one.unit in _POINT_CURRENCIES for one in numerals.values())
    likely = {one.likely_mark for one in numerals.values() if one.is_ambiguous}
    if "," in "".join(numerals) and (is_priced or "." in likely):
        return {"."}
    return {","} if likely == {","} else set()


def _value(
    column: Column, label: str, numeral: Numeral, marks: set[str], known: ColumnFormat
) -> float:
    """Choose between a label's values, given the column's decimal marks."""
    point, comma, _, likely_mark = numeral
    if not numeral.is_ambiguous:
        return point if point == point else comma
    if len(marks) == 1:
        return comma if "," in marks else point
    # With no comma in sight 1.200 is 1.2, as it is to every reader of CSV files.
    is_usual = "," not in label and not known.doubts_points
    if not marks and (is_usual or likely_mark == "."):
        return point
    raise column.error(
        f"holds {label!r}, which may be {point:g} or {comma:g}. Convert it to numbers, "
        "as with the decimal= and thousands= options of pandas.read_csv."
    )


def _check_against_training(
    column: Column, numerals: dict[str, Numeral], known: ColumnFormat
) -> None:
    """Refuse the other decimal mark, and point out what training could not decide."""
    own = known.decimal_mark
    others = [label for label, one in numerals.items() if one.mark not in (None, own)]
    if own and others:
        raise column.error(
            f"had a decimal {_MARKS[own]} in training, but now holds {quoted(others[0])}. "
            "Convert it to numbers, or spell it as in training."
        )
    commas = [label for label in others if numerals[label].mark == ","]
    if commas and not known.doubts_points:
        points = [k for k, one in numerals.items() if one.is_ambiguous and "." in k]
        if points:
            warn(
                f"Column {column.name!r} holds {quoted(commas[0])}, with a decimal comma "
                f"that training did not have. {quoted(points[0])} is still read as "
                f"{numerals[points[0]].point:g}. If that is wrong, convert it to numbers.",
            )
    is_undecided = known.brackets is None and all(
        map(is_bracketed, filter(None, numerals))
    )
    if is_undecided and are_years(-np.array([one.point for one in numerals.values()])):
        warn(
            f"Column {column.name!r} holds {quoted(max(numerals))}, which is read as "
            "negative, as in accounts. If it is a year, take the brackets off.",
        )
