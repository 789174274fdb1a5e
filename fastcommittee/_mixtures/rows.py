"""The standardised rows that the kernels read."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from .._base.checks.validation import row_blocks
from .._core.mixtures.mixture import ROW_MULTIPLE


def varies(variables: np.ndarray) -> np.ndarray:
    """Tell which standardised variables hold more than rounding errors."""
    return np.maximum(variables.max(axis=1), -variables.min(axis=1)) > 1e-5


def padded(n_variables: int, n_rows: int) -> np.ndarray:
    """Return zeros. An odd number of cache lines a variable spreads them over the cache."""
    return np.zeros((n_variables, (-(-n_rows // ROW_MULTIPLE) | 1) * ROW_MULTIPLE))


def padded_copy(values: np.ndarray) -> np.ndarray:
    """Return one variable, or variables x rows, with the rows padded."""
    *variables, n = values.shape
    copy = padded(variables[0] if variables else 1, n)
    copy[:, :n] = values
    return copy if variables else copy[0]


@dataclass(frozen=True)
class Groups:
    """Sets of rows that share one expert.

    Attributes
    ----------
    n, gate_x, weights
        As in `Rows`, for each group. A group counts once, whatever its rows weigh.
    codes : ndarray
        Each row's group.
    repeats : ndarray
        How many times each row is in its group: the user's own weight.
    """

    n: int
    gate_x: np.ndarray
    weights: np.ndarray
    codes: np.ndarray
    repeats: np.ndarray

    @classmethod
    def of(
        cls, labels: np.ndarray, gate_x: np.ndarray, weights: np.ndarray, unit: float
    ) -> Self:
        """Gather rows by their labels. A weight of 1 stands for ``unit`` rows."""
        _, firsts, codes = np.unique(labels, return_index=True, return_inverse=True)
        n, own_x = len(firsts), padded_copy(gate_x[:, firsts])
        return cls(n, own_x, np.full(n, 1 / unit), codes, weights * unit)

    @property
    def sizes(self) -> np.ndarray:
        """How many rows each group has."""
        return np.bincount(self.codes, self.repeats)

    def sums(self, values: np.ndarray) -> np.ndarray:
        """Add up variables x rows within each group."""
        sums = [np.bincount(self.codes, one * self.repeats) for one in values]
        return np.reshape(sums, (len(values), self.n))


@dataclass(frozen=True)
class Rows:
    """Standardised rows, as variables x padded rows.

    Attributes
    ----------
    n : int
        The number of rows without the padding, which has weight 0.
    gate_x, expert_x : ndarray
        The inputs, of which the first is the constant 1. They may be one array.
    targets : ndarray
        The variables that the family's kernel reads. Empty in prediction.
    weights : ndarray
        One for each row.
    offsets, trials : ndarray or None
        One for each row. The offsets are in the units of the experts' scores.
    groups : Groups or None
        None in prediction too, which has no use for them.
    """

    n: int
    gate_x: np.ndarray
    expert_x: np.ndarray
    targets: np.ndarray
    weights: np.ndarray
    offsets: np.ndarray | None = None
    trials: np.ndarray | None = None
    groups: Groups | None = None

    @property
    def subjects(self) -> "Rows | Groups":
        """What draws an expert: each group, or else each row."""
        return self.groups or self

    def subject_sums(self, values: np.ndarray) -> np.ndarray:
        """Add up variables x rows for each subject."""
        return self.groups.sums(values) if self.groups else values

    def subject_means(self, values: np.ndarray) -> np.ndarray:
        """Average variables x rows for each subject."""
        return self.groups.sums(values) / self.groups.sizes if self.groups else values

    def by_row(self, values: np.ndarray) -> np.ndarray:
        """Give each row the values (... x subjects) of its subject."""
        return values[..., self.groups.codes] if self.groups else values

    def shared_out(self, values: np.ndarray) -> np.ndarray:
        """Divide each subject's value evenly among its rows."""
        return self.by_row(values / self.groups.sizes) if self.groups else values

    def blocks(self, row_size: int) -> Iterator[tuple[slice, "Rows"]]:
        """Yield a few rows at a time, for work of ``row_size`` values a row.

        Rows in groups come all at once.
        """
        parts = row_blocks(self.n, row_size)
        if self.groups or len(parts) == 1:
            yield slice(0, self.n), self
            return
        arrays = self.gate_x, self.expert_x, self.targets, self.weights
        for part in parts:
            part = slice(part.start, min(part.stop, self.n))
            copies: list[Any] = [
                None if array is None else padded_copy(array[..., part])
                for array in (*arrays, self.offsets, self.trials)
            ]
            yield part, Rows(part.stop - part.start, *copies)

    def for_networks(self, x: np.ndarray) -> np.ndarray:
        """Return some inputs as float32 rows x features. A network needs one feature."""
        if len(x) == 1:
            return np.zeros((self.n, 1), np.float32)
        return np.ascontiguousarray(x[1:, : self.n].T, np.float32)
