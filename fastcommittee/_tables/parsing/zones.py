"""Time zones: their abbreviations, and the clock on the wall that an instant shows."""

import datetime as dt
import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise
from zoneinfo import ZoneInfo

import numpy as np

from ..._base.stored import expect, expect_array, record

# Hours east of UTC. BST, CST and IST are left out, as each names several zones.
ZONES = {"z": 0, "utc": 0, "gmt": 0, "cet": 1, "cest": 2, "eet": 2, "eest": 3, "jst": 9}
ZONES |= {"edt": -4, "est": -5, "cdt": -5, "mdt": -6, "mst": -7, "pdt": -7, "pst": -8}
# PST is Manila's too, so it needs one of these beside it.
AMERICAN = frozenset({"edt", "est", "cdt", "mdt", "mst", "pdt"})

# The zones to try for offsets that change with the seasons.
_WITH_SUMMER_TIME = (
    *("Europe/London", "Europe/Berlin", "Europe/Athens", "America/New_York"),
    *("America/Chicago", "America/Denver", "America/Los_Angeles", "America/Anchorage"),
    *("America/Halifax", "America/St_Johns", "America/Mexico_City", "America/Santiago"),
    *("America/Sao_Paulo", "Australia/Sydney", "Australia/Adelaide"),
    *("Pacific/Auckland", "Asia/Jerusalem", "Africa/Cairo", "Europe/Moscow"),
    "Europe/Istanbul",
)
_FIXED = re.compile(r"(?:UTC)?([-+])(\d\d):?(\d\d)")
_MINUTES = re.compile(r"pytz\.FixedOffset\((-?\d+)\)")
_REGION = re.compile(r"zoneinfo/([-+\w/]+)")  # dateutil names a zone by its file
_WEEK = 7 * 86400
_LAST_CHANGE = 4_102_444_800  # the start of 2100


@record
@dataclass(frozen=True, eq=False)
class LocalTime:
    """A zone's offsets. They are stored, so that a model needs no database of zones.

    Attributes
    ----------
    changes : ndarray of shape (n_changes,)
        The instants at which the clocks change, in seconds since 1970.
    offsets : ndarray of shape (n_changes + 1,)
        The seconds east of UTC before each change, and after the last.
    """

    changes: np.ndarray
    offsets: np.ndarray

    def of(self, seconds: np.ndarray) -> np.ndarray:
        """Return what the clocks show at these instants."""
        return seconds + self.offsets[self.changes.searchsorted(seconds, "right")]

    def check_stored(self) -> None:
        """Refuse arrays from a file that do not go together."""
        changes = expect_array(self.changes, "a zone's changes", "f", None)
        expect_array(self.offsets, "a zone's offsets", "f", len(changes) + 1)
        expect((np.diff(changes) > 0).all(), "a zone's changes are out of order")


def local_time(name: str) -> LocalTime | None:
    """Return the clocks of a zone from 1970 to 2100, unless it is UTC or unknown."""
    if (zone := _zone(name)) is None:
        return None
    changes, offsets = [], [_offset(zone, 0)]
    for low, high in pairwise(range(0, _LAST_CHANGE, _WEEK)):
        if (offset := _offset(zone, high)) != offsets[-1]:
            changes.append(_change_between(zone, low, high))
            offsets.append(offset)
    return (
        LocalTime(np.array(changes, float), np.array(offsets)) if any(offsets) else None
    )


def zone_of_offsets(offsets: dict[float, float]) -> str:
    """Name a zone that has each offset at its instant, or else the commonest offset."""
    counts = Counter(offsets.values())
    if len(counts) > 1:
        for name in _WITH_SUMMER_TIME:
            zone = _zone(name)
            if zone and all(_offset(zone, at) == own for at, own in offsets.items()):
                return name
    commonest = max(sorted(counts), key=counts.__getitem__, default=0)
    hours, minutes = divmod(int(abs(commonest)) // 60, 60)
    return f"{'-' if commonest < 0 else '+'}{hours:02}:{minutes:02}"


def _zone(name: str) -> dt.tzinfo | None:
    """Find a zone by the name that pandas, polars or Arrow gives it."""
    try:
        if fixed := _FIXED.fullmatch(name):
            east = dt.timedelta(hours=int(fixed[2]), minutes=int(fixed[3]))
            return dt.timezone(-east if fixed[1] == "-" else east)
        if minutes := _MINUTES.fullmatch(name):
            return dt.timezone(dt.timedelta(minutes=int(minutes[1])))
        return ZoneInfo(region[1] if (region := _REGION.search(name)) else name)
    except (KeyError, ValueError, OSError):
        return None


def _offset(zone: dt.tzinfo, instant: float) -> float:
    # On Windows, fromtimestamp takes no time before 1970. The ends of time overflow.
    within = min(max(instant, 0), _LAST_CHANGE)
    offset = dt.datetime.fromtimestamp(within, zone).utcoffset()
    return offset.total_seconds() if offset else 0.0


def _change_between(zone: dt.tzinfo, low: int, high: int) -> int:
    """Find by bisection the first second that has the later offset."""
    before = _offset(zone, low)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if _offset(zone, middle) == before else (low, middle)
    return high
