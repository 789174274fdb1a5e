"""The parts of a date."""

from typing import NamedTuple

import numpy as np

from ..parsing.units import DAY, YEAR

HOUR = 3600.0
MONTH = 31 * DAY
MONTH_END = 3.0  # days; the last working day is among them
ERA = 146_097.0  # the days of 400 years, after which the calendar repeats
# The days from the start of 1970 to that of each month of an era, and to its end.
MONTH_STARTS = np.arange(4801).astype("M8[M]").astype("M8[D]").astype(np.float64)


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
_MONTHS = np.concatenate([[np.nan], np.arange(4800) % 12 + 1, [np.nan]])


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
