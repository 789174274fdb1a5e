"""The warnings and errors of any table, for a float matrix that is read without a copy.

One compiled pass shows which columns and rows are suspect. Only those get the checks that
the columns of other tables always get, so a clean matrix costs little more than that pass.
"""

from typing import NamedTuple

import numpy as np

from ..._base.checks.arguments import FLOAT32_MAX
from ..._base.checks.validation import row_blocks
from ..._base.types import Matrix
from ..._core.tables.screening import count_beyond, may_sum_up, summarise_columns
from ..parsing.detection import FEW
from ..sources.table import Table
from .missing_codes import LEAST_CODE, is_number_code, warn_of_missing_codes
from .rows import check_last_row
from .totals import TOLERANCE, may_have_total
from .unused import CONSTANT, EMPTY, warn_of_unused

SAMPLE_ROWS = 2048  # that show whether a column's end is far from its other values


class Screening(NamedTuple):
    """What one pass over a matrix leaves to be looked into."""

    is_in_range: bool
    n_missing: np.ndarray
    columns_with_codes: list[int]
    is_constant: bool

    @property
    def is_suspect(self) -> bool:
        """Whether there may be anything to warn of."""
        return bool(self.columns_with_codes) or self.is_constant


def check_training_matrix(
    table: Table, matrix: Matrix, present: np.ndarray | None = None
) -> None:
    """Warn of codes for missing values, and of a table that is constant.

    Only the rows that are ``present`` count, and they are copied only if any is suspect.
    """
    if not isinstance(matrix, np.ndarray):
        check_range(table, matrix)
        return
    found = _screen(matrix)
    if not found.is_in_range:
        check_range(table, matrix)
    if present is not None and found.is_suspect:
        table, matrix = table.take(present), matrix[present]
        found = _screen(matrix)
    for place in found.columns_with_codes:
        values = matrix[:, place].astype(np.float64)
        warn_of_missing_codes(table.name(place), "number", values)
    if found.is_constant:
        is_filled = found.n_missing < len(matrix)
        unused = dict(enumerate(np.where(is_filled, CONSTANT, EMPTY).tolist()))
        warn_of_unused(table, unused, set(), set())


def _screen(matrix: np.ndarray) -> Screening:
    lows, highs, _, n_missing = summarise_columns(matrix)
    if lows.min() < -FLOAT32_MAX or highs.max() > FLOAT32_MAX:
        return Screening(False, n_missing, [], False)
    is_filled = n_missing < len(matrix)
    varies = (lows < highs) | (is_filled & (n_missing > 0))
    return Screening(
        is_in_range=True,
        n_missing=n_missing,
        columns_with_codes=_columns_with_codes(matrix, lows, highs),
        is_constant=not varies.any(),
    )


def is_clean(matrix: np.ndarray) -> bool:
    """Tell whether `check_later_matrix` is sure to find nothing."""
    flags, last = matrix.flags, len(matrix) - 1
    if not (flags.forc and flags.aligned) or count_beyond(
        matrix.ravel("K"), FLOAT32_MAX
    ):
        return False
    return last < FEW or not may_sum_up(matrix, last, TOLERANCE)


def check_later_matrix(table: Table, matrix: Matrix) -> None:
    """Refuse numbers that are out of range, and warn if the last row holds totals."""
    check_range(table, matrix)
    last = matrix.shape[0] - 1
    is_long = last >= FEW and isinstance(matrix, np.ndarray)
    if is_long and may_sum_up(matrix, last, TOLERANCE):
        check_last_row(table, matrix.T)


def check_range(
    table: Table, matrix: Matrix, sources: np.ndarray | None = None
) -> None:
    """Refuse what float32 cannot hold. ``sources`` has the table's column for each."""
    values = matrix if isinstance(matrix, np.ndarray) else matrix.data[:, np.newaxis]
    if values.flags.forc and not count_beyond(values.ravel("K"), FLOAT32_MAX):
        return
    for rows in row_blocks(*values.shape):
        if not count_beyond(values[rows].ravel("K"), FLOAT32_MAX):
            continue
        row, place = np.argwhere(np.abs(values[rows]) > FLOAT32_MAX)[0]
        if not isinstance(matrix, np.ndarray):
            place = matrix.indices[rows][row]
        place = int(place if sources is None else sources[place])
        if isinstance(matrix, np.ndarray):
            # Reading the column refuses infinity, in the words used for any table.
            table.column(place)
        raise ValueError(
            f"Column {table.name(place)!r} holds infinity or a value too large for "
            f"float32 (over {FLOAT32_MAX:.1e}). Scale it, or make such values NaN."
        )


def _columns_with_codes(
    matrix: np.ndarray, lows: np.ndarray, highs: np.ndarray
) -> list[int]:
    """List the columns whose lowest or highest value looks like a code in a sample."""
    ends = np.array([lows, highs])
    is_suspect = (np.abs(ends) >= LEAST_CODE) | ((ends < 0) & (ends == np.rint(ends)))
    is_suspect &= lows < highs
    step = len(matrix) // SAMPLE_ROWS + 1
    places = []
    for place in np.flatnonzero(is_suspect.any(axis=0)).tolist():
        for end in ends[is_suspect[:, place], place].tolist():
            # A sample may have missed a rare code, so it is given a few.
            sample = np.append(matrix[::step, place], [end] * (3 if step > 1 else 0))
            if is_number_code(end, sample.astype(np.float64)):
                places.append(place)
                break
    return places


def may_have_odd_rows(matrix: np.ndarray) -> bool:
    """Tell whether some row may be empty, or hold totals."""
    summary = summarise_columns(matrix)
    if np.isinf(summary[:2, summary[3] < len(matrix)]).any():
        return False  # it is about to be refused
    return may_have_total(matrix, summary) or (
        summary[3].all() and _has_empty_row(matrix)
    )


def _has_empty_row(matrix: np.ndarray) -> bool:
    rows = np.flatnonzero(np.isnan(matrix[:, 0]))
    for column in matrix.T[1:]:
        rows = rows[np.isnan(column[rows])]
    return len(rows) > 0
