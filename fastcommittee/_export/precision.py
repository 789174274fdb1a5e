"""Whether a model answers the same once its rows are rounded to float32."""

import numpy as np

from .._core.tables.binning import float32_edges
from .._tables.columns.scales import Scale

EXACT_WHOLE = 2**24  # float32 has every whole number below this
# What rounding may move a value by: as a share of its spread, which is about what a
# network's own float32 arithmetic costs, and as a share of one bin.
SPREAD_ERROR, BIN_ERROR = 2.0**-18, 2.0**-10


def thresholds_need_doubles(thresholds: np.ndarray) -> bool:
    """Tell whether rounding could take any number across one of these."""
    return bool((float32_edges(thresholds) != thresholds).any())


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
    if np.abs(values).max() < EXACT_WHOLE:
        errors = np.abs(values.astype(np.float32) - values)
    moves_value = errors > SPREAD_ERROR * (scale.spread + np.abs(scale.knots))
    moves_bin = np.maximum(errors[:-1], errors[1:]) > BIN_ERROR * np.diff(scale.knots)
    return bool(moves_value.any() or moves_bin.any())


def _greatest_errors(values: np.ndarray) -> np.ndarray:
    """Return half the step of float32 at each value."""
    least = float(np.finfo(np.float32).smallest_subnormal)
    return np.maximum(np.ldexp(1.0, np.frexp(values)[1] - 25), least) * (values != 0)
