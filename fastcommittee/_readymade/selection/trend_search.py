"""Seeking a trend in time, and letting the forward periods judge it.

Trees and clipped networks level off after the last training time. So a generalised linear
model finds a slope for each period, from the rows before it alone, and the members learn
what that leaves.
"""

import time
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..._base.losses import POSITIVE_LOSSES
from ..._base.losses.outliers import drawn_in
from ..._base.parallel.blas import ONE_BLAS_THREAD
from ..._tables.columns.cycles import CYCLES
from ..._tables.diagnostics.batches import some_rows
from ..._tables.schema import Columns
from ..derived.parents import table_of
from ..encoded import EncodedTable
from ..problem import Fold
from ..target_units import TREATMENTS
from ..trend import Digits, Trend, digits_of, even_times, time_field
from .splits import are_wild_times
from .trend_forms import Form, Period, TrendCurve, choose_curves

MOST_ROWS, MOST_INPUTS, MOST_CATEGORIES = 10_000, 64, 4  # of one linear model
ROWS_PER_INPUT = 10
LEAST_ROWS = 12  # before the first period
LEAST_PERIODS, ENOUGH_PERIODS = 2, 3
N_HARMONICS = 3
TIME_SCALE = 100  # makes the time so large an input that the penalty spares it
WILD = 3.0
N_PIECES = 8  # straight ones, that stand for each curve
MOST_LOG_FACTOR = 50.0


