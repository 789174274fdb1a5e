"""Finding a row whose numbers are the sums or the means of other rows'."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from ..._core.tables.screening import may_sum_up

MAX_COLUMNS = 12  # that are looked at, so that a wide table costs no more
MIN_ADDENDS = 3
LAST_ROWS = 3
TOLERANCE = 1e-3  # a total may be of numbers that were rounded afterwards
CHANCE = 1e-4  # that a row of data agrees as well, below which a row is reported
COMMONPLACE = 0.1  # a value on more of the rows than this is no evidence
TOWERING = 3.0  # times the largest addend
NEGLIGIBLE = 1e-9  # times that, which is 0 but for rounding


def find_total(columns: Sequence[np.ndarray]) -> int | None:
    """Return a row that sums up all the others, or all those before it."""
    for row, is_running in dict.fromkeys(_candidates(columns)):
        if is_total(columns, row, is_running):
            return row
    return None


def has_running_total(matrix: np.ndarray) -> bool:
    """Tell whether some row of a matrix sums up all those before it."""
    step = (matrix.shape[1] - 1) // (MAX_COLUMNS // 3) + 1
    some = matrix[:, ::step].astype(np.float64)
    some[np.isnan(some)] = 0
    is_sum = _are_running_sums(some)
    firsts = is_sum.argmax(axis=0)[is_sum.any(axis=0)] + MIN_ADDENDS
    return any(
        may_sum_up(matrix, row, TOLERANCE) and is_total(list(matrix.T), row, True)
        for row in firsts.tolist()
    )


def _are_running_sums(values: np.ndarray) -> np.ndarray:
    """Mark the values that are the sum of those above, from row `MIN_ADDENDS` on."""
    sizes, sums = np.abs(values), np.cumsum(values, axis=0)[:-1]
    is_sum = np.abs(values[1:] - sums) <= TOLERANCE * sizes[1:]
    is_sum &= sizes[1:] > np.maximum.accumulate(sizes)[:-1]
    return is_sum[MIN_ADDENDS - 1 :]


def spread_out(columns: Sequence[np.ndarray], limit: int) -> Sequence[np.ndarray]:
    """Choose at most so many columns, from all over the table."""
    return columns[:: (len(columns) - 1) // limit + 1] if columns else columns


def _candidates(columns: Sequence[np.ndarray]) -> Iterator[tuple[int, bool]]:
    """Yield rows, each with whether only those before it would be its addends."""
    for values in spread_out(columns, MAX_COLUMNS // 3):
        filled = np.nan_to_num(np.asarray(values, np.float64))
        for row in np.flatnonzero(_are_running_sums(filled))[:1].tolist():
            yield row + MIN_ADDENDS, True
        yield int(np.abs(filled).argmax()), False
        for row in range(len(values))[-LAST_ROWS:]:
            yield row, True


def is_total(columns: Sequence[np.ndarray], row: int, is_running: bool) -> bool:
    """Tell whether half of a row's numbers sum up other rows, and hardly by chance."""
    filled = [values for values in columns if values[row] == values[row]]
    chances = []
    for column in spread_out(filled, MAX_COLUMNS):
        values = np.asarray(column, np.float64)
        addends = values[:row] if is_running else np.delete(values, row)
        chances.append(_chance(values, row, addends))
    agreeing = [chance for chance in chances if chance <= COMMONPLACE]
    return 2 * len(agreeing) >= len(chances) and math.prod(agreeing) < CHANCE


def _is_between_two_levels(value: float, others: np.ndarray) -> bool:
    """Tell whether all the other values are at one distance from this one."""
    distances = np.abs(others - value)
    return bool(np.ptp(distances) <= NEGLIGIBLE * distances.max())


def _chance(values: np.ndarray, row: int, addends: np.ndarray) -> float:
    """Return how likely a row of data is to be as near a sum or a mean as this one."""
    value, addends = float(values[row]), addends[~np.isnan(addends)]
    largest, total = np.abs(addends).max(initial=0), float(addends.sum())
    # In a series that doubles, each value is about the sum of those before it.
    if np.count_nonzero(addends) < MIN_ADDENDS or value == 2 * largest:
        return 1.0
    # The centre of a design, or of a wave, is the mean of the rest by symmetry.
    if abs(value) < NEGLIGIBLE * largest or _is_between_two_levels(value, addends):
        return 1.0
    decimals = next((n for n in range(7) if round(value, n) == value), 7)
    rounding = max(10.0**-decimals / 2, 1e-7 * abs(value))
    for target, tolerance in (
        (total / len(addends), rounding),
        (total, rounding),
        (total, TOLERANCE * abs(total)),
    ):
        if abs(value - target) > tolerance:
            continue
        n_near = np.count_nonzero(np.abs(values - target) <= tolerance)
        share = float(n_near / len(values))
        if abs(value) > TOWERING * largest:
            return share**4
        if n_near == 1 and (span := np.ptp(addends)) > 0:
            share = min(share, float(8 * tolerance / span))
        # One agreement is never enough, as some rows were chosen for it.
        return max(share, 10 * CHANCE)
    return 1.0
