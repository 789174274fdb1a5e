"""Where the columns of all the rows so far lie, and how large they are."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._base.data.rounding import are_apart, rounding_reach
from .._base.data.training_data import take
from .._base.frozen import Frozen
from .._base.stored import expect, expect_array, expect_count, record
from .._base.types import Matrix, Sparse
from .._core.networks.data import column_sums

LAST_BITS = 1e-15  # of a mean: a deviation that the sums alone may leave


@record
@dataclass(frozen=True, eq=False)
class ColumnStatistics(Frozen):
    """Each column's mean, its squared distances from that in sum, and its count of nonzeros."""

    n_rows: int
    means: np.ndarray
    squares: np.ndarray
    n_filled: np.ndarray

    @staticmethod
    def of(X: Matrix, rows: np.ndarray | None) -> "ColumnStatistics":
        """Describe some rows, or all."""
        found = _of_dense(X, rows) if isinstance(X, np.ndarray) else _of_sparse(X, rows)
        if found.n_rows == 1:
            return found
        deviations = np.sqrt(found.squares / found.n_rows)
        is_narrow = (deviations > 0) & (
            deviations < rounding_reach(np.abs(found.means))
        )
        for column in np.flatnonzero(is_narrow & (2 * found.n_filled > found.n_rows)):
            values = take(X[:, [column]], rows)
            values = values if isinstance(values, np.ndarray) else values.toarray()
            if not are_apart(np.unique(values).astype(np.float64)).any():
                found.squares[column] = 0  # a constant but for rounding
        return found

    def beside(self, other: "ColumnStatistics") -> "ColumnStatistics":
        """Add more columns of the same rows."""
        return ColumnStatistics(
            self.n_rows,
            np.append(self.means, other.means),
            np.append(self.squares, other.squares),
            np.append(self.n_filled, other.n_filled),
        )

    def merged(self, other: "ColumnStatistics") -> "ColumnStatistics":
        """Add more rows of the same columns."""
        n_rows, step = self.n_rows + other.n_rows, other.means - self.means
        share = other.n_rows / n_rows
        return ColumnStatistics(
            n_rows,
            self.means + share * step,
            self.squares + other.squares + self.n_rows * share * step**2,
            self.n_filled + other.n_filled,
        )

    @cached_property
    def centres(self) -> np.ndarray:
        """The means that exceed their deviations, and else 0.

        Such a column is over half filled, so centring at most doubles a sparse matrix.
        """
        return np.where(self.n_rows * self.means**2 > self.squares, self.means, 0)

    @property
    def sizes(self) -> np.ndarray:
        """The deviation of a centred column, and else the root mean square of its nonzeros.

        A constant has 1, or its own size if that is more.
        """
        uncentred = self.squares + self.n_rows * self.means**2
        sizes = np.sqrt(uncentred / np.maximum(self.n_filled, 1))
        deviations = np.sqrt(self.squares / self.n_rows)
        sizes = np.where(self.centres != 0, deviations, sizes)
        is_constant = deviations <= LAST_BITS * np.abs(self.means)
        return np.where(is_constant, np.maximum(np.abs(self.means), 1), sizes)

    def check_stored(self, n_columns: int) -> None:
        """Refuse statistics from a file that are not of so many columns."""
        expect_count(self.n_rows, "the number of rows", high=2**62)
        expect_array(self.means, "the columns' means", "f", n_columns)
        squares = expect_array(self.squares, "the columns' squares", "f", n_columns)
        expect_array(self.n_filled, "the columns' counts", "i", n_columns)
        expect((squares >= 0).all(), "a sum of squares is negative")


def _of_dense(X: np.ndarray, rows: np.ndarray | None) -> ColumnStatistics:
    rows = np.arange(len(X), dtype=np.int32) if rows is None else rows.astype(np.int32)
    n_rows, origin = len(rows), X[rows[0]].astype(np.float64)  # so that little cancels
    sums, squares, n_filled = column_sums(np.require(X, requirements="A"), rows, origin)
    squares = np.maximum(squares - sums**2 / n_rows, 0)
    return ColumnStatistics(n_rows, origin + sums / n_rows, squares, n_filled)


def _of_sparse(X: Sparse, rows: np.ndarray | None) -> ColumnStatistics:
    X = take(X, rows)
    n_rows, n_columns = X.shape
    is_filled = X.data != 0
    columns, values = X.indices[is_filled], X.data[is_filled]
    n_filled = np.bincount(columns, minlength=n_columns).clip(max=n_rows)
    means = np.bincount(columns, values, n_columns) / n_rows
    squares = np.bincount(columns, (values - means[columns]) ** 2, n_columns)
    squares = squares + (n_rows - n_filled) * means**2
    return ColumnStatistics(n_rows, means, squares, n_filled)
