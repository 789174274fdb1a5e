"""Whether a model answers the same once its rows are rounded to float32."""

import numpy as np

from .._core.tables.binning import float32_edges
from .._tables.columns.quantity import LEAST_LOGGED
from .._tables.columns.scales import Scale

EXACT_WHOLE = 2**24  # float32 has every whole number below this
# What rounding may move a value by: as a share of its spread, which is about what a
# network's own float32 arithmetic costs, and as a share of one bin.
SPREAD_ERROR, BIN_ERROR = 2.0**-18, 2.0**-10
MANY_KNOTS = 16  # so many large values are not all floats by chance
# Float32 makes 0 of what is below 1e-45. Later rows may be smaller than any in training,
# and the knots do not show what lies between 0 and the least of the others.
LEAST_SAFE, LEAST_SAFE_BESIDE_ZERO = 1e-30, 1e-6


def thresholds_need_doubles(thresholds: np.ndarray) -> bool:
    """Tell whether rounding could take any number across one of these."""
    return bool((float32_edges(thresholds) != thresholds).any())


def thresholds_are_crowded(thresholds: np.ndarray) -> bool:
    """Tell whether large thresholds lie too close for float32, as those of 20240131 do."""
    is_large = np.abs(thresholds) >= EXACT_WHOLE / 2
    large = np.unique(thresholds[is_large & (float32_edges(thresholds) != thresholds)])
    is_close = _greatest_errors(large[1:]) > BIN_ERROR * np.diff(large)
    return bool(2 * is_close.sum() > len(is_close))


def logarithm_needs_doubles(scale: Scale) -> bool:
    """Tell from the scale of their logarithms whether numbers may be too small for float32."""
    logs = scale.centre + scale.knots
    is_zero = np.isclose(logs, np.log(LEAST_LOGGED))
    least = LEAST_SAFE_BESIDE_ZERO if is_zero.any() else LEAST_SAFE
    return bool((logs[~is_zero] < np.log(least)).any())


def scale_needs_doubles(scale: Scale) -> bool:
    """Tell whether rounding would show in a column once it is centred and scaled."""
    if scale.spread == 0:
        return False
    if not len(scale.knots):
        is_whole = scale.spread % 1 == 0 and abs(scale.centre) < EXACT_WHOLE / 2
        error = _greatest_errors(np.array(scale.centre))
        return not is_whole and bool(error > SPREAD_ERROR * scale.spread)
    # The knots are training values, so they show whether float32 holds those exactly.
    values = scale.centre + scale.knots
    errors = _greatest_errors(values)
    if np.abs(values).max() < EXACT_WHOLE or len(values) >= MANY_KNOTS:
        errors = np.abs(values.astype(np.float32) - values)
    moves_value = errors > SPREAD_ERROR * (scale.spread + np.abs(scale.knots))
    moves_bin = np.maximum(errors[:-1], errors[1:]) > BIN_ERROR * np.diff(scale.knots)
    return bool(moves_value.any() or moves_bin.any())


def result_needs_doubles(thresholds: np.ndarray, operands: np.ndarray) -> bool:
    """Tell whether rounding would show in the bins of a result of arithmetic.

    A sum or a difference errs as its ``operands`` do, however small it is itself.
    """
    errors = 2 * _greatest_errors(thresholds[1:]) + _greatest_errors(operands).sum()
    return bool((errors > BIN_ERROR * np.diff(thresholds)).any())


def _greatest_errors(values: np.ndarray) -> np.ndarray:
    """Return half the step of float32 at each value."""
    least = float(np.finfo(np.float32).smallest_subnormal)
    return np.maximum(np.ldexp(1.0, np.frexp(values)[1] - 25), least) * (values != 0)
