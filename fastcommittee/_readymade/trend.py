"""A trend in time, which is taken out of a regressor's targets and goes on past them."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from .._base.frozen import Frozen
from .._base.stored import expect, expect_array, record
from .._base.types import RowIndex
from .._tables.columns.cycles import digit_cycles, seconds_of_digits
from .._tables.columns.quantity import Quantity
from .._tables.schema import Columns, Schema
from .target_units import LEVEL, Course

Digits: TypeAlias = Literal["yyyymmdd", "yyyymm"] | None


def digits_of(field: Quantity, values: np.ndarray) -> Digits:
    """Tell whether a field's numbers are dates, such as 20240325 or 202403."""
    if field.kind != "number":
        return None
    if digit_cycles(values):
        return "yyyymmdd"
    return "yyyymm" if digit_cycles(100 * values + 1) else None


def even_times(values: np.ndarray, digits: Digits) -> np.ndarray:
    """Return the values on an even scale, which for any dates is seconds."""
    if digits is None:
        return values
    return seconds_of_digits(100 * values + 1 if digits == "yyyymm" else values)


@record
@dataclass(frozen=True, eq=False)
class Trend(Frozen):
    """A broken line in time for each target, which is level beyond its ends.

    Attributes
    ----------
    field : int
        The index of the time's field in the schema.
    digits : {"yyyymmdd", "yyyymm"} or None
        What the field's numbers stand for, if they are dates.
    knots : ndarray of shape (n_knots,)
        Ascending times.
    heights : ndarray of shape (n_knots, n_targets)
    latest : float
        The time of the latest training row, at which the heights are 0.
    is_growth : ndarray of bool, of shape (n_targets,)
        Whether a height is the logarithm of a factor, or else a term of a sum.
    """

    field: int
    digits: Digits
    knots: np.ndarray
    heights: np.ndarray
    latest: float
    is_growth: np.ndarray

    def _heights_at(self, times: np.ndarray) -> np.ndarray:
        """Return times x targets. A missing time is taken for the latest."""
        times = np.where(np.isnan(times), self.latest, times)
        return np.column_stack(
            [np.interp(times, self.knots, own) for own in self.heights.T]
        )

    def paces(self, span: float) -> np.ndarray:
        """Return what each height gains in the next span, if the trend goes on so long."""
        reach = min(span, self.knots[-1] - self.latest)
        return self._heights_at(np.array([self.latest + reach]))[0] * span / reach

    def course(self, table: Columns, rows: RowIndex = slice(None)) -> Course:
        """Return what it does to some rows."""
        times = even_times(table.values[self.field][rows], self.digits)
        heights = self._heights_at(times)
        logs, shifts = heights * self.is_growth, heights * ~self.is_growth
        return Course(np.exp(logs), shifts)

    def check_stored(self, schema: Schema, n_targets: int) -> None:
        """Refuse a trend from a file, unless it is one of such a table and such targets."""
        is_known = 0 <= self.field < len(schema.fields)
        is_time = is_known and isinstance(schema.fields[self.field], Quantity)
        expect(is_time, "its trend has no time")
        knots = expect_array(self.knots, "a trend's knots", "f", None)
        expect(len(knots) > 2 and (np.diff(knots) > 0).all(), "its trend is damaged")
        expect(self.latest in knots[:-1], "its trend has no future")
        expect_array(self.heights, "a trend's heights", "f", len(knots), n_targets)
        expect_array(self.is_growth, "is_growth", "b", n_targets)


def course_of(
    trend: Trend | None, table: Columns, rows: RowIndex = slice(None)
) -> Course:
    """Return what a trend, if there is one, does to some rows."""
    return LEVEL if trend is None else trend.course(table, rows)


def time_field(schema: Schema, index: int) -> Quantity:
    """Return the field that a trend follows."""
    field = schema.fields[index]
    assert isinstance(field, Quantity)
    return field
