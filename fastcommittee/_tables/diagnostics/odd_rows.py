"""What becomes of rows that are not data: training leaves them out, and prediction answers."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from ..._base.data.odd_rows import as_cells, stand_ins, without_odd_rows
from ..sources.column import Column
from ..sources.table import Table
from .matrices import may_have_odd_rows
from .rows import ANSWERED, UNITS, survey_rows, warn_of_rows
from .totals import MAX_COLUMNS, spread_out

LEFT_OUT = "Such rows are left out of training."
KEPT = "Such rows could be data and are trained on, so drop any that is not."
HEADER_ROWS = 2  # further down, a row of words is more likely a fault than a header


def find_odd_rows(
    table: Table, y: ArrayLike | None, is_present: np.ndarray | None = None
) -> np.ndarray:
    """Warn of the training rows that look odd, and mark those that are to be left out."""
    is_left_out = np.zeros(table.n_rows, bool)
    present = None if is_present is None else np.flatnonzero(is_present)
    if table.is_sparse or not _needs_survey(table):
        return is_left_out
    some, targets = table.take(present), _target_table(y, table.n_rows)
    findings = survey_rows(some, None if targets is None else targets.take(present))
    if sum(one.is_sure.sum() for one in findings) == some.n_rows:
        return is_left_out
    for what, is_found, is_sure in findings:
        for outcome, is_own in (LEFT_OUT, is_sure), (KEPT, is_found & ~is_sure):
            if is_own.any():
                warn_of_rows(some, np.flatnonzero(is_own), what, outcome)
        is_left_out[is_sure if present is None else present[is_sure]] = True
    return is_left_out


@without_odd_rows.register
def _without_odd_rows(
    table: Table, y: ArrayLike | None, is_present: np.ndarray | None
) -> tuple[Table, np.ndarray | None]:
    is_odd = find_odd_rows(table, y, is_present)
    if not is_odd.any():
        return table, None
    rows = stand_ins(np.flatnonzero(~is_odd), table.n_rows)
    others = table.take(rows)
    others.cut_from = None  # or the odd rows would be read after all
    return others, is_odd


def _needs_survey(table: Table) -> bool:
    """Spare a table of bare numbers the survey, unless one pass over it finds something."""
    if not table.is_numeric or table.row_labels() is not None:
        return True
    if table.dtype is not None and table.dtype.kind == "f":
        return may_have_odd_rows(np.asarray(table.numbers()))
    # Any other table would have to be copied, so some of its columns speak for it.
    columns = list(map(table.column, spread_out(table.places(), MAX_COLUMNS)))
    if not columns or any(column.labels for column in columns):
        return True
    return may_have_odd_rows(np.array([column.values for column in columns]).T)


def _target_table(y: ArrayLike | None, n_rows: int) -> Table | None:
    """Return y as a table. Its faults are left for its own checks to name."""
    with suppress(TypeError, ValueError):
        if (cells := as_cells(y)).shape[:1] == (n_rows,):
            table = Table(cells.reshape(n_rows, -1))
            for place in range(table.n_columns):
                table.column(place, is_needed_again=True)
            return table
    return None


class LaterOddRows:
    """Lets the rows of a later table that are not data be answered, as missing values."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self._findings = [
            (what, np.flatnonzero(found[:HEADER_ROWS] if what == UNITS else found))
            for what, found, _ in survey_rows(table)
        ]

    @property
    def rows(self) -> np.ndarray:
        """Their places."""
        return np.concatenate(
            [np.empty(0, np.intp), *(rows for _, rows in self._findings)]
        )

    @property
    def has_any(self) -> bool:
        """Whether there are any such rows."""
        return len(self.rows) > 0

    def blanked(self, column: Column) -> Column:
        """Return a column with missing values for their text."""
        if not column.labels:
            return column
        labels = column.labels if "" in column.labels else [*column.labels, ""]
        codes = column.values.copy()
        codes[self.rows] = labels.index("")
        return replace(column, values=codes, labels=labels).take(slice(None))

    def warn(self) -> None:
        """Name the rows."""
        for what, rows in self._findings:
            if len(rows):
                warn_of_rows(self._table, rows, what, ANSWERED)
