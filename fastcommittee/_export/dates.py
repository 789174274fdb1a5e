"""The parts of a date, worked out from its seconds since 1970."""

import numpy as np

from .._tables.columns.cycles import CYCLES, ERA, ERA_MONTHS, MONTH_END, MONTH_STARTS
from .._tables.parsing.units import DAY
from .._tables.parsing.zones import LocalTime
from .graph import Value


def date_part(seconds: Value, name: str, local_time: LocalTime | None) -> Value:
    """Return one of the numbers that a date gives beside its own."""
    if local_time is not None:
        n_changes = _count_reached(local_time.changes, seconds)
        seconds = seconds.op("Add", n_changes.look_up(local_time.offsets))
    period, start, unit, _ = CYCLES[name]
    if start is None:
        return _in_calendar(seconds, name)
    counts = _remainder(seconds.op("Add", start), period).op("Div", unit)
    return counts.op("Floor") if name == "weekday" else counts


def seconds_of_digits(numbers: Value) -> Value:
    """Return numbers such as 20240325 as times."""
    n_hundreds = numbers.op("Div", 100.0).op("Floor")
    years = n_hundreds.op("Div", 100.0).op("Floor")
    n_months = years.op("Sub", 1970.0).op("Mul", 12.0).op("Sub", 1.0)
    n_months = n_months.op("Add", _remainder(n_hundreds, 100.0))
    n_eras = n_months.op("Div", float(ERA_MONTHS)).op("Floor")
    n_months = _remainder(n_months, float(ERA_MONTHS))
    places = numbers.op("IsNaN").where(0.0, n_months).cast(np.int64)
    days = places.look_up(MONTH_STARTS).op("Add", _remainder(numbers, 100.0))
    return days.op("Add", n_eras.op("Mul", ERA)).op("Sub", 1.0).op("Mul", DAY)


def _in_calendar(seconds: Value, name: str) -> Value:
    days = _remainder(seconds.op("Div", DAY).op("Floor"), ERA)
    month = _count_reached(MONTH_STARTS[1:-1], days)
    if name == "month":
        number = month.op("Mod", 12).op("Add", 1).cast(np.float64)
        return days.op("IsNaN").where(days, number)
    if name == "day":
        return days.op("Sub", month.look_up(MONTH_STARTS)).op("Add", 1.0)
    end = month.op("Add", 1).look_up(MONTH_STARTS)
    nearness = days.op("Sub", end).op("Add", MONTH_END + 1)
    return nearness.op("Less", 0.0).where(0.0, nearness)  # Max may drop a NaN


def _remainder(values: Value, period: float) -> Value:
    rest = values.op("Mod", period, fmod=1)  # negative before 1970
    return rest.op("Less", 0.0).where(rest.op("Add", period), rest)


def _count_reached(limits: np.ndarray, values: Value) -> Value:
    """Count by bisection the rising limits that are at most each value. NaN reaches none."""
    n_bits = max(len(limits).bit_length(), 1)
    padded = np.full(2**n_bits, np.nan)
    padded[1 : len(limits) + 1] = limits
    count = values.graph.constant(np.int64(0))
    for bit in reversed(range(n_bits)):
        more = count.op("Add", 2**bit)
        count = values.op("GreaterOrEqual", more.look_up(padded)).where(more, count)
    return count
