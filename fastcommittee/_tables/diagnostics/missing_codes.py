"""Noticing a number or a date that stands for a missing value, as -999 often does."""

import re

import numpy as np

from ..._base.warning import warn
from ..sources.column import spell_number

# A code lies this many ranges beyond the other values. A long tail reaches farther by
# itself, and so may a single row.
FAR = 2.0
VERY_FAR = 10.0
LONG_TAIL = 10.0  # the range, in interquartile ranges
COMMON = 0.02  # the share of rows that makes a merely round number suspect
LEAST_CODE = 77  # any code of a smaller size is a negative whole number
MANY = 10  # distinct values that show where a column ends

_NINES = re.compile(r"-9|-?(?:9+[6-9]|9{2,}0|8{2,}|7{2,})(?:\.9+|\.25)?")
_INTEGER_LIMITS = frozenset({2.0**bits - 1 for bits in (8, 15, 16, 31, 32)})
_DATES = {
    float(np.datetime64(day, "s").astype(np.int64)): day
    for day in (
        *("0001-01-01", "1753-01-01", "1899-12-30", "1899-12-31", "1900-01-01"),
        *("1970-01-01", "2099-12-31", "2999-12-31", "9999-01-01", "9999-12-31"),
    )
}


def warn_of_missing_codes(name: str, kind: str, values: np.ndarray) -> None:
    """Warn if a column's lowest or highest value is not like a measurement."""
    for end in float(np.fmin.reduce(values)), float(np.fmax.reduce(values)):
        if kind == "time" and end in _DATES and _is_date_code(end, values):
            code = _DATES[end]
        elif kind == "number" and is_number_code(end, values):
            code = spell_number(float(f"{end:.10g}"))
        else:
            continue
        warn(
            f"Column {name!r} has {code} in {np.count_nonzero(values == end)} of its "
            "rows, far from its other values. That looks like a code for a missing "
            f"value, but is read as a {kind}. If it is a code, replace it with NaN.",
        )


def _is_date_code(code: float, values: np.ndarray) -> bool:
    others = values[~np.isnan(values) & ~np.isin(values, list(_DATES))]
    return len(others) > MANY and np.abs(others - code).min() > np.ptp(others) > 0


def _is_nines(value: float) -> bool:
    digits = f"{value:.0f}" if value.is_integer() else f"{value:.6g}"
    return _NINES.fullmatch(digits) is not None


def is_number_code(code: float, values: np.ndarray) -> bool:
    """Tell whether a column's lowest or highest value stands for a missing one."""
    is_nines = _is_nines(code)
    is_round = code % 100 == 0 or code in _INTEGER_LIMITS
    if not code or not (is_nines or is_round or (code < 0 and code.is_integer())):
        return False
    count = int(np.count_nonzero(values == code))
    if count < 2 and not (is_nines and abs(code) >= 999):
        return False
    others = _without_codes(values, code)
    if not len(others):
        return False
    low, high = others.min(), others.max()
    distance, span = min(abs(low - code), abs(high - code)), high - low
    is_only_negative = code < 0 <= low
    if distance <= FAR * span and not is_only_negative:  # most columns need no sorting
        return False
    distinct = np.unique(others)
    if len(distinct) < (3 if is_nines else MANY):
        return False
    quartile_range = np.ptp(np.quantile(others, [0.25, 0.75]))
    if is_only_negative:  # which needs less distance
        usual = max(quartile_range / 4, 3 * np.median(np.diff(distinct)))
        if distance > usual or (is_nines and code <= -99):
            return is_nines or count >= max(3, COMMON / 4 * len(values))
    is_tame = count > 1 and span <= LONG_TAIL * quartile_range
    is_suspect = is_nines or count >= max(3, COMMON * len(values))
    return is_suspect and distance > (FAR if is_tame else VERY_FAR) * span


def _without_codes(values: np.ndarray, code: float) -> np.ndarray:
    """Drop a code and its fellows at either end, as 98 and 99 are to a survey."""
    others = values[~np.isnan(values) & (values != code)]
    for extreme in np.min, np.min, np.max, np.max:
        if len(others) and _is_nines(end := float(extreme(others))):
            others = others[others != end]
    return others
