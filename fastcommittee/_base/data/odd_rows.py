"""Making absent rows of those that are not data, such as a table's totals.

Each takes the values of a row of data, at weight 0, so that all keep their places.
"""

from functools import singledispatch
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from ..checks.frames import is_missing_cell
from ..types import Rows
from .training_data import take_rows

Given = TypeVar("Given")


class ByRow(NamedTuple):
    """The arguments of ``fit`` that have an entry for each row. Only X has been checked."""

    X: Rows
    y: ArrayLike
    weights: ArrayLike | None
    groups: ArrayLike | None


@singledispatch
def without_odd_rows(
    X: Rows, y: ArrayLike | None, is_present: np.ndarray | None
) -> tuple[Rows, np.ndarray | None]:
    """Return X with stand-ins for the rows that are not data, and a mask of them, if any.

    Only tables have such rows. A matrix is taken as it is.
    """
    return X, None


def leave_out_odd_rows(given: ByRow, table: Rows) -> tuple[ByRow, np.ndarray | None]:
    """Return the arguments with the odd rows made absent, and a mask of them, if any.

    They are sought in ``table``, which is X or the table that members will make of it.
    Such rows may have anything for a target, a weight or a group.
    """
    X, is_odd = without_odd_rows(table, given.y, _is_present(given.weights, table))
    if is_odd is None:
        return given, None
    rows = stand_ins(np.flatnonzero(~is_odd), len(is_odd))
    if table is not given.X:
        X = take_rows(given.X, rows)
    weights = 1.0 if given.weights is None else given.weights
    if np.isscalar(weights):
        weights = np.full(len(rows), weights)
    y = take_cells(given.y, rows, len(rows))
    groups = take_cells(given.groups, rows, len(rows))
    weights = take_cells(weights, rows, len(rows))
    if isinstance(weights, np.ndarray) and weights.shape == is_odd.shape:
        weights[is_odd] = 0
    return ByRow(X, y, weights, groups), is_odd


def stand_ins(present: np.ndarray, n_rows: int) -> np.ndarray:
    """List all the rows, with the first of those that are present for each absent one."""
    rows = np.full(n_rows, present[0])
    rows[present] = present
    return rows


def as_cells(values: object) -> np.ndarray:
    """Return values as an array, in which one string turns no number into text."""
    return np.asanyarray(values, object if isinstance(values, list | tuple) else None)


def _is_present(given: ArrayLike | None, X: Rows) -> np.ndarray | None:
    if given is None:
        return None
    weights = as_cells(given)
    if weights.shape != np.shape(X)[:1] or weights.dtype.kind not in "biufO":
        return None
    if weights.dtype == object:  # pandas's NA is neither equal nor unequal to 0
        weights = np.array([is_missing_cell(one) or one != 0 for one in weights])
    is_present = weights != 0
    return is_present if is_present.any() and not is_present.all() else None


def take_cells(values: Given, rows: np.ndarray, n_rows: int) -> Given | np.ndarray:
    """Take rows of an argument, unless it has a shape that its own check will refuse."""
    if (cells := as_cells(values)).shape[:1] != (n_rows,):
        return values
    cells = cells[rows]
    if cells.dtype == object and not any(isinstance(one, str) for one in cells.flat):
        return np.array(cells.tolist())  # only the other rows had made it objects
    return cells
