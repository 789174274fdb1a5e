"""Noticing rows that are not data: totals, units, headers, rules, notes and blanks."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ..._base.warning import warn
from ..parsing.detection import FEW
from ..parsing.formats import quoted
from ..sources.table import Table
from .cell_counts import FENCE, CellCounts
from .named_totals import likely_totals, sure_totals
from .totals import find_totals, is_total

MIN_COLUMNS = 3  # in fewer, a row is easily all missing
BY_CHANCE = 1e-3  # blank rows expected from the missing values, below which one is odd
MOST = 0.8
SHOWN = 5
TOTALS = "totals or means of other rows"
UNITS = "units or a header, with text where other rows have numbers"
ANSWERED = "Every row gets an answer, so drop any that is not data."


class Finding(NamedTuple):
    """The rows that look like something other than data, and those that cannot be data."""

    what: str
    is_found: np.ndarray
    is_sure: np.ndarray


def survey_rows(table: Table, targets: Table | None = None) -> list[Finding]:
    """Find the rows that do not look like data, each for one reason.

    A row that looks odd cannot be data if it also has no target, or a class of its own.
    """
    cells = CellCounts.of(table)
    if not cells.n_columns:
        return []
    of_targets = CellCounts(table.n_rows) if targets is None else CellCounts.of(targets)
    has_no_target = (of_targets.filled == of_targets.words) & (of_targets.n_columns > 0)
    findings = [
        *_lines(cells),
        _totals(cells, of_targets),
        *_sparse_rows(cells, of_targets, has_no_target),
    ]
    is_odd = np.logical_or.reduce([one.is_found for one in findings])
    if not is_odd.any():
        return []
    has_no_target |= of_targets.have_own_labels(is_odd)
    is_sure = np.logical_or.reduce([has_no_target, *(one.is_sure for one in findings)])
    is_new, kept = np.ones(table.n_rows, bool), []
    for what, is_found, _ in findings:
        if (is_own := is_found & is_new).any():
            kept.append(Finding(what, is_own, is_own & is_sure))
        is_new &= ~is_found
    return kept


def _lines(cells: CellCounts) -> list[Finding]:
    """Find what a file has between its rows of data, by its spelling."""
    is_fence = (cells.fences > 0) & (cells.filled == 1)
    is_rule = (cells.rules == cells.filled) & (cells.filled > 0) & (cells.n_columns > 1)
    is_header = cells.names >= max(MOST * cells.n_columns, 1)
    # Dashes may mark missing values, and columns A and B may have the levels A and B.
    is_only_rule = is_rule & (not cells.rules[~is_rule].any())
    is_header &= cells.names[~is_header].sum() < cells.names[is_header].sum()
    is_only_header = is_header & (cells.names > 1) & (not cells.names[~is_header].any())
    is_long = len(is_header) > 2 * FEW
    return [
        Finding("a Markdown fence", is_fence, is_fence),
        Finding("a line of dashes", is_rule, is_only_rule),
        Finding(
            "a repeated header",
            is_header,
            is_only_header & (is_long | (cells.words > 0)),
        ),
    ]


def _totals(cells: CellCounts, targets: CellCounts) -> Finding:
    is_named = cells.is_named | targets.is_named
    is_found, is_sure = np.zeros((2, len(is_named)), bool)
    columns, aims = cells.numbers(), targets.numbers()
    if is_named.any() and not is_named.all():
        ends_in_total = cells.ends_in_total or targets.ends_in_total
        is_sure = sure_totals(columns + aims, is_named, ends_in_total)
        is_found = is_sure | likely_totals(
            columns, is_named, cells.n_columns - cells.filled
        )
        # A rating may end the table too, but a total is no smaller than its addends.
        n_largest = sum(one[-1] >= np.fmax.reduce(one) for one in columns)
        is_found[-1] |= ends_in_total and n_largest > 0
    if not columns:
        return Finding(TOTALS, is_found, is_sure)
    rest = np.flatnonzero(~is_sure)
    matrix = np.array([values[rest] for values in columns]).T
    for rows, are_sure in find_totals(matrix, [values[rest] for values in aims]):
        is_found[rest[rows]], is_sure[rest[rows]] = True, are_sure
    return Finding(TOTALS, is_found, is_sure)


def _sparse_rows(
    cells: CellCounts, targets: CellCounts, has_no_target: np.ndarray
) -> list[Finding]:
    """Find the rows that lack what the others have. With a target, most could be data."""
    n_words = cells.words + targets.words
    is_wordy = (cells.words > 0) & (n_words > 1) & (cells.quantities == 0)
    is_single = (cells.filled == 1) & (cells.remarks > 0) & (cells.n_columns > 1)
    is_note = beyond_chance(is_single, 1, cells.n_missing) | (is_single & has_no_target)
    is_empty = cells.filled == 0
    is_blank = beyond_chance(is_empty, 0, cells.n_missing) | (is_empty & has_no_target)
    never = np.zeros(len(is_blank), bool)
    return [
        Finding(UNITS, is_wordy, never),
        Finding("a title or a footnote", is_note, is_note & (cells.footnotes > 0)),
        Finding("an empty row", is_blank, never),
    ]


def beyond_chance(
    is_blank: np.ndarray, n_filled: int, n_missing: Sequence[int]
) -> np.ndarray:
    """Keep blank rows only if the columns' other missing values do not explain them."""
    n_blank, n_rows = np.count_nonzero(is_blank), len(is_blank)
    if len(n_missing) < MIN_COLUMNS or n_blank in (0, n_rows):
        return np.zeros(n_rows, bool)
    others = np.maximum(np.subtract(n_missing, n_blank), 0)
    # In a short table, a column may lack other missing values by chance as well.
    counts = np.sort(np.maximum(others, min(others.mean(), 1)))
    expected = n_rows * np.prod(counts[n_filled:] / (n_rows - n_blank))
    return is_blank & (expected < BY_CHANCE)


def check_header(table: Table) -> None:
    """Warn if the line that was taken for the header came before the table."""
    first = table.name(0)
    if FENCE.fullmatch(first) or first.startswith("sep="):
        warn(
            f"The first column is named {quoted(first)}, so a Markdown fence or another "
            "line above the table seems to have been read as its header. Read the file "
            "again without that line.",
        )


def check_last_row(table: Table, numbers: Iterable[np.ndarray]) -> None:
    """Warn if a later table ends in totals. Other odd rows show as unreadable text."""
    last = table.n_rows - 1
    if last >= FEW and is_total(list(numbers), last, True):
        warn_of_rows(table, np.array([last]), TOTALS, ANSWERED)


def warn_of_rows(table: Table, rows: np.ndarray, what: str, outcome: str) -> None:
    """Warn that some rows look like something other than data, and say what follows."""
    first, *others = table.given_rows(rows[:SHOWN]).tolist()
    start = table.column(0).take(rows[:1]).labels
    text = f", which starts with {quoted(start[0])}," if any(start) else ""
    more = f" and {len(rows) - SHOWN} more" if len(rows) > SHOWN else ""
    likewise = f" So do rows {others}{more}." if others else ""
    warn(f"Counting from 0, row {first}{text} looks like {what}.{likewise} {outcome}")
