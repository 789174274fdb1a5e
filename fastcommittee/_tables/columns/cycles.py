"""The parts of a date."""

import numpy as np

from ..parsing.units import DAY, YEAR

# The periods of a time, and how far into each the start of 1970 was: a Thursday.
CYCLES = {"season": (YEAR, 0.0), "weekday": (7 * DAY, 3 * DAY), "hour": (DAY, 0.0)}


def cycles_within(seconds: np.ndarray) -> list[str]:
    """Name the cycles that these times go through more than once."""
    span = np.nanmax(seconds) - np.nanmin(seconds)
    return [name for name, (period, _) in CYCLES.items() if span > period]


def aspect(values: np.ndarray, name: str) -> np.ndarray:
    """Return the values themselves for "", or else the days into a cycle."""
    if not name:
        return values
    period, start = CYCLES[name]
    days = (values + start) % period / DAY
    return np.floor(days) if name == "weekday" else days
