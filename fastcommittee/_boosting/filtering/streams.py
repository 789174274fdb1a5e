"""Rows from a stream of batches, and the filters that boosting passes them through.

Filters look at a window of rows at a time, but the stream moves on only as far as the
last row that was needed. So what a member gets does not depend on the batches' sizes.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, Protocol, TypeAlias

import numpy as np
from scipy import sparse

from ..._base.data.training_data import take
from ..._base.types import Rows
from ..._core.boosting.reweighting import match_coins
from ..._tables.encodings.features import FeatureRows
from ..._tables.sources.table import Table, as_table

WINDOW = 8192  # rows that the filters see at once
MAX_EMPTY_BATCHES = 1000  # in a row; an endless run of them draws nothing

Classify: TypeAlias = Callable[[Rows], np.ndarray]  # from rows to class codes
Batch: TypeAlias = tuple[Rows, np.ndarray]  # checked rows, and their class codes
NO_ROWS: Batch = np.empty((0, 0)), np.empty(0, np.int32)


class DrawnRows(NamedTuple):
    """Rows, their class codes, and their ascending places in the stream."""

    X: Rows
    codes: np.ndarray
    places: np.ndarray

    def pick(self, which: np.ndarray) -> "DrawnRows":
        """Return a copy of some of the rows."""
        return DrawnRows(take(self.X, which), self.codes[which], self.places[which])


class Filter(Protocol):
    """A rule for which rows go on to a member."""

    def passes(self, rows: DrawnRows) -> np.ndarray:
        """Return the indices of the rows that pass."""

    def settle(self, position: int) -> None:
        """Learn that of the rows last seen, those from ``position`` on will come again."""


class FairCoin:
    """For each flip, wait for a row that ``first`` gets wrong (heads) or right."""

    def __init__(self, first: Classify, seed: int) -> None:
        self.first, self.random = first, np.random.RandomState(seed)
        self.coins, self.passed = np.empty(0, np.uint8), np.empty(0, np.int64)

    def passes(self, rows: DrawnRows) -> np.ndarray:
        """Return the indices of the rows that pass."""
        if len(self.coins) < WINDOW:
            flips = self.random.randint(2, size=WINDOW, dtype=np.uint8)
            self.coins = np.concatenate([self.coins, flips])
        wrong = self.first(rows.X) != rows.codes
        matches = match_coins(wrong.view(np.uint8), self.coins)
        self.passed = rows.places[matches]
        return matches

    def settle(self, position: int) -> None:
        """Spend the flips of the rows that were used; the others still wait."""
        self.coins = self.coins[np.count_nonzero(self.passed < position) :]
        self.passed = self.passed[:0]


class Disagreement(NamedTuple):
    """Pass the rows on which two classifiers differ."""

    first: Classify
    second: Classify

    def passes(self, rows: DrawnRows) -> np.ndarray:
        """Return the indices of the rows that pass."""
        return np.flatnonzero(self.first(rows.X) != self.second(rows.X))

    def settle(self, position: int) -> None:
        """Do nothing, as this filter has no memory."""


class Stream:
    """Checked batches of (X, codes), read once. It holds one batch at a time.

    ``position`` counts the rows drawn, and ``ended`` says why no more can be.
    """

    def __init__(self, batches: Iterator[Batch], max_draws: int) -> None:
        self.batches, self.max_draws = batches, int(max_draws)
        self.position = self.batch_start = 0
        self.X, self.codes = NO_ROWS
        self.ended: str | None = None

    def draw(self, n_rows: int, filters: Sequence[Filter]) -> DrawnRows | None:
        """Return the next rows that pass all the filters: fewer if the stream ends."""
        parts = []
        while n_rows and (rows := self._window()) is not None:
            self.position = int(rows.places[-1]) + 1
            for one in filters:
                if len(rows.codes):
                    rows = rows.pick(one.passes(rows))
            if len(rows.codes):
                parts.append(rows.pick(np.arange(min(n_rows, len(rows.codes)))))
                n_rows -= len(parts[-1].codes)
            if n_rows == 0:
                self.position = int(parts[-1].places[-1]) + 1
            for one in filters:
                one.settle(self.position)
        return _joined(parts) if parts else None

    def _window(self) -> DrawnRows | None:
        """Return the rows from the position on, without drawing them."""
        if self.position >= self.max_draws:
            self.ended = "max_draws"
        elif self.position == self.batch_start + len(self.codes):
            self.ended = self.ended or self._read_batch()
        if self.ended:
            return None
        first = self.position - self.batch_start
        size = min(WINDOW, len(self.codes) - first, self.max_draws - self.position)
        part = slice(first, first + size)
        places = self.position + np.arange(size)
        return DrawnRows(take(self.X, part), self.codes[part], places)

    def _read_batch(self) -> str | None:
        """Move on to the next batch that has rows, or say why there is none."""
        for n_read, (X, codes) in enumerate(self.batches, 1):
            if len(codes):
                self.X, self.codes, self.batch_start = X, codes, self.position
                return None
            if n_read == MAX_EMPTY_BATCHES:
                return "empty_batches"
        return "stream_ended"


def malformed(number: int, error: Exception) -> ValueError:
    """Say which batch an error was about."""
    return ValueError(f"Batch {number} is malformed: {error}")


def read_tables(
    batches: Iterator[Batch], n_rows: int, learn: Callable[[Rows, np.ndarray], Rows]
) -> Iterator[Batch]:
    """Learn how to read tables from the first ``n_rows`` rows, and read all the batches so.

    One batch would not do, since it may lack most of the levels of a category.
    """
    held = _first_batches(batches, n_rows)
    filled = [(as_table(X), codes) for X, codes in held if len(codes)]
    if not filled:
        yield from held
        return
    table = _one_table([X for X, _ in filled])
    codes = np.concatenate([codes for _, codes in filled])
    n_read = len(held)
    del held, filled
    try:
        first = learn(table[:n_rows], codes[:n_rows])
        assert isinstance(first, FeatureRows)
        features = first.features
        rows: Rows = first
        if len(codes) > n_rows:
            rest = table[n_rows:]
            rows = _stacked([first, features.rows_of(features.schema.read(rest), rest)])
    except (TypeError, ValueError) as error:
        where = "Batch 0" if n_read == 1 else f"One of the first {n_read} batches"
        raise ValueError(f"{where} is malformed: {error}") from error
    yield rows, codes
    for number, (X, codes) in enumerate(batches, n_read):
        try:
            rows = features.read(as_table(X)) if len(codes) else X
        except (TypeError, ValueError) as error:
            raise malformed(number, error) from error
        yield rows, codes


def _first_batches(batches: Iterator[Batch], n_rows: int) -> list[Batch]:
    """Take batches until they hold so many rows, or too many in a row have held none."""
    held, n_empty = [], 0
    for X, codes in batches:
        held.append((X, codes))
        n_rows -= len(codes)
        n_empty = 0 if len(codes) else n_empty + 1
        if n_rows <= 0 or n_empty == MAX_EMPTY_BATCHES:
            break
    return held


def _one_table(tables: list[Table]) -> Table:
    """Join tables whose columns have been matched."""
    if len(tables) == 1:
        return tables[0]
    joined = as_table(_stacked([table.to_array() for table in tables]))
    joined.names, joined.is_matched = tables[0].names, True
    return joined


def _joined(parts: list[DrawnRows]) -> DrawnRows:
    tables, codes, places = zip(*parts, strict=True)
    return DrawnRows(_stacked(tables), np.concatenate(codes), np.concatenate(places))


def _stacked(tables: Sequence[Rows]) -> Rows:
    read = [table for table in tables if isinstance(table, FeatureRows)]
    if read:
        return FeatureRows(read[0].features, _stacked([one.matrix for one in read]))
    if any(map(sparse.issparse, tables)):
        return sparse.vstack([sparse.csr_array(table) for table in tables], "csr")
    return np.concatenate([np.asarray(table) for table in tables])
