"""Seeking a trend in time, and letting the forward periods judge it.

Trees and clipped networks level off after the last training time. So a generalised linear
model finds a slope for each period, from the rows before it alone, and the members learn
what that leaves.
"""

import math
import time
import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from sklearn.linear_model import TweedieRegressor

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

MOST_ROWS, MOST_INPUTS, MOST_CATEGORIES = 10_000, 64, 4  # of one linear model
ROWS_PER_INPUT = 10
LEAST_ROWS = 12  # before the first period
LEAST_LEVEL_ROWS = 10
LEAST_PERIODS, ENOUGH_PERIODS = 2, 3
N_HARMONICS = 3
PENALTY = 1e-3
TIME_SCALE = 100  # makes the time so large an input that the penalty spares it
WILD = 3.0
LATEST = 0.1  # the share of the rows that shows the level which members would keep to
DAMPING = 0.5
LATEST_PERIODS = 2  # in which a trend must not have stopped
LEAST_ERRORS, LEAST_GAIN = 1.5, 0.002  # in standard errors, and as a share of the loss
MOST_LOG_FACTOR = 50.0


class Period(NamedTuple):
    """A sample of the rows up to a time, in its order, and then one of the rows that follow.

    Attributes
    ----------
    rows, weights : ndarray
    inputs : ndarray
        The first is the time since ``end``, in the ``unit``, and ``n_waves`` of its cycles follow.
    levels : list of ndarray
        The codes of categories that have too many levels for indicators.
    n_waves, n_past : int
    end, unit : float
    """

    rows: np.ndarray
    weights: np.ndarray
    inputs: np.ndarray
    levels: list[np.ndarray]
    n_waves: int
    n_past: int
    end: float
    unit: float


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
        slopes = np.zeros((len(periods), n_targets))
        is_growth = np.zeros(n_targets, bool)
        with ONE_BLAS_THREAD:
            for place, y in enumerate(self.targets.T):
                if time.monotonic() < deadline and np.ptp(y) > 0:
                    slopes[:, place], is_growth[place] = _choose(
                        periods, y, self._forms(y)
                    )
        if not slopes.any():
            return None
        # It goes on for as long again as the rows span, so a mistyped year does little harm.
        ends = [period.end for period in periods]
        first = np.nanmin(self.times)
        knots = np.array([first, *ends, 2 * ends[-1] - first])
        rises = np.vstack([slopes[0], slopes]) * np.diff(knots)[:, np.newaxis]
        heights = np.vstack([np.zeros(n_targets), rises.cumsum(axis=0)])
        limits = np.where(is_growth, MOST_LOG_FACTOR, np.inf)
        heights = np.clip(heights - heights[-2], -limits, limits)
        return Trend(self.field, self.digits, knots, heights, is_growth)

    def _forms(self, y: np.ndarray) -> list[bool]:
        """List whether the trend may be a line (False), or a growth by a factor."""
        if self.loss in POSITIVE_LOSSES:
            return [True]
        if TREATMENTS[self.loss].takes_log or y.min() < 0:
            return [False]
        return [False, True]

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


def _choose(
    periods: list[Period], y: np.ndarray, forms: list[bool]
) -> tuple[np.ndarray, bool]:
    """Return the slope from each period's start on, or zeros, and whether it is a growth."""
    least, chosen = math.inf, (np.zeros(len(periods)), False)
    for is_growth in forms:
        # In units that let the penalty mean the same for any target.
        origin, scale = (0.0, y.mean()) if is_growth else (y.mean(), y.std())
        fits = [_fit(period, (y - origin) / scale, is_growth) for period in periods]
        slopes = np.array([slope for slope, _ in fits]) * (1 if is_growth else scale)
        share, loss = _judge(*np.array([losses for _, losses in fits[:-1]]).T)
        if share and loss * scale**2 < least:
            least, chosen = loss * scale**2, (share * slopes, is_growth)
    return chosen


def _judge(
    timeless: np.ndarray, level: np.ndarray, damped: np.ndarray, whole: np.ndarray
) -> tuple[float, float]:
    """Return the share of the slope that is to go on, and its loss, given each period's."""

    def beats_no_trend(losses: np.ndarray) -> bool:
        # Cycles and a slope can together mimic one old step, so both must be of use.
        return all(
            losses[own].sum() < rival[own].sum()
            for rival in (level, timeless)
            for own in (slice(None), slice(-LATEST_PERIODS, None))
        )

    # A damped slope needs only to point the right way, which noise hides less.
    if not _is_clearly_lower(damped, level):
        return 0.0, math.inf
    # The last slope rests on more rows than any that is judged, so a doubt favours it.
    if beats_no_trend(whole) and not _is_clearly_lower(damped, whole):
        return 1.0, whole.sum()
    return (DAMPING, damped.sum()) if beats_no_trend(damped) else (0.0, math.inf)


def _fit(period: Period, y: np.ndarray, is_growth: bool) -> tuple[float, list[float]]:
    """Return the past's slope, and the period's losses.

    Those are without any time, with only its cycles, and with some and all of the slope too.
    """
    y, weights = y[period.rows], period.weights
    past, later = slice(period.n_past), slice(period.n_past, None)
    if np.ptp(y[past]) == 0:
        return 0.0, [0.0] * 4
    means = [_level_means(codes, y[past], weights[past]) for codes in period.levels]
    inputs = np.column_stack([period.inputs, *(np.log(means) if is_growth else means)])
    model = TweedieRegressor(
        power=int(is_growth), alpha=PENALTY, solver="newton-cholesky"
    )
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="sklearn")  # the periods judge the fit
        model.fit(inputs[past], y[past], weights[past])
    slope = model.coef_[0] / period.unit
    if len(y) == period.n_past:
        return slope, []
    latest = slice(period.n_past - math.ceil(LATEST * period.n_past), period.n_past)
    actual = np.average(y[latest], weights=weights[latest])

    def loss(own: np.ndarray) -> float:
        # A wild fit has no finite loss, and is not chosen.
        with np.errstate(all="ignore"):
            expected = np.average(model.predict(own[latest]), weights=weights[latest])
            found = model.predict(own[later])
            found = (
                found * actual / expected if is_growth else found + actual - expected
            )
            return float(np.average((y[later] - found) ** 2, weights=weights[later]))

    timeless = inputs.copy()
    timeless[:, : 1 + period.n_waves] = 0
    losses = [loss(timeless)]
    for share in 0, DAMPING, 1:
        inputs[later, 0] = share * period.inputs[later, 0]
        losses.append(loss(inputs))
    return slope, losses


def _level_means(codes: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Give each row its level's mean among the first rows, or the overall one if it is rare.

    The mean of a few rows is mostly their own targets, which would explain any trend.
    """
    past, n_levels, prior = codes[: len(y)], codes.max() + 1, weights.mean()
    weights = weights * (np.bincount(past)[past] >= LEAST_LEVEL_ROWS)
    sums = np.bincount(past, weights * y, n_levels) + prior * y.mean()
    return np.asarray(sums / (np.bincount(past, weights, n_levels) + prior))[codes]


def _is_clearly_lower(losses: np.ndarray, others: np.ndarray) -> bool:
    """Tell whether the periods gain by more than a random walk's would by chance."""
    totals = losses + others
    if not np.isfinite(totals).all():
        return False
    gains = 2 * (others - losses) / np.where(totals > 0, totals, 1)
    error = gains.std(ddof=1) / math.sqrt(len(gains))
    return bool(gains.mean() > max(LEAST_ERRORS * error, LEAST_GAIN))
