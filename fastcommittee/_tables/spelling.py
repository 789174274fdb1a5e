"""Numbers, dates and durations that arrived as text.

Each reader takes a column's distinct labels and the `Spelling` known so far. It returns
their values, NaN where it cannot read one, and the spelling with what it has learnt.
Where a label has two readings and nothing decides between them, it raises an error.
"""

import datetime as dt
import re
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from .._base.stored import record
from .reading import EPOCH, LARGEST, Column

MISSING_WORDS = frozenset(
    {"", "?", "-", "--", ".", "\N{EN DASH}", "\N{EM DASH}", "\\n", "<na>", "#n/a"}
    | {"na", "n/a", "n.a.", "nan", "nat", "null", "none", "missing", "unknown"}
    | {"#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!"}
)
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
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_MONTH = re.compile(r"(?:19|20)\d\d-(?:0[1-9]|1[0-2])")
_DATE = re.compile(
    r"(\d{1,4}[-/.]\d\d?[-/.]\d{1,4}|\d\d?[- ][a-z]{3,9}[- ]\d{2,4}|[a-z]{3,9} \d\d?, \d{4})"
    r"(?:[ t](\d\d?:\d\d.*))?",
    re.IGNORECASE,
)
_DATE_FORMATS = (
    *("%Y/%m/%d", "%Y-%m-%d", "%Y.%m.%d", "%d.%m.%Y"),
    *("%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y", "%d/%m/%y", "%m/%d/%y"),
    *("%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y", "%B %d, %Y"),
)
_CLOCK = re.compile(
    r"(?:(-?\d{1,9}) days?,? \+?)?(-?)(\d{1,12}):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))? ?([ap]m)?"
)
LONGEST_NUMBER = 64  # characters; longer text is not searched for one


@record
@dataclass(frozen=True)
class Spelling:
    """How a column writes its values. None is not yet known.

    Attributes
    ----------
    decimal_mark : {".", ",", None}
    unit : str or None
        A currency's sign, "%", or "" for bare numbers.
    date_format : str or None
        For ``strptime``. ISO dates need none.
    is_zoned : bool or None
        Whether times have a time zone.
    """

    decimal_mark: str | None = None
    unit: str | None = None
    date_format: str | None = None
    is_zoned: bool | None = None


Reader = Callable[[Column, Spelling], tuple[np.ndarray, Spelling]]


def is_missing_word(label: str) -> bool:
    """Tell whether people write this for a missing value."""
    return label.casefold() in MISSING_WORDS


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
    parts = _DRESSED.fullmatch(text) if len(text) <= LONGEST_NUMBER else None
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


def read_numbers(column: Column, known: Spelling) -> tuple[np.ndarray, Spelling]:
    """Read numbers. Those with one reading tell how to take those with two."""
    points, commas, units = zip(*map(number_readings, column.labels), strict=True)
    point, comma = np.array(points), np.array(commas)
    has_point, has_comma = ~np.isnan(point), ~np.isnan(comma)
    marks = {known.decimal_mark} - {None}
    marks |= {"."} if (has_point & ~has_comma).any() else set()
    marks |= {","} if (has_comma & ~has_point).any() else set()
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


def with_units(column: Column, known: Spelling, found: set[str]) -> Spelling:
    """Refuse a mix of currencies, or of percentages and bare numbers."""
    units = found if known.unit is None else found | {known.unit}
    if len(units - {""}) > 1 or ("%" in units and len(units) > 1):
        listed = " and ".join(sorted(unit or "bare numbers" for unit in units))
        raise column.error(
            f"mixes {listed}, here or with the training table. Convert it to numbers "
            "in one unit."
        )
    return replace(known, unit=max(units, default=None))


def looks_like_duration(label: str) -> bool:
    """Tell whether the label is hours and minutes, as a time of day is too."""
    return _CLOCK.fullmatch(label.lower()) is not None


