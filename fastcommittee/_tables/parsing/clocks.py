"""Times of day, and durations that are written like them."""

import re

import numpy as np

from ..sources.column import Column
from .formats import ColumnFormat, narrow

_CLOCK = re.compile(
    r"(?:(-?\d{1,9}) days?,? \+?)?(-?)(\d{1,12}):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))? ?([ap]m)?"
)
_HOUR = r"([01]?\d|2[0-3])"
# Each pattern, and its spelling with colons.
_OTHER_CLOCKS = [
    (re.compile(pattern, re.IGNORECASE), colons)
    for pattern, colons in (
        (r"(?<=\d)( ?[ap])\. ?m\.?", r"\1m"),
        (r"(:\d\d:\d\d),(?=\d+$)", r"\1."),
        (rf"^{_HOUR}\.(\d\d)\.(\d\d(?:\.\d{{3,}})?(?: ?[ap]m)?)$", r"\1:\2:\3"),
        (rf"^{_HOUR}(?:h|\.(?=\d\d ?[ap]m))(\d\d(?: ?[ap]m)?)$", r"\1:\2"),
        (r"^(0?[1-9]|1[0-2]) ?([ap]m)$", r"\1:00\2"),
    )
]


def with_colons(label: str) -> str:
    """Respell a clock such as 18.00.00, 18h30 or 6 p.m., and leave other text alone."""
    label = narrow(label)
    if label[:1].isdigit() and not looks_like_duration(label):
        for pattern, colons in _OTHER_CLOCKS:
            label = pattern.sub(colons, label)
    return label


def looks_like_duration(label: str) -> bool:
    """Tell whether the label is hours and minutes, as a time of day is too."""
    return _CLOCK.fullmatch(label.lower()) is not None


def clock_seconds(label: str) -> float:
    """Return the seconds that a label stands for, or NaN."""
    if (parts := _CLOCK.fullmatch(label.lower())) is None:
        return np.nan
    days, minus, hours, minutes, seconds, half = parts.groups()
    hour = int(hours) if half is None else int(hours) % 12 + 12 * (half == "pm")
    clock = 3600 * hour + 60 * int(minutes) + float(seconds or 0)
    return 86400 * int(days or 0) + (-clock if minus else clock)


def read_durations(
    column: Column, known: ColumnFormat
) -> tuple[np.ndarray, ColumnFormat]:
    """Read durations and times of day, in seconds."""
    return np.array([clock_seconds(label) for label in column.labels]), known
