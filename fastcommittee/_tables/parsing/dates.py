"""Dates that arrived as text, with or without a time of day and a time zone."""

import datetime as dt
import re
from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..sources.column import Column
from .clocks import clock_seconds, with_colons
from .days import Day, format_of, orders_of, read_later_day, settle_orders, split_day
from .formats import LONGEST, ColumnFormat, narrow, quoted, with_years, with_zones
from .zones import ZONES

ZONE_SAMPLE = 1000  # labels whose offsets show a column's zone

_ISO = re.compile(r"\d{4}-(?:\d\d-\d\d|W\d\d)|\d{8}(?:T\d{4}| \d\d:)")
_ISO_MONTH = re.compile(r"(?:19|20)\d\d-(?:0[1-9]|1[0-2])")
# A period's end, or the zone of a bare day, which fromisoformat would take for a clock.
_AFTER_DAY = re.compile(r"(?<=^\d{4}-\d\d-\d\d)(?:/\d{4}-\d\d-\d\d|Z|\+\d\d:\d\d)$")
# fromisoformat would take the minutes of 18.30 for a fraction of a second.
_ISO_DOTS = re.compile(r"(?<=^\d{4}-\d\d-\d\d[ T]\d\d)\.(\d\d)(?:\.(\d\d))?(?!\d)")
_FILLERS = re.compile(
    r"\b(?:(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?|of|at)\b[.,]? ?"
    r"|(?<=\d)(?:st|nd|rd|th)\b|(?<=[+-]\d{4}) \([a-z ]+\)$"
)
_HALF = r" ?[ap]\.?m\b\.?"
_CLOCK = re.compile(
    r"(?:^|(?<=\d)t|[ :_,])"
    rf"(\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?:{_HALF})?|\d\d?{_HALF}"
    rf"|(?<=[\d,] )\d\d?[.h]\d\d(?:\.\d\d(?:\.\d+)?)?(?:{_HALF})?(?![.\d]))"
    rf"(?: ?({'|'.join(ZONES)})\b)?(?: ?([-+])(\d\d?):?(\d\d)?(?: utc)?(?=$| \d{{4}}$))?"
)


class Moment(NamedTuple):
    """A day's text, and the seconds of its clock and of its zone if it has them.

    ``zone`` is the abbreviation from which the offset was taken, if it was.
    """

    day: str
    clock: float | None
    offset: float | None
    zone: str | None = None


def tidy_time(label: str) -> str:
    """Respell what is nearly ISO, and reduce a period to its start."""
    label = _AFTER_DAY.sub("", narrow(label))
    return _ISO_DOTS.sub(lambda found: f":{found[1]}:{found[2] or '00'}", label)


def iso_time(label: str) -> dt.datetime | None:
    """Read a date, a month or a week of ISO 8601."""
    label += "-01" if _ISO_MONTH.fullmatch(label) else ""
    try:
        return dt.datetime.fromisoformat(label) if _ISO.match(label) else None
    except ValueError:
        return None


def _split(label: str) -> Moment:
    text = _FILLERS.sub("", " ".join(label[: LONGEST + 1].lower().split()))
    if (found := _CLOCK.search(text)) is None:
        return Moment(text.strip(" ,"), None, None)
    clock, zone, sign, hours, minutes = found.groups()
    offset = None if zone is None else 3600 * ZONES[zone]
    if sign:
        offset = int(f"{sign}1") * (3600 * int(hours) + 60 * int(minutes or 0))
    if re.fullmatch(r"\d+\.\d+", clock):  # beside a date, 18.30 is no number
        clock = clock.replace(".", ":")
    day = (text[: found.start()] + text[found.end() :]).strip(" ,-")
    return Moment(
        day, clock_seconds(with_colons(clock)), offset, None if sign else zone
    )


def looks_like_time(label: str) -> bool:
    """Tell whether the label is a date in some order of its numbers."""
    if iso_time(label) is not None:
        return True
    day = split_day(_split(label).day)
    return day is not None and any(
        np.isfinite(day.seconds(order)) for order in orders_of(day.layout)
    )


def is_full_date(label: str) -> bool:
    """Tell whether the label has a day, a month and a year, in a way that no code has."""
    if iso_time(label) is not None:
        return True
    day = split_day(_split(label).day)
    orders = orders_of(day.layout) if day else []
    if day is None or not orders or "d" not in orders[0]:
        return False
    # With dots or dashes, three short numbers may be a version or a part's number.
    has_short_year = "y" in orders[0] and (day.month is not None or "/" in day.layout)
    return day.year is not None or has_short_year