def _duration(label: str) -> float:
    if (parts := _CLOCK.fullmatch(label.lower())) is None:
        return np.nan
    days, minus, hours, minutes, seconds, half = parts.groups()
    hour = int(hours) if half is None else int(hours) % 12 + 12 * (half == "pm")
    clock = 3600 * hour + 60 * int(minutes) + float(seconds or 0)
    return 86400 * int(days or 0) + (-clock if minus else clock)


def read_durations(column: Column, known: Spelling) -> tuple[np.ndarray, Spelling]:
    """Read durations and times of day, in seconds."""
    return np.array([_duration(label) for label in column.labels]), known


def looks_like_time(label: str) -> bool:
    """Tell whether the label is a date in any format that we read."""
    if _iso_time(label) is not None:
        return True
    parts = _DATE.fullmatch(label)
    return parts is not None and any(
        np.isfinite(_day(parts[1], form)) for form in _DATE_FORMATS
    )


def _day(text: str, date_format: str) -> float:
    try:
        return (dt.datetime.strptime(text, date_format) - EPOCH).total_seconds()
    except ValueError:
        return np.nan


def read_times(column: Column, known: Spelling) -> tuple[np.ndarray, Spelling]:
    """Read dates, with or without a time of day, in seconds since 1970."""
    values, zones = np.full(len(column.labels), np.nan), set()
    others: dict[int, tuple[str, float]] = {}
    for place, label in enumerate(column.labels):
        if (time := _iso_time(label)) is not None:
            zones.add(time.tzinfo is not None)
            values[place] = time.replace(tzinfo=time.tzinfo or dt.UTC).timestamp()
        elif parts := _DATE.fullmatch(label):
            others[place] = parts[1], _duration(parts[2] or "0:00")
    if others:
        zones.add(False)
        days, form = _read_days(column, {day for day, _ in others.values()}, known)
        values[list(others)] = [days[day] + clock for day, clock in others.values()]
        known = replace(known, date_format=form)
    return values, with_zones(column, known, zones)


def _iso_time(label: str) -> dt.datetime | None:
    label += "-01" if _MONTH.fullmatch(label) else ""
    try:
        return dt.datetime.fromisoformat(label) if _ISO_DATE.match(label) else None
    except ValueError:
        return None


def _read_days(
    column: Column, texts: set[str], known: Spelling
) -> tuple[dict[str, float], str]:
    """Read dates in the format that reads most of them, and at a tie the known one."""
    days = sorted(texts)
    readings = {}
    for form in dict.fromkeys([known.date_format or _DATE_FORMATS[0], *_DATE_FORMATS]):
        readings[form] = np.array([_day(day, form) for day in days])
        if form == known.date_format and np.isfinite(readings[form]).any():
            return dict(zip(days, readings[form], strict=True)), form
    best = max(readings, key=lambda form: np.isfinite(readings[form]).sum())
    for form, other in readings.items():
        differs = np.abs(other - readings[best]) > 0
        # A date that only the runner-up can read shows that the orders are mixed.
        is_rival = np.isfinite(other).sum() == np.isfinite(readings[best]).sum()
        is_rival |= (np.isfinite(other) & np.isnan(readings[best])).any()
        if is_rival and differs.any():
            raise column.error(
                f"holds {days[differs.argmax()]!r}, which may be {best} or {form}. "
                "Convert it to dates, as with pandas.to_datetime(format=...)."
            )
    return dict(zip(days, readings[best], strict=True)), best


def with_zones(column: Column, known: Spelling, found: set[bool]) -> Spelling:
    """Refuse a mix of times with a time zone and without."""
    zones = found if known.is_zoned is None else found | {known.is_zoned}
    if len(zones) > 1:
        raise column.error(
            "mixes times with a time zone and times without one, here or with the "
            "training table. Give them all a zone, or none."
        )
    return replace(known, is_zoned=max(zones, default=None))


LOOKS_LIKE: dict[str, Callable[[str], bool]] = {
    "number": looks_like_number,
    "time": looks_like_time,
    "duration": looks_like_duration,
}
READERS: dict[str, Reader] = {
    "number": read_numbers,
    "time": read_times,
    "duration": read_durations,
}
