"""Finding rows whose numbers are the sums or the means of other rows', by arithmetic alone."""

import math
from collections.abc import Iterator, Sequence
from itertools import compress
from typing import NamedTuple, TypeVar

import numpy as np

from ..._core.tables.screening import may_sum_up, summarise_columns

Item = TypeVar("Item")

MAX_COLUMNS = 12  # that are looked at, so that a wide table costs no more
MIN_ADDENDS = 3
SURE_ADDENDS = 8  # a series that grows may well begin 1, 2, 3, 6
FIRST_ROWS = 4096  # among which a subtotal is sought
LAST_ROWS = 3
TOLERANCE = 1e-3  # a total may be of numbers that were rounded afterwards
CHANCE = 1e-6  # that a row of data agrees as well, below which a row is reported
SURE = 1e-9  # the same, below which it is left out
COMMONPLACE = 0.1  # a value on more of the rows than this is no evidence
ALIKE = 0.95  # the correlation of columns whose agreements count as one
TOWERING = 3.0  # times the largest addend
NEGLIGIBLE = 1e-9  # times that, which is 0 but for rounding


class Agreement(NamedTuple):
    """How likely a value of data is to be as near a sum or a mean as this one."""

    chance: float
    is_sum: bool = False
    is_exact: bool = False
    is_towering: bool = False


def find_totals(
    matrix: np.ndarray, targets: Sequence[np.ndarray]
) -> Iterator[tuple[np.ndarray, bool]]:
    """Yield runs of subtotals or single totals, each with whether it is beyond doubt.

    Each is set aside in turn, so that a total is found after subtotals or a mean.
    """
    rows = np.arange(len(matrix))
    for _ in range(LAST_ROWS):
        if not may_have_total(matrix) or (first := _first_total(matrix)) is None:
            return
        row, is_running = first
        found = _subtotals_from(matrix, row) if is_running else [row]
        own = [values[rows] for values in targets]
        yield rows[found], _is_sure(list(matrix.T), own, row, is_running)
        rows, matrix = np.delete(rows, found), np.delete(matrix, found, axis=0)


def may_have_total(matrix: np.ndarray, summary: np.ndarray | None = None) -> bool:
    """Tell quickly whether to look for totals. ``summary`` is that of `summarise_columns`."""
    summary = summarise_columns(matrix) if summary is None else summary
    lows, highs, sums, _ = summary[:, summary[3] < len(matrix)]
    if len(matrix) <= LAST_ROWS or not len(sums):
        return False
    # A total of all the other rows is half of its column's sum, wherever it stands.
    errors = np.minimum(np.abs(2 * lows - sums), np.abs(2 * highs - sums))
    if 2 * np.count_nonzero(errors < TOLERANCE * np.abs(sums)) >= len(sums):
        return True
    last_rows = range(len(matrix) - LAST_ROWS, len(matrix))
    if any(may_sum_up(matrix, row, TOLERANCE) for row in last_rows):
        return True
    return _running_total(matrix[:FIRST_ROWS]) is not None


