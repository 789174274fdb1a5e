"""The parts of a date, worked out from its seconds since 1970."""

from .._tables.columns.cycles import CYCLES
from .._tables.parsing.units import DAY
from .graph import Value


def date_part(seconds: Value, name: str) -> Value:
    """Return one of the numbers that a date gives beside its own."""
    period, start = CYCLES[name]
    # The remainder is negative before 1970.
    rest = seconds.op("Add", start).op("Mod", period, fmod=1)
    days = rest.op("Less", 0.0).where(rest.op("Add", period), rest).op("Div", DAY)
    return days.op("Floor") if name == "weekday" else days
