"""The forms that a trend can take: fitting each to a period's past, and choosing one."""

import math
import warnings
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from sklearn.linear_model import PoissonRegressor, Ridge

LEAST_LEVEL_ROWS = 10
PENALTY = 1e-3
LATEST = 0.1  # the share of the rows that shows the level which members would keep to
DAMPING = 0.5
LATEST_PERIODS = 2  # in which a trend must not have stopped
LEAST_ERRORS, LEAST_GAIN = 1.5, 0.002  # in standard errors, and as a share of the loss
LEAST_FACTOR = 0.05  # of a steady growth, over that at the end of its past

LinearModel: TypeAlias = PoissonRegressor | Ridge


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


class Form(NamedTuple):
    """How the targets may depend on the time.

    Attributes
    ----------
    is_growth : bool
        Whether the time multiplies the targets, or else adds to them.
    is_steady : bool
        Whether a factor grows by equal steps, so that its logarithm bends. The targets of a
        form that adds are then logarithms.
    """

    is_growth: bool
    is_steady: bool = False


class TrendCurve(NamedTuple):
    """A height of slope * log(1 + bend * age) / bend, which is a line if the bend is 0."""

    slope: float
    bend: float = 0.0

    def heights(self, ages: np.ndarray) -> np.ndarray:
        """Return the heights at some times after the end of its past, or before it."""
        if self.bend == 0:
            return self.slope * ages
        rises = np.maximum(self.bend * ages, LEAST_FACTOR - 1)
        return self.slope * np.log1p(rises) / self.bend


def choose_curves(
    periods: list[Period], y: np.ndarray, forms: Sequence[Form]
) -> tuple[list[TrendCurve], bool]:
    """Return the curve from each period's start on, and whether they are a growth.

    The curves are level unless the periods favour one of the forms.
    """
    least, chosen = math.inf, ([TrendCurve(0.0)] * len(periods), False)
    for form in forms:
        fits = [_fit(period, y, form) for period in periods]
        share, loss = _judge(*np.array([losses for _, losses in fits[:-1]]).T)
        if share and loss < least:
            curves = [TrendCurve(share * curve.slope, curve.bend) for curve, _ in fits]
            least, chosen = loss, (curves, form.is_growth)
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


def _fit(period: Period, y: np.ndarray, form: Form) -> tuple[TrendCurve, list[float]]:
    """Return the past's curve, and the period's losses, if any rows follow the past."""
    # In units that let the penalty mean the same for any target.
    origin, scale = (0.0, y.mean()) if form.is_growth else (y.mean(), y.std())
    y = (y[period.rows] - origin) / scale
    past = slice(period.n_past)
    known, weights = y[past], period.weights[past]
    if np.ptp(known) == 0:
        return TrendCurve(0.0), [0.0] * 4
    means = [_level_means(codes, known, weights) for codes in period.levels]
    inputs = np.column_stack(
        [period.inputs, *(np.log(means) if form.is_growth else means)]
    )
    bend = 0.0
    if form.is_steady:
        sizes = known if form.is_growth else np.exp(scale * (known - known.max()))
        bend = _pace_of_line(inputs[past], sizes, weights)
        inputs[:, 0] = TrendCurve(1.0, bend).heights(inputs[:, 0])
    model = _linear_model(inputs[past], known, weights, has_log_link=form.is_growth)
    slope = model.coef_[0] * (1 if form.is_growth else scale)
    losses = _losses(model, period, inputs, y, form) if len(y) > period.n_past else []
    curve = TrendCurve(slope / period.unit, bend / period.unit)
    return curve, [loss * scale**2 for loss in losses]


def _linear_model(
    inputs: np.ndarray, y: np.ndarray, weights: np.ndarray, has_log_link: bool
) -> LinearModel:
    if has_log_link:
        model = PoissonRegressor(alpha=PENALTY, solver="newton-cholesky")
    else:
        model = Ridge(alpha=PENALTY * weights.sum())  # its loss is a sum, not a mean
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="sklearn")  # the periods judge the fit
        return model.fit(inputs, y, weights)


def _pace_of_line(inputs: np.ndarray, sizes: np.ndarray, weights: np.ndarray) -> float:
    """Return the slope of a line through positive sizes, over its height at the age of 0."""
    sizes = sizes / np.average(sizes, weights=weights)
    slope = _linear_model(inputs, sizes, weights, has_log_link=False).coef_[0]
    height = 1 - slope * np.average(inputs[:, 0], weights=weights)
    return float(slope / max(height, LEAST_FACTOR))


def _losses(
    model: LinearModel,
    period: Period,
    inputs: np.ndarray,
    y: np.ndarray,
    form: Form,
) -> list[float]:
    """Score a period without any time, with only its cycles, and with some and all slope."""
    weights, later = period.weights, slice(period.n_past, None)
    latest = slice(period.n_past - math.ceil(LATEST * period.n_past), period.n_past)
    actual = np.average(y[latest], weights=weights[latest])

    def loss(own: np.ndarray) -> float:
        # A wild fit has no finite loss, and is not chosen.
        with np.errstate(all="ignore"):
            expected = np.average(model.predict(own[latest]), weights=weights[latest])
            found = model.predict(own[later])
            found = (
                found * actual / expected
                if form.is_growth
                else found + actual - expected
            )
            return float(np.average((y[later] - found) ** 2, weights=weights[later]))

    timeless = inputs.copy()
    timeless[:, : 1 + period.n_waves] = 0
    losses = [loss(timeless)]
    for share in 0, DAMPING, 1:
        damped = inputs.copy()
        damped[later, 0] *= share
        losses.append(loss(damped))
    return losses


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
