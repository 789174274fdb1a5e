"""Calendar days as text, and which of their numbers is the day, the month and the year.

The order is settled once, in training. dateutil and pandas guess it for each value or
from the first, and ``strptime`` knows the months only in the process's locale.
"""

import datetime as dt
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..sources.column import EPOCH, Column
from .formats import POSIX_FIRST_YEAR, ColumnFormat, quoted

MONTH_NAMES = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)
_MONTHS = {
    name[:n]: i for i, name in enumerate(MONTH_NAMES, 1) for n in (3, len(name))
} | {"sept": 9}
_QUARTERS = {"q1": 1, "q2": 4, "q3": 7, "q4": 10}
ANY_YEAR = 2000  # for days that have none: a leap year
TYPOS = 0.1  # an order may fail on this share of the days, and still be the right one

_TOKEN = re.compile(r"q[1-4](?!\d)|\d+|[a-z]+|#|%")
_BETWEEN = r"[-/.,' ]{0,3}"
# For each layout, what its short numbers (#) may stand for.
_ORDERS = [
    (re.compile(layout.replace("_", _BETWEEN)), orders)
    for layout, orders in (
        (r"%Y([-/.]|\. )#\1#\.?|%Y[年년] ?#[月월] ?#[日일]", ["md"]),
        (r"#([-/.]|\. )#\1%Y\.?", ["dm", "md"]),
        (r"#([-/.])#\1#", ["dmy", "mdy", "ymd"]),
        (r"#[-/]%Y|%Y/#|%Y[年년] ?#[月월]", ["m"]),
        (r"#_%b_%Y|%b_#_%Y|%Y_%b_#", ["d"]),
        (r"#_%b_#|%b_#_#", ["dy"]),
        (r"%b_%Y|%Y_%b|Q%q_%Y|%Y_Q%q", [""]),
        (r"#[-/. ]_%b|%b[-/. ]_#", ["d", "y"]),
    )
]


class Day(NamedTuple):
    """A day's text, taken apart. Its layout is as in "#/#/%Y" or "%b #, %Y"."""

    text: str
    layout: str
    numbers: list[str]
    year: int | None
    month: int | None

    def seconds(self, order: str, first_year: int = POSIX_FIRST_YEAR) -> float:
        """Return the start of the day if its numbers are in this order, or else NaN."""
        given = dict(zip(order, self.numbers, strict=True))
        year = ANY_YEAR if self.year is None else self.year
        if "y" in given:
            if len(given["y"]) != 2:
                return np.nan
            year = first_year + (int(given["y"]) - first_year) % 100
        if "d" not in given and self.year is not None and not 1900 <= year < 2100:
            return np.nan  # 7/1234 is more likely a code than a month
        try:
            month = self.month or int(given["m"])
            start = dt.datetime(year, month, int(given.get("d", 1)))
        except ValueError:
            return np.nan
        return (start - EPOCH).total_seconds()


def split_day(text: str) -> Day | None:
    """Take lower-case text apart, unless it has a word or a number that no day has."""
    numbers, year, month, marks = [], None, None, []
    for token in _TOKEN.findall(text):
        if token in _MONTHS:
            month, mark = _MONTHS[token], "%b"
        elif token in _QUARTERS:
            month, mark = _QUARTERS[token], "Q%q"
        elif token.isdecimal() and len(token) == 4:
            year, mark = int(token), "%Y"
        elif token.isdecimal() and len(token) <= 2:
            numbers.append(token)
            mark = "#"
        else:
            return None
        marks.append(mark)
    return Day(text, _TOKEN.sub("%s", text) % tuple(marks), numbers, year, month)


def orders_of(layout: str) -> list[str]:
    """List the orders that a layout can have: none, if it is no day's."""
    return next((orders for known, orders in _ORDERS if known.fullmatch(layout)), [])


def format_of(layout: str, order: str) -> str:
    """Spell a layout in some order as a format of ``strptime``."""
    return layout.replace("#", "%{}").format(*order)


def fills_a_month(numbers: Sequence[int]) -> bool:
    """Tell whether numbers run from a month's start to its end, as years seldom do."""
    return 1 <= min(numbers) <= 5 and 29 <= max(numbers) <= 31


def settle_orders(column: Column, days: list[Day], has_clock: bool) -> list[str]:
    """Return the order of days of one layout, or several that all read them alike."""
    layout = days[0].layout
    readings = {
        order: np.array([day.seconds(order) for day in days])
        for order in orders_of(layout)
    }
    shares = {order: np.isfinite(one).mean() for order, one in readings.items()}
    orders = _plausible(days, shares, has_clock)
    best = max(orders, key=shares.__getitem__)
    for order in orders:
        differs = np.abs(readings[order] - readings[best]) > 0
        # A day that only the runner-up can read shows that the orders are mixed.
        is_rival = shares[order] == shares[best] or "ymd" in (order, best)
        is_rival |= (np.isfinite(readings[order]) & np.isnan(readings[best])).any()
        if is_rival and differs.any():
            raise _ambiguity(column, days[differs.argmax()], best, order)
    return [order for order in orders if shares[order] == shares[best]]


def read_later_day(column: Column, day: Day, known: ColumnFormat) -> tuple[float, str]:
    """Return a day's start and its format. No other day has a say in them."""
    orders = orders_of(day.layout)
    if len(orders) > 1:
        own = [
            one for one in orders if format_of(day.layout, one) in known.date_formats
        ]
        orders = own or _orders_like_training(day.layout, known)
    starts = {order: day.seconds(order, known.first_year) for order in orders}
    readings = {start: order for order, start in starts.items() if start == start}
    if len(readings) > 1:
        raise _ambiguity(column, day, *list(readings.values())[:2])
    for start, order in readings.items():
        return start, format_of(day.layout, order)
    return np.nan, ""


def _orders_like_training(layout: str, known: ColumnFormat) -> list[str]:
    """List the orders of a new layout that go against neither training nor custom."""
    orders = orders_of(layout)
    if "y" in orders:
        return orders if known.has_year else ["d"]
    leads = {form[:2] for form in known.date_formats if "%d" in form and "%m" in form}
    leads &= {"%d", "%m"}
    if leads == {"%d"} or ("." in layout and leads != {"%m"}):
        return [order for order in orders if order[0] != "m"]
    if leads == {"%m"} and "." not in layout:
        return [order for order in orders if order[0] != "d"]
    return orders


def _ambiguity(column: Column, day: Day, one: str, other: str) -> ValueError:
    return column.error(
        f"holds {quoted(day.text)}, which may be {format_of(day.layout, one)} or "
        f"{format_of(day.layout, other)}. Convert it to dates, as with "
        "pandas.to_datetime(format=...)."
    )


def _plausible(days: list[Day], shares: dict[str, float], has_clock: bool) -> list[str]:
    """Rule out the orders that custom or the spread of the numbers speaks against."""
    orders, layout = list(shares), days[0].layout
    if len(orders) == 1:
        return orders
    first, last = ([int(day.numbers[i]) for day in days] for i in (0, -1))
    if "y" in orders:
        return ["d"] if has_clock or fills_a_month(first) else orders
    if "." in layout and shares[orders[0]] >= shares[orders[1]]:
        del orders[1]  # those who write dots put the day before the month
    if "ymd" not in orders:
        return orders
    lead = shares["ymd"] - max(shares["dmy"], shares["mdy"])
    if abs(lead) > TYPOS:
        return ["ymd"] if lead > 0 else orders[:-1]
    if fills_a_month(first) != fills_a_month(last):
        return ["ymd"] if fills_a_month(last) else orders[:-1]
    return orders[:-1] if "/" in layout else orders
