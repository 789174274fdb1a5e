"""An encoded table without its dense matrix, most of which is bins and indicators."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import ClassVar, Protocol

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from sklearn.base import BaseEstimator

from ..._core.networks.lookup import Lookup
from ..._core.tables.compacting import expand
from ..checks.validation import checked_features, row_blocks
from ..frozen import Frozen
from ..types import RowIndex
from .copies import columns_of
from .training_data import take_rows

ColumnIndex = np.ndarray | slice | list[int]


class Unencoded(Protocol):
    """A table as it was read, before any scaling."""

    def take(self, rows: RowIndex) -> "Unencoded":
        """Return some of the rows."""


@dataclass(frozen=True, eq=False)
class Layout(Frozen):
    """Which outputs of the dense matrix the compact columns stand for; -1 is none.

    Indices are int32, and numbers float32.

    Attributes
    ----------
    width : int
        The number of outputs.
    value_outputs : ndarray of shape (n_values,)
    step_outputs, step_columns : ndarray of shape (n_steps,)
        Outputs that jump at a threshold, and the columns of the values that they read.
    steps : ndarray of shape (n_steps, 3)
        The threshold, the output up to it, and the output above it.
    sizes : ndarray of shape (n_places + n_codes,)
        The bins of each number, and then the indicators of each category.
    outputs, shares : ndarray of shape (sizes.sum(),)
        Bin i of a place p is clip(p - i, 0, 1), and indicator i of a code c is c == i,
        each less its share.
    blanks : ndarray of shape (n_codes,)
        The code at which all of a category's outputs are 0 instead, or -1.
    flags : ndarray of shape (n_flags, 2)
        The column of the values that holds a number, and the one that is above 0 where
        that number is missing.
    """

    width: int
    value_outputs: np.ndarray
    step_outputs: np.ndarray
    step_columns: np.ndarray
    steps: np.ndarray
    sizes: np.ndarray
    outputs: np.ndarray
    shares: np.ndarray
    blanks: np.ndarray
    flags: np.ndarray = field(default_factory=lambda: np.empty((0, 2), np.int32))

    @cached_property
    def lookup(self) -> Lookup:
        """The layout as the kernels read it."""
        return Lookup(self)

    @cached_property
    def place_unit(self) -> float:
        """The least power of 2 of which every place is a multiple that fits in 16 bits."""
        n_bins = self.sizes[: len(self.sizes) - len(self.blanks)].max(initial=1)
        return 2.0 ** (int(n_bins).bit_length() - 16)

    def reading(self, columns: ColumnIndex) -> "Layout":
        """Keep only these outputs, in this order."""
        chosen = np.arange(self.width)[columns]
        renamed = np.full(self.width + 1, -1, np.int32)  # the last is for -1
        renamed[chosen] = np.arange(len(chosen))
        if np.count_nonzero(renamed >= 0) < len(chosen):
            raise ValueError("A column of compact rows can be chosen only once.")
        names = "value_outputs", "step_outputs", "outputs"
        kept = {name: renamed[getattr(self, name)] for name in names}
        return replace(self, width=len(chosen), **kept)


@dataclass(frozen=True, eq=False)
class CompactRows:
    """Rows that stand for a float32 matrix, and are indexed as ``X[rows]`` or ``X[:, columns]``.

    Choosing columns copies nothing.

    Attributes
    ----------
    values : ndarray of float32, of shape (n_rows, n_values)
        The outputs that are neither bins, indicators nor steps.
    places : ndarray of shape (n_rows, n_places)
        b + f for a number that is a fraction f of the way through bin b. They are float32,
        or uint16 in units of ``layout.place_unit``.
    codes : ndarray of uint16, of shape (n_rows, n_codes)
        Each category's level. Those without an indicator may share a code.
    layout : Layout
    table : Columns or None
        What they were encoded from, for members that derive columns of their own.
    taken : tuple
        The rows of that table that were taken, one choice after another. Few members
        read it, so it is copied only by `unencoded`.
    """

    values: np.ndarray
    places: np.ndarray
    codes: np.ndarray
    layout: Layout
    table: Unencoded | None = None
    taken: tuple[RowIndex, ...] = ()
    format: ClassVar[str] = "compact"  # as SciPy's sparse matrices name theirs

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(
        self, key: RowIndex | tuple[RowIndex, ColumnIndex]
    ) -> "CompactRows":
        if not isinstance(key, tuple):
            return self.take(key)
        return replace(self.take(key[0]), layout=self.layout.reading(key[1]))

    def __setitem__(self, key: tuple[np.ndarray, ...], new: ArrayLike) -> None:
        """Overwrite ``X[np.ix_(rows, outputs)]``, for outputs that are among the values."""
        columns = np.full(self.layout.width + 1, -1)
        columns[self.value_outputs] = np.arange(len(self.value_outputs))
        if (columns[key[1]] < 0).any():
            raise ValueError("Bins, indicators and steps cannot be overwritten.")
        self.values[key[0], columns[key[1]]] = new

    @property
    def shape(self) -> tuple[int, int]:
        """That of the dense matrix."""
        return len(self), self.layout.width

    @property
    def size(self) -> int:
        """The number of entries that are stored, as for a sparse matrix."""
        return self.values.size + self.places.size + self.codes.size

    @property
    def value_outputs(self) -> np.ndarray:
        """The column of the dense matrix that each column of ``values`` is."""
        return self.layout.value_outputs

    def take(self, rows: RowIndex) -> "CompactRows":
        """Return some of the rows: a view for a slice, and else a copy."""
        parts = self.values, self.places, self.codes
        values, places, codes = (np.ascontiguousarray(part[rows]) for part in parts)
        taken = (*self.taken, rows)
        return CompactRows(values, places, codes, self.layout, self.table, taken)

    def unencoded(self) -> Unencoded:
        """Return these rows as they were read."""
        table = self.table
        assert table is not None
        for rows in self.taken:
            table = table.take(rows)
        return table

    def __array__(
        self, dtype: DTypeLike | None = None, copy: bool | None = None
    ) -> np.ndarray:
        """Let a model that knows only matrices read these rows."""
        return np.asarray(self.dense(), dtype)

    def dense(
        self, columns: ColumnIndex | None = None, out: np.ndarray | None = None
    ) -> np.ndarray:
        """Return the matrix, or some of its columns."""
        layout = self.layout if columns is None else self.layout.reading(columns)
        out = np.empty((len(self), layout.width), np.float32) if out is None else out
        places = self.places
        if places.dtype == np.uint16:
            places = places * np.float32(layout.place_unit)
        expand(layout, self.values, places, self.codes, out)
        return out

    def varies(self, rows: np.ndarray) -> np.ndarray:
        """Return a mask of the outputs that are not constant on these rows."""
        # All but the indicators are monotonic, so a few made-up rows have the same range.
        levels = [np.flatnonzero(np.bincount(codes[rows])) for codes in self.codes.T]
        n_rows = max([2, *map(len, levels)])
        codes = np.array([np.resize(own, n_rows) for own in levels], np.uint16)
        values, places = (
            np.resize(_ends(part, rows), (n_rows, part.shape[1]))
            for part in (self.values, self.places)
        )
        few = CompactRows(values, places, codes.reshape(-1, n_rows).T, self.layout)
        return np.ptp(few.dense(), axis=0) > 0

    def correlations(self, rows: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Return targets x outputs on these rows. ``targets`` has a row for each of all."""
        y = targets[rows] - targets[rows].mean(axis=0)
        y = (y / np.maximum(np.linalg.norm(y, axis=0), 1e-30)).astype(np.float32)
        products = np.zeros((y.shape[1], self.layout.width))
        sums, squares = np.zeros((2, self.layout.width))
        origin = self.take(rows[:1]).dense()  # so that a constant is exactly 0
        for block in row_blocks(len(rows), self.layout.width):
            X = self.take(rows[block]).dense() - origin
            products += y[block].T @ X
            sums += X.sum(axis=0, dtype=np.float64)
            squares += np.einsum("ij,ij->j", X, X, dtype=np.float64)
        return products / np.sqrt(np.maximum(squares - sums**2 / len(rows), 1e-30))


def _ends(part: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return each column's least and greatest on some rows, as two rows."""
    blocks = (part[rows[block]] for block in row_blocks(len(rows), part.shape[1]))
    ends = np.vstack([[block.min(axis=0), block.max(axis=0)] for block in blocks])
    return np.array([ends.min(axis=0), ends.max(axis=0)])


def _take_rows(X: CompactRows, rows: RowIndex | None) -> CompactRows:
    return X if rows is None else X.take(rows)


take_rows.register(CompactRows, _take_rows)


@columns_of.register
def _columns_of(X: CompactRows) -> Iterator[np.ndarray]:
    for part in X.values, X.places, X.codes:
        yield from part.T


@checked_features.register
def _checked_features(
    X: CompactRows, estimator: BaseEstimator, reset: bool
) -> CompactRows:
    """Let the rows pass, since the encoder that made them has checked their table."""
    if reset:
        estimator.n_features_in_ = X.shape[1]
    return X
