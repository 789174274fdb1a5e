"""Counting the sorts of cell that each row holds, before anything is learnt of the table."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Self

import numpy as np

from ..parsing.detection import kind_of, sample_of
from ..parsing.formats import is_missing_word
from ..parsing.parsers import PARSERS, read_quantities
from ..sources.column import Column, folded
from ..sources.table import Table
from .named_totals import ANY_TOTAL, BARE_TOTAL, MEAN
from .totals import MAX_COLUMNS, spread_out

# Text on more rows than this, in a column of quantities, is that column's own.
FEW_WORDS = 3

FENCE = re.compile(r"(?:```|~~~)\w*")
_RULE = re.compile(r"(?=.*[-=_─━═—]{3})[-=_─━═—:+| ]+")
_REMARK = re.compile(r"[ :*]|^\D+$")  # as an identifier is not
_FOOTNOTE = re.compile(r"[*†‡©] ?\w+ |(?:source|note|footnote)s? ?:", re.IGNORECASE)
# A digit that starts a word, unless prose comes first: three words, or one and a colon.
_QUANTITY = re.compile(r"(?![^\d:]+: |(?:[^\W\d]+\W+){3}|[*†‡©])\D*\b\d")


class CellCounts:
    """Each row's number of cells of each sort. Columns that are all missing do not count.

    Attributes
    ----------
    filled, quantities : ndarray
        Cells with any value, and those with a number, a time or a duration.
    words : ndarray
        Text where nearly all other rows have a quantity.
    remarks, footnotes : ndarray
        Text that no other row has, and text that begins as a footnote does.
    rules, fences, names : ndarray
        Dashes, Markdown fences, and the names of their own columns.
    is_named : ndarray
        Whether a cell or the row's own label has a word such as "Total".
    ends_in_total : bool
        Whether the last row alone has just that word.
    n_missing : list of int
        The missing cells of each column.
    """

    def __init__(self, n_rows: int) -> None:
        counts = partial(np.zeros, n_rows, np.int32)
        self.filled, self.quantities, self.words = counts(), counts(), counts()
        self.remarks, self.footnotes = counts(), counts()
        self.rules, self.fences, self.names = counts(), counts(), counts()
        self.is_named = np.zeros(n_rows, bool)
        self.ends_in_total = False
        self.n_missing: list[int] = []
        self._numbers: list[Callable[[], np.ndarray]] = []
        self._labelled: list[np.ndarray] = []

    @classmethod
    def of(cls, table: Table) -> Self:
        """Count a table's cells."""
        cells = cls(table.n_rows)
        for place in table.places():
            cells._add(table.column(place, is_needed_again=True))
        if (index := table.row_labels()) is not None:
            cells._add_totals(index, index.labels)
        return cells

    @property
    def n_columns(self) -> int:
        """The number of columns that count."""
        return len(self.n_missing)

    def numbers(self) -> list[np.ndarray]:
        """Return some of the columns that a row of totals would sum up, as float64."""
        columns = []
        for read in spread_out(self._numbers, MAX_COLUMNS):
            with suppress(ValueError):  # which learning the column will raise
                columns.append(read())
        return columns

    def have_own_labels(self, is_chosen: np.ndarray) -> np.ndarray:
        """Mark the chosen rows that have a label which none of the other rows has."""
        is_own = np.zeros(len(is_chosen), bool)
        for codes in self._labelled:
            is_own |= np.isin(codes, codes[~is_chosen], invert=True)
        return is_own

    def _add(self, column: Column) -> None:
        if column.labels:
            is_filled = ~_where(column, column.labels, is_missing_word)
        else:
            is_filled = ~np.isnan(column.values)
        if not (n_filled := int(is_filled.sum())):
            return
        self.n_missing.append(len(is_filled) - n_filled)
        self.filled += is_filled
        if column.labels:
            self._add_text(column, is_filled)
            return
        self.quantities += is_filled
        if column.kind != "time":
            kept = column.to_keep(column.values)
            self._numbers.append(lambda: kept[:])

    def _add_text(self, column: Column, is_filled: np.ndarray) -> None:
        is_quantity = _where(column, column.labels, _QUANTITY.match)
        if self._add_quantities(column, is_quantity, is_filled & ~is_quantity):
            texts = list(column.labels)
            for code in np.unique(column.values[is_quantity]).tolist():
                texts[code] = ""
        else:
            texts = column.labels
            self._labelled.append(column.values)
        is_once = (column.counts() == 1)[column.values]
        self.remarks += is_once & _where(column, texts, _REMARK.search)
        self.footnotes += _where(column, texts, _FOOTNOTE.match)
        self.rules += _where(column, texts, _RULE.fullmatch)
        self.fences += _where(column, texts, FENCE.fullmatch)
        # In a survey's export, a ticked box holds its column's name and nothing else.
        if len(column.labels) - ("" in column.labels) > 1:
            name = folded(column.name)
            self.names += _where(
                column, column.labels, lambda one: one.casefold() == name
            )
        self._add_totals(column, texts)

    def _add_quantities(
        self, column: Column, is_quantity: np.ndarray, is_word: np.ndarray
    ) -> bool:
        """Count a column of text as quantities, and tell whether it is such."""
        if is_quantity.sum() <= max(is_word.sum(), 1):
            return False
        some = column.take(is_quantity) if is_word.any() else column
        kind, column_format = kind_of(sample_of(some))
        if kind not in PARSERS:
            return False
        self.quantities += is_quantity
        if is_word.sum() <= FEW_WORDS:
            self.words += is_word
        if kind != "time":
            self._numbers.append(
                lambda: read_quantities(column, kind, column_format).values
            )
        return True

    def _add_totals(self, column: Column, texts: list[str]) -> None:
        is_named = _where(column, texts, ANY_TOTAL.search)
        if not is_named.any():
            return
        is_once = (column.counts() == 1)[column.values]
        # A repeated "Average" is a rating.
        is_named &= is_once | ~_where(column, texts, MEAN.match)
        if 3 * np.count_nonzero(is_named) <= len(is_named):
            self.is_named |= is_named
            last = texts[column.values[-1]]
            self.ends_in_total |= bool(is_once[-1] and BARE_TOTAL.fullmatch(last))


def _where(
    column: Column, texts: list[str], test: Callable[[str], object]
) -> np.ndarray:
    """Tell for each row whether the text in the place of its label passes a test."""
    return np.fromiter(map(bool, map(test, texts)), bool, len(texts))[column.values]
