"""Which hundred years a column means when it writes a year with two digits."""

import numpy as np

from ..._base.warning import warn
from ..sources.column import Column
from .formats import POSIX_FIRST_YEAR

NEAR_FUTURE = 2040  # until then, the usual reading needs no second thought
FAR_FUTURE = 2050  # from then on, two digits more likely mean the last century
CLEAR = 1.5  # times the next gap, for the widest to show where the years begin
# Where nothing else decides, the years begin as in spreadsheets.
SPREADSHEET_FIRST_YEAR = 1930


def years_of(seconds: np.ndarray) -> np.ndarray:
    """Return the distinct years of some times, in order."""
    times = np.floor(seconds[~np.isnan(seconds)]).astype(np.int64).astype("M8[s]")
    return 1970 + np.unique(times.astype("M8[Y]").astype(np.int64))


def first_year_around(first: int, last: int) -> int:
    """Begin the hundred years that hold these, and the years nearest to them."""
    if last - first >= 100:
        return POSIX_FIRST_YEAR
    centred = first - (99 - (last - first)) // 2
    return centred if last >= FAR_FUTURE else min(centred, POSIX_FIRST_YEAR)


def first_year_without_gap(column: Column, years: np.ndarray) -> int:
    """Begin the hundred years in which these, as POSIX reads them, lie closest together."""
    is_short = (years >= POSIX_FIRST_YEAR) & (years < POSIX_FIRST_YEAR + 100)
    if not is_short.any():  # a zone has moved them across a new year
        return POSIX_FIRST_YEAR
    # Any that were written in full may show the century. 1900 often means no date.
    early, years = years[(years > 1900) & ~is_short], years[is_short]
    is_early = ((years[0] <= early + 100) & (early + 100 <= years[-1])).any()
    if years[-1] < NEAR_FUTURE and not is_early:
        return first_year_around(int(years[0]), int(years[-1]))
    digits = np.unique(years % 100)
    gaps = np.diff(digits, prepend=digits[-1] - 100)  # the one before each year
    widest = digits[gaps == gaps.max()]
    start = int(widest[np.abs(1900 + widest - SPREADSHEET_FIRST_YEAR).argmin()])
    first, last = 1900 + start, 1900 + start + 100 - int(gaps.max())
    is_doubtful = np.count_nonzero(CLEAR * gaps > gaps.max()) > 1
    # Years within one century could be those of the next. 20 to 60 could well be either.
    could_be_next = first < SPREADSHEET_FIRST_YEAR and last < POSIX_FIRST_YEAR
    if (last + 100 < FAR_FUTURE or could_be_next) and not is_early:
        first, last = first + 100, last + 100
        is_doubtful |= last >= FAR_FUTURE
    if is_doubtful:
        warn(
            f"Column {column.name!r} has years of two digits that do not show their "
            f"century. They are read as {first} to {last}. If that is wrong, write the "
            "years in full.",
        )
    return first_year_around(first, last)