def read_times(column: Column, known: ColumnFormat) -> tuple[np.ndarray, ColumnFormat]:
    """Read dates, with or without a time of day, in seconds since 1970."""
    values, zones = np.full(len(column.labels), np.nan), set()
    others: dict[int, Moment] = {}
    for place, label in enumerate(column.labels):
        if (time := iso_time(label)) is not None:
            zones.add(time.tzinfo is not None)
            values[place] = time.replace(tzinfo=time.tzinfo or dt.UTC).timestamp()
        else:
            others[place] = _split(label)
    known = with_years(column, known, {True} if zones else set())
    if known.is_final:
        starts = _read_later_days(column, list(others.values()), known)
    else:
        starts, known = _read_days(column, list(others.values()), known)
    for place, (day, clock, offset, zone) in others.items():
        value = values[place] = starts.get(day, np.nan) + (clock or 0) - (offset or 0)
        if value == value:
            zones.add(offset is not None)
        if zone == "pst" and not known.reads_pst:
            raise column.error(
                f"holds {quoted(column.labels[place])}, but PST is both America's "
                "Pacific time and Manila's, and nothing in training shows which. Write "
                "-08:00 or +08:00 in its place."
            )
    return values, with_zones(column, known, zones)


def written_zones(
    column: Column, values: np.ndarray
) -> tuple[set[str], dict[float, float]]:
    """Return the abbreviations in some of a column's labels, and each instant's offset."""
    rows = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]
    names, offsets = set(), {}
    for row in rows[:: len(rows) // ZONE_SAMPLE + 1].tolist():
        label = tidy_time(column.labels[column.values[row]])
        if (time := iso_time(label)) is not None:
            offsets[values[row]] = (time.utcoffset() or dt.timedelta()).total_seconds()
        else:
            moment = _split(label)
            offsets[values[row]] = moment.offset or 0
            names.add(moment.zone or "")
    return names, offsets


def _read_later_days(
    column: Column, moments: list[Moment], known: ColumnFormat
) -> dict[str, float]:
    """Return the start of each day, by its text."""
    starts = {}
    for day in filter(None, map(split_day, dict.fromkeys(one.day for one in moments))):
        starts[day.text], form = read_later_day(column, day, known)
        if form:
            with_years(column, known, {"%y" in form.lower()})
    return starts


def _read_days(
    column: Column, moments: list[Moment], known: ColumnFormat
) -> tuple[dict[str, float], ColumnFormat]:
    """Return the start of each day that can be read, by its text, and learn the orders."""
    layouts = defaultdict(list)
    starts: dict[str, float] = {}
    for day in filter(None, map(split_day, sorted({one.day for one in moments}))):
        layouts[day.layout].append(day)
    layouts_by_size = sorted(layouts.values(), key=len, reverse=True)
    has_clock = any(one.clock is not None for one in moments)
    for days in (days for days in layouts_by_size if orders_of(days[0].layout)):
        try:
            seconds, known = _read_layout(column, days, has_clock, known)
        except ValueError:
            # A few doubtful days among others are unparsed text, and reported as such.
            if np.isnan(list(starts.values())).all():
                raise
        else:
            starts.update(seconds)
    return starts, known


def _read_layout(
    column: Column, days: list[Day], has_clock: bool, known: ColumnFormat
) -> tuple[dict[str, float], ColumnFormat]:
    orders = _known_orders(days, known) or settle_orders(column, days, has_clock)
    starts = {day.text: day.seconds(orders[0], known.first_year) for day in days}
    if np.isnan(list(starts.values())).all():
        return starts, known
    forms = [format_of(days[0].layout, order) for order in orders]
    known = with_years(column, known, {"%y" in forms[0].lower()})
    new = [form for form in forms if form not in known.date_formats]
    return starts, replace(known, date_formats=[*known.date_formats, *new])


def _known_orders(days: list[Day], known: ColumnFormat) -> list[str]:
    """Return the order that training settled for this layout, if it did."""
    layout = days[0].layout
    return [
        order
        for order in orders_of(layout)
        if format_of(layout, order) in known.date_formats
        and (
            known.keeps_order_of_days
            or np.isfinite([day.seconds(order) for day in days]).any()
        )
    ]