def _first_total(matrix: np.ndarray) -> tuple[int, bool] | None:
    """Return a row that sums up others, and whether those are just the rows before it."""
    if (row := _running_total(matrix[:FIRST_ROWS])) is not None:
        return row, True
    columns = list(matrix.T)
    candidates = [
        (int(np.abs(np.nan_to_num(values)).argmax()), False)
        for values in spread_out(columns, MAX_COLUMNS // 3)
    ]
    candidates += [(row, True) for row in range(len(matrix))[-LAST_ROWS:]]
    return next(
        (one for one in dict.fromkeys(candidates) if is_total(columns, *one)), None
    )


def _subtotals_from(matrix: np.ndarray, first: int) -> list[int]:
    """List a subtotal and those after it, each of the rows since the one before."""
    rows = [first]
    while True:
        start = rows[-1] + 1
        if (row := _running_total(matrix[start : start + FIRST_ROWS])) is None:
            return rows
        rows.append(start + row)


def _running_total(matrix: np.ndarray) -> int | None:
    """Return the first row that is found to sum up all those before it."""
    if len(matrix) <= MIN_ADDENDS:
        return None
    step = (matrix.shape[1] - 1) // (MAX_COLUMNS // 3) + 1
    some = matrix[:, ::step].astype(np.float64)
    some[np.isnan(some)] = 0
    is_sum = _are_running_sums(some)
    firsts = is_sum.argmax(axis=0)[is_sum.any(axis=0)] + MIN_ADDENDS
    for row in np.unique(firsts).tolist():
        if may_sum_up(matrix, row, TOLERANCE) and is_total(list(matrix.T), row, True):
            return row
    return None


def _are_running_sums(values: np.ndarray) -> np.ndarray:
    """Mark the values that are the sum of those above, from row `MIN_ADDENDS` on."""
    sizes, sums = np.abs(values), np.cumsum(values, axis=0)[:-1]
    is_sum = np.abs(values[1:] - sums) <= TOLERANCE * sizes[1:]
    is_sum &= sizes[1:] > np.maximum.accumulate(sizes)[:-1]
    return is_sum[MIN_ADDENDS - 1 :]


def spread_out(columns: Sequence[Item], limit: int) -> Sequence[Item]:
    """Choose at most so many columns, from all over the table."""
    return columns[:: (len(columns) - 1) // limit + 1] if columns else columns


def is_total(columns: Sequence[np.ndarray], row: int, is_running: bool) -> bool:
    """Tell whether half of a row's numbers sum up other rows, and hardly by chance."""
    found = _agreements(columns, row, is_running)
    agreeing = [one for one in found if one.chance <= COMMONPLACE]
    # One agreement is seldom enough, as some rows were chosen for it.
    is_enough = len(agreeing) > 1 or any(
        one.is_exact and one.is_towering for one in agreeing
    )
    chance = math.prod(one.chance for one in agreeing)
    return is_enough and 2 * len(agreeing) >= len(found) and chance < CHANCE


def _is_sure(
    columns: list[np.ndarray], targets: list[np.ndarray], row: int, is_running: bool
) -> bool:
    """Tell whether a total cannot be data.

    A row of means can: it may have been filled in. Then its target is not the mean too.
    """
    both, is_other = columns + targets, np.arange(len(columns[0])) != row
    if (row if is_running else is_other.sum()) < SURE_ADDENDS:
        return False
    exact = [one for one in _agreements(both, row, is_running) if one.is_exact]
    is_summed = sum(one.is_sum for one in exact) > 1
    has_target = any(one.is_exact for one in _agreements(targets, row, is_running))
    own = list(compress(both, are_independent(both, is_other)))
    chance = math.prod(one.chance for one in _agreements(own, row, is_running))
    return len(exact) > 1 and (is_summed or has_target) and chance < SURE


def are_independent(columns: list[np.ndarray], is_data: np.ndarray) -> np.ndarray:
    """Mark the columns that, on these rows, do not merely follow an earlier one."""
    rows = np.flatnonzero(is_data)[:FIRST_ROWS]
    data = np.nan_to_num([values[rows] for values in columns])
    with np.errstate(all="ignore"):  # a constant column follows none
        correlations = np.atleast_2d(np.corrcoef(data))
    return np.asarray(~np.tril(np.abs(correlations) > ALIKE, -1).any(axis=1))


def _agreements(
    columns: Sequence[np.ndarray], row: int, is_running: bool
) -> list[Agreement]:
    """Judge some of the numbers that a row has."""
    filled = [values for values in columns if values[row] == values[row]]
    found = []
    for column in spread_out(filled, MAX_COLUMNS):
        values = np.asarray(column, np.float64)
        addends = values[:row] if is_running else np.delete(values, row)
        found.append(_agreement(values, row, addends))
    return found


def rounding_of(value: float) -> float:
    """Return how far a number may be from what was rounded to give it."""
    decimals = next((n for n in range(7) if round(value, n) == value), 7)
    return max(10.0**-decimals / 2, 1e-7 * abs(value))


def _is_between_two_levels(value: float, others: np.ndarray) -> bool:
    """Tell whether all the other values are at one distance from this one."""
    distances = np.abs(others - value)
    return bool(np.ptp(distances) <= NEGLIGIBLE * distances.max())


def _agreement(values: np.ndarray, row: int, addends: np.ndarray) -> Agreement:
    value, addends = float(values[row]), addends[~np.isnan(addends)]
    largest, total = np.abs(addends).max(initial=0), float(addends.sum())
    # In a series that doubles, each value is about the sum of those before it.
    if np.count_nonzero(addends) < MIN_ADDENDS or value == 2 * largest:
        return Agreement(1.0)
    # The centre of a design, or of a wave, is the mean of the rest by symmetry.
    if abs(value) < NEGLIGIBLE * largest or _is_between_two_levels(value, addends):
        return Agreement(1.0)
    rounding, loose = rounding_of(value), TOLERANCE * abs(total)
    # The errors of addends that were rounded add up as a random walk does.
    walk = max(rounding, min(loose, 2 * math.sqrt(len(addends)) * rounding))
    for target, tolerance, is_sum, is_exact in (
        (total / len(addends), rounding, False, True),
        (total, rounding, True, True),
        (total, walk, True, True),
        (total, loose, True, False),
    ):
        if abs(value - target) > tolerance:
            continue
        n_near = np.count_nonzero(np.abs(values - target) <= tolerance)
        chance = share = float(n_near / len(values))
        span = np.ptp(np.append(addends, value))
        if n_near == 1 and span > 0:
            chance = min(share, float(8 * tolerance / span))
        is_towering = bool(abs(value) > TOWERING * largest)
        if is_towering:
            chance *= share**2
        return Agreement(chance, is_sum, is_exact, is_towering)
    return Agreement(1.0)
