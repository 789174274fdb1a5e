"""The parts of a date."""

from typing import NamedTuple

import numpy as np

from ..parsing.units import DAY, YEAR

HOUR = 3600.0
MONTH = 31 * DAY
MONTH_END = 3.0  # days; the last working day is among them
ERA = 146_097.0  # the days of 400 years, after which the calendar repeats
ERA_MONTHS = 4800
# The days from the start of 1970 to that of each month of an era, and to its end.
MONTH_STARTS = np.arange(ERA_MONTHS + 1).astype("M8[M]").astype("M8[D]").astype(float)
DIGIT_DATES = 19_000_101, 20_991_231  # the range of numbers that may be dates
FIRST_ROWS = 64
LEAST_DATES = 10  # distinct ones, so that they are hardly all valid by chance


class Cycle(NamedTuple):
    """A part of a date, which a column gives if it spans more than one period.

    Attributes
    ----------
    period : float
        In seconds, as the others are.
    start : float or None
        How far into a period the start of 1970 was. None goes by the calendar's months.
    unit : float
        What the part is counted in.
    longest_span : float
        That of a column in which so fine a part may still matter.
    """

    period: float
    start: float | None = 0.0
    unit: float = DAY
    longest_span: float = np.inf


CYCLES = {
    "season": Cycle(YEAR),
    "month": Cycle(YEAR, None),
    "day": Cycle(MONTH, None),
    "month_end": Cycle(MONTH, None),
    "weekday": Cycle(7 * DAY, 3 * DAY),  # 1970 began on a Thursday
    "hour": Cycle(DAY),
    "minute": Cycle(HOUR, unit=60.0, longest_span=3 * MONTH),
}
# Not for linear models, since the season is nearly a sum of the month and the day.
COLLINEAR = frozenset({"month"})

# By the number of months that have begun. A missing value sorts after them all.
_STARTS = np.concatenate([[np.nan], MONTH_STARTS[:-1], [np.nan]])
_ENDS = np.concatenate([[np.nan], MONTH_STARTS[1:], [np.nan]])
_MONTHS = np.concatenate([[np.nan], np.arange(ERA_MONTHS) % 12 + 1, [np.nan]])


def cycles_within(seconds: np.ndarray) -> list[str]:
    """Name the cycles that these times go through more than once."""
    span = np.nanmax(seconds) - np.nanmin(seconds)
    names = [
        name for name, one in CYCLES.items() if one.period < span <= one.longest_span
    ]
    if "season" in names:
        months = _in_calendar(seconds[~np.isnan(seconds)], "month")
        if len(np.unique(months)) <= 2:  # then the season tells the day as well
            return [name for name in names if CYCLES[name].start is not None]
    return names


def aspect(values: np.ndarray, name: str) -> np.ndarray:
    """Return the values themselves for "", or else how far they are into a cycle."""
    if not name:
        return values
    period, start, unit, _ = CYCLES[name]
    if start is None:
        return _in_calendar(values, name)
    counts = (values + start) % period / unit
    return np.floor(counts) if name == "weekday" else counts


def _in_calendar(seconds: np.ndarray, name: str) -> np.ndarray:
    """Return the month or the day, from 1, or else how near the month's end is, from 0."""
    days = np.floor(seconds / DAY) % ERA
    n_begun = MONTH_STARTS.searchsorted(days, "right")
    if name == "month":
        return _MONTHS[n_begun]
    if name == "day":
        return days - _STARTS[n_begun] + 1
    return np.maximum(days - _ENDS[n_begun] + (MONTH_END + 1), 0.0)


def seconds_of_digits(numbers: np.ndarray) -> np.ndarray:
    """Read numbers such as 20240325 as times. Days past a month's end run into the next."""
    n_hundreds, days = np.divmod(numbers, 100.0)
    years, months = np.divmod(n_hundreds, 100.0)
    n_eras, n_months = np.divmod(12 * (years - 1970) + months - 1, ERA_MONTHS)
    starts = MONTH_STARTS[np.nan_to_num(n_months).astype(np.intp)]
    return (n_eras * ERA + starts + days - 1) * DAY


def has_digit_dates(matrix: np.ndarray, present: np.ndarray | None) -> bool:
    """Tell whether a column has `digit_cycles`. The first rows rule out nearly all others."""
    rows = slice(None) if present is None else present
    first = matrix[:FIRST_ROWS] if present is None else matrix[present[:FIRST_ROWS]]
    is_other = ((first < DIGIT_DATES[0]) | (first > DIGIT_DATES[1])).any(axis=0)
    columns = (matrix[rows, place] for place in np.flatnonzero(~is_other))
    return any(digit_cycles(values.astype(np.float64)) for values in columns)


def digit_cycles(numbers: np.ndarray) -> list[str]:
    """Name the cycles of numbers that are all dates such as 20240325, and else none."""
    if not DIGIT_DATES[0] <= np.fmin.reduce(numbers) <= DIGIT_DATES[1]:
        return []
    distinct = np.unique(numbers[~np.isnan(numbers)])
    if len(distinct) < LEAST_DATES or distinct[-1] > DIGIT_DATES[1]:
        return []
    seconds = seconds_of_digits(distinct)
    month_and_day = 100 * _in_calendar(seconds, "month") + _in_calendar(seconds, "day")
    if (month_and_day != distinct % 10_000).any() or np.ptp(seconds) <= MONTH:
        return []
    return [name for name in cycles_within(seconds) if CYCLES[name].period > DAY]
