"""Names for the kinds of value that users pass, and that travel between the layers."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Literal, Protocol, Self, TypeAlias

import numpy as np
from narwhals.typing import IntoDataFrame
from numpy.typing import ArrayLike
from scipy import sparse

Sparse: TypeAlias = sparse.sparray | sparse.spmatrix
# Floats that have been checked, as rows x columns.
Matrix: TypeAlias = np.ndarray | Sparse
# One row, from the names of its columns to its cells.
Record: TypeAlias = Mapping[str, object]

# X as the user gives it to an estimator that takes only numbers, and to one that takes tables.
MatrixLike: TypeAlias = ArrayLike | Sparse | IntoDataFrame
TableLike: TypeAlias = MatrixLike | Record | Sequence[Record]

RandomStateLike: TypeAlias = int | np.random.RandomState | None
ClassWeight: TypeAlias = Mapping[object, float] | Literal["balanced"] | None
# Columns by name, by position or by a mask.
ColumnChoice: TypeAlias = Literal["auto"] | Sequence[str | int] | np.ndarray | None
MonotonicConstraints: TypeAlias = Mapping[str | int, int] | Sequence[int] | None

# Some of the rows, by their places.
RowIndex: TypeAlias = np.ndarray | slice
# The rows to train on, and the rows held out.
Split: TypeAlias = tuple[np.ndarray, np.ndarray]


class Splitter(Protocol):
    """One of scikit-learn's cross-validation splitters, or the user's own."""

    def split(
        self, X: object, y: object = None, groups: object = None
    ) -> Iterable[Split]:
        """Yield the rows of each fold."""


CrossValidation: TypeAlias = int | Splitter | Iterable[Split]


# As scikit-learn's: from an estimator, X, y and any sample_weight to a score that is to be high.
Scorer: TypeAlias = Callable[..., float]


class Rows(Protocol):
    """Checked rows in whatever form a model reads: a matrix, compact rows or columns."""

    @property
    def shape(self) -> tuple[int, ...]:
        """The numbers of rows and of columns."""

    def __getitem__(self, rows: RowIndex, /) -> Self: ...
