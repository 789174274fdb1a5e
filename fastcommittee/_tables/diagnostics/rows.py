"""Noticing rows that are not data: totals, units, headers, rules, notes and blanks."""

import re
from collections.abc import Callable, Iterable
from functools import partial

import numpy as np

from ..._base.warning import warn
from ..parsing.detection import FEW
from ..parsing.formats import is_missing_word, quoted
from ..parsing.numerals import looks_like_number
from ..parsing.parsers import PARSERS
from ..sources.column import Column, folded
from ..sources.table import Table
from .totals import MAX_COLUMNS, find_total, is_total, spread_out

MIN_COLUMNS = 3  # in fewer, a row is easily all missing
BY_CHANCE = 0.01  # blank rows expected from the missing values, below which one is odd
MOST = 0.8
LARGER = 1.5  # times the largest of the other rows
SHOWN = 5
BLANK = "an empty row"
TOTALS = "totals or means of other rows"

_RULE = re.compile(r"(?=.*[-=_─━═—]{3})[-=_─━═—:+| ]+")
_FENCE = re.compile(r"(?:```|~~~)\w*")
_REMARK = re.compile(r"[ :*]|^\D+$")  # as an identifier is not
_MEAN = re.compile(r"average|avg|mean|median|overall", re.IGNORECASE)
_TOTAL_WORDS = (
    rf"(?:grand |sub-? ?)?total[se]?|sum|{_MEAN.pattern}"
    r"|gesamt|(?:zwischen|gesamt)?summe|totaal|итого|всего|[合总總小][计計]|합계"
)
_TOTAL = re.compile(rf"(?:{_TOTAL_WORDS}) ?:?", re.IGNORECASE)
_GROUP_TOTAL = re.compile(rf"^(?:{_TOTAL_WORDS})\b|\b(?:sub)?total:?$", re.IGNORECASE)


class RowSurvey:
    """Counts what each row holds as the columns are read, and then judges the rows."""

    def __init__(self, table: Table) -> None:
        self._table = table
        counts = partial(np.zeros, table.n_rows, np.int32)
        # Each row's number of cells of each sort.
        self._missing = counts()
        self._quantities = counts()
        self._words = counts()  # where a quantity should be
        self._remarks = counts()  # text that no other row has
        self._rules = counts()
        self._fences = counts()
        self._names = counts()  # of their own columns
        self._total_words = counts()
        self._ends_in_total = False
        self._n_missing: list[int] = []
        self._numbers: list = []

    def add(self, column: Column, kind: str, values: np.ndarray) -> None:
        """Count the cells of a column, given its kind and what was read of it."""
        if column.labels:
            is_missing = _where(column, is_missing_word)
            self._add_text(column)
        else:
            is_missing = np.isnan(column.values)
        if (n_missing := int(is_missing.sum())) == len(column.values):
            return
        self._n_missing.append(n_missing)
        self._missing += is_missing
        if kind in PARSERS:
            is_read = ~np.isnan(values)
            self._words += ~is_read & ~is_missing
            self._quantities += is_read
            if kind != "time":
                self._numbers.append(column.to_keep(values))
        elif 0 < len(column.labels) <= 2 * FEW:
            # A row of units turns a column of few numbers into categories.
            is_read = _where(column, looks_like_number)
            if np.count_nonzero(is_word := ~is_read & ~is_missing) == 1 < is_read.sum():
                self._words += is_word
                self._quantities += is_read

    def _add_text(self, column: Column) -> None:
        counts, name = column.counts(), folded(column.name)
        self._remarks += (counts == 1)[column.values] & _where(column, _REMARK.search)
        self._rules += _where(column, _RULE.fullmatch)
        self._fences += _where(column, _FENCE.fullmatch)
        # In a survey's export, a ticked box holds its column's name and nothing else.
        if len(column.labels) - ("" in column.labels) > 1:
            self._names += _where(column, lambda label: label.casefold() == name)
        is_found = _where(column, _GROUP_TOTAL.search)
        if is_found.any():  # a repeated "Average" is a rating
            is_found &= (counts == 1)[column.values] | ~_where(column, _MEAN.match)
        if 3 * np.count_nonzero(is_found) <= len(is_found):
            self._total_words += is_found
        last = column.values[-1]
        if counts[last] == 1 and _TOTAL.fullmatch(column.labels[last]):
            self._ends_in_total = True

    def warn(self) -> None:
        """Name the rows that do not look like data, each for one reason."""
        n_columns = len(self._n_missing)
        n_filled = n_columns - self._missing
        is_rule = (self._rules == n_filled) & (n_filled > 0) & (n_columns > 1)
        is_wordy = (self._words > 1) & (self._quantities == 0)
        is_note = (n_filled == 1) & (self._remarks > 0) & (self._quantities == 0)
        findings = {
            "a Markdown fence": (self._fences > 0) & (n_filled == 1),
            "a line of dashes": is_rule,
            "a repeated header": self._names >= max(MOST * n_columns, 1),
            TOTALS: self._totals(),
            "units or a header, with text where other rows have numbers": is_wordy,
            "a title or a footnote": beyond_chance(is_note, 1, self._n_missing),
            BLANK: beyond_chance(n_filled == 0, 0, self._n_missing),
        }
        is_new = np.ones(len(n_filled), bool)
        for what, is_found in findings.items():
            if len(rows := np.flatnonzero(is_found & is_new)):
                warn_of_rows(self._table, rows, what)
            is_new &= ~is_found

    def _totals(self) -> np.ndarray:
        is_found = self._named_totals()
        is_found[-1] |= self._ends_in_total and bool(self._numbers)
        if (row := find_total(self._numbers)) is not None:
            is_found[row] = True
        return is_found

    def _named_totals(self) -> np.ndarray:
        """Trust a word such as "Total" where large numbers or blanks bear it out."""
        is_named = self._total_words > 0
        if is_named.all() or not is_named.any():
            return np.zeros(len(is_named), bool)
        is_found = self._missing > self._missing[~is_named].max()
        if columns := spread_out(self._numbers, MAX_COLUMNS):
            sizes = (np.abs(one[:]) for one in columns)
            n_larger = sum(
                one > LARGER * np.fmax.reduce(one[~is_named]) for one in sizes
            )
            is_found |= 2 * n_larger >= len(columns)
        is_found &= is_named
        # Otherwise the word is a level like any other, as "total loss" is of a claim.
        return is_found & (2 * is_found.sum() >= is_named.sum())