@dataclass(frozen=True)
class TrendSearch:
    """The forward folds of a table, the index of its time's field, and the user's loss."""

    encoded: EncodedTable
    field: int
    recency: np.ndarray
    loss: str

    @cached_property
    def table(self) -> Columns:
        """The rows as they were read."""
        return table_of(self.encoded.data.X)

    @cached_property
    def digits(self) -> Digits:
        """What the times stand for, if they are dates as numbers."""
        field = time_field(self.table.schema, self.field)
        return digits_of(field, self.table.values[self.field][:])

    @cached_property
    def times(self) -> np.ndarray:
        """Each row's time, or NaN for one that must have been mistyped."""
        times = even_times(self.table.values[self.field][:], self.digits)
        return np.where(are_wild_times(times), np.nan, times)

    @cached_property
    def targets(self) -> np.ndarray:
        """Rows x targets, on the scale that the trend is taken out of."""
        data = self.encoded.data
        targets = data.y.reshape(len(data), -1)
        if TREATMENTS[self.loss].takes_log:
            targets = np.log1p(targets)
        return drawn_in(targets, data.weights, WILD)

    def find(self, deadline: float) -> Trend | None:
        """Return the trend of the targets whose periods clearly favour one, if any do."""
        periods, n_targets = self._periods(), self.targets.shape[1]
        if len(periods) <= LEAST_PERIODS:  # the last has only a past
            return None
        # It goes on for as long again as the rows span, so a mistyped year does little harm.
        ends = [period.end for period in periods]
        first, latest = np.nanmin(self.times), ends[-1]
        bounds = np.array([first, *ends, 2 * latest - first])
        knots = np.unique(np.linspace(bounds[:-1], bounds[1:], N_PIECES + 1))
        heights = np.zeros((len(knots), n_targets))
        is_growth = np.zeros(n_targets, bool)
        with ONE_BLAS_THREAD:
            for place, y in enumerate(self.targets.T):
                if time.monotonic() < deadline and np.ptp(y) > 0:
                    curves, is_growth[place] = choose_curves(periods, y, self._forms(y))
                    heights[:, place] = _joined(curves, bounds, knots)
        if not heights.any():
            return None
        limits = np.where(is_growth, MOST_LOG_FACTOR, np.inf)
        heights = heights.clip(-limits, limits)
        return Trend(self.field, self.digits, knots, heights, float(latest), is_growth)

    def _forms(self, y: np.ndarray) -> list[Form]:
        """List the forms that the loss and the targets' signs allow."""
        line = Form(is_growth=False)
        growths = [Form(is_growth=True), Form(is_growth=True, is_steady=True)]
        if self.loss in POSITIVE_LOSSES:
            return growths
        if TREATMENTS[self.loss].takes_log:
            return [line, Form(is_growth=False, is_steady=True)]
        return [line] if y.min() < 0 else [line, *growths]

    def _periods(self) -> list[Period]:
        """Lay the folds out, the earliest first.

        A season that a past begins or ends in would pass for a slope. So the model gets each
        cycle that enough of the pasts have been through, and the shorter ones are left out.
        """
        spans, has_time = [], ~np.isnan(self.times)
        for fold in self.encoded.folds:
            later = fold.rows[:0] if fold.held_out is None else fold.held_out
            past, later = fold.rows[has_time[fold.rows]], later[has_time[later]]
            has_rows = len(past) >= LEAST_ROWS and (len(later) or fold.held_out is None)
            if has_rows and (span := np.ptp(self.times[past])):
                spans.append((span, fold._replace(rows=past, held_out=later)))
        spans.sort(key=lambda pair: pair[0])
        reach = min((span for span, _ in spans[-1 - ENOUGH_PERIODS :]), default=0)
        aspects = list(self.table.schema.fields[self.field].aspects())
        if self.digits == "yyyymm":
            aspects.append("season")
        cycles = [
            cycle.period
            for name, cycle in CYCLES.items()
            if name in aspects and cycle.start is not None and cycle.period <= reach
        ]
        longest = max(cycles, default=0)
        return [self._period(fold, cycles) for span, fold in spans if span >= longest]

    def _period(self, fold: Fold, cycles: list[float]) -> Period:
        data, times = self.encoded.data, self.times
        past = fold.rows[np.argsort(times[fold.rows], kind="stable")]
        end, unit = times[past[-1]], np.ptp(times[past]) / TIME_SCALE
        assert fold.held_out is not None
        past, later = (
            own[some_rows(len(own), MOST_ROWS)] for own in (past, fold.held_out)
        )
        rows, weights = np.append(past, later), data.relative_weights
        weights[past] *= self.recency[past]
        ages = times[rows] - end
        angles = np.outer(
            ages, np.outer(range(1, N_HARMONICS + 1), np.reciprocal(cycles))
        )
        inputs = np.column_stack(
            [
                ages / unit,
                np.sin(2 * np.pi * angles),
                np.cos(2 * np.pi * angles),
                data.X[rows].dense(self._other_inputs(fold, past)),
            ]
        )
        levels = [
            self.table.values[index][rows].astype(np.intp)
            for index, field in enumerate(self.table.schema.fields)
            if field.n_learnt and field.categories() is not None and index != self.field
        ]
        return Period(
            rows,
            weights[rows],
            inputs,
            levels[:MOST_CATEGORIES],
            2 * angles.shape[1],
            len(past),
            end,
            unit,
        )

    def _other_inputs(self, fold: Fold, past: np.ndarray) -> np.ndarray:
        """List the encoder's outputs that say most of the targets, but for bins and the time."""
        sources = self.encoded.encoding.sources
        place = self.table.schema.fields[self.field].place
        inputs = fold.features[~fold.is_bin & (sources[fold.features] != place)]
        if len(inputs) <= (n_inputs := min(MOST_INPUTS, len(past) // ROWS_PER_INPUT)):
            return inputs
        best = self.encoded.strongest(inputs, past, self.targets, n_inputs)
        return np.sort(inputs[best])


def find_trend(
    encoded: EncodedTable, place: int, recency: np.ndarray, loss: str, deadline: float
) -> Trend | None:
    """Seek a trend along the column at a place, unless that is constrained or is not read."""
    if encoded.signs[encoded.encoding.sources == place].any():
        return None
    for index, field in enumerate(encoded.encoding.fields):
        if field.place == place and field.is_ordered:
            return TrendSearch(encoded, index, recency, loss).find(deadline)
    return None


def _joined(
    curves: list[TrendCurve], bounds: np.ndarray, times: np.ndarray
) -> np.ndarray:
    """Return the heights at some times, where each curve starts as the one before it ends.

    The bounds are the first time, the end of each curve's past, and the last time. The first
    curve also reaches back over its own past, and the last starts at a height of 0.
    """
    heights = curves[0].heights(np.minimum(times - bounds[1], 0))
    for curve, start, stop in zip(curves, bounds[1:-1], bounds[2:], strict=True):
        heights += curve.heights(times.clip(start, stop) - start)
    return heights - np.interp(bounds[-2], times, heights)