def beyond_chance(
    is_blank: np.ndarray, n_filled: int, n_missing: list[int]
) -> np.ndarray:
    """Keep blank rows only if the columns' other missing values do not explain them."""
    n_blank, n_rows = np.count_nonzero(is_blank), len(is_blank)
    if len(n_missing) < MIN_COLUMNS or n_blank == n_rows:
        return np.zeros(n_rows, bool)
    shares = np.sort(np.maximum(np.subtract(n_missing, n_blank), 0))
    expected = n_rows * np.prod(shares[n_filled:] / (n_rows - n_blank))
    return is_blank & (expected < BY_CHANCE)


def _where(column: Column, test: Callable[[str], object]) -> np.ndarray:
    """Tell for each row whether its label passes a test."""
    found = np.fromiter(map(bool, map(test, column.labels)), bool, len(column.labels))
    return found[column.values]


def check_header(table: Table) -> None:
    """Warn if the line that was taken for the header came before the table."""
    first = table.name(0)
    if _FENCE.fullmatch(first) or first.startswith("sep="):
        warn(
            f"The first column is named {quoted(first)}, so a Markdown fence or another "
            "line above the table seems to have been read as its header. Read the file "
            "again without that line.",
        )


def check_last_row(table: Table, numbers: Iterable[np.ndarray]) -> None:
    """Warn if a later table ends in totals. Other odd rows show as unreadable text."""
    last = table.n_rows - 1
    if last >= FEW and is_total(list(numbers), last, True):
        warn_of_rows(table, np.array([last]), TOTALS)


def warn_of_rows(table: Table, rows: np.ndarray, what: str) -> None:
    """Warn that some rows look like something other than data."""
    first, *others = table.given_rows(rows[:SHOWN]).tolist()
    start = table.column(0).take(rows[:1]).labels
    text = f", which starts with {quoted(start[0])}," if any(start) else ""
    more = f" and {len(rows) - SHOWN} more" if len(rows) > SHOWN else ""
    likewise = f" So do rows {others}{more}." if others else ""
    warn(
        f"Counting from 0, row {first}{text} looks like {what}.{likewise} Every row is "
        "read as data, so drop any that is not.",
    )
