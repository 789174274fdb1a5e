"""Standardising columns, and the standardised rows that the kernels read."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from .._base.checks.validation import row_blocks
from .._base.data.rounding import are_constant
from .._base.stored import expect, expect_array, record
from .._core.mixtures.mixture import ROW_MULTIPLE

# In deviations. Beyond it a square would leave the range of float32.
MAX_DISTANCE = 1e15


@record
@dataclass(frozen=True)
class Scaling:
    """Each column's weighted mean and deviation. A constant column is only centred."""

    centres: np.ndarray
    scales: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, weights: np.ndarray) -> Self:
        """Measure rows x columns, under weights of mean 1."""
        centres, scales = np.empty((2, values.shape[1]))
        for part in row_blocks(values.shape[1], len(values)):
            columns = np.array(values[:, part].T, np.float64, order="C")
            first = columns[:, 0].copy()
            is_constant = are_constant(columns)
            columns -= first[:, None]
            # Dividing by the reach first keeps the squares of tiny values from vanishing.
            reach = np.abs(columns).max(axis=1)
            differs = reach > np.maximum(4 * np.spacing(np.abs(first)), 1e-290)
            differs &= ~is_constant
            columns /= np.where(differs, reach, np.inf)[:, None]
            means = (columns * weights).mean(axis=1)
            columns -= means[:, None]
            deviations = reach * np.sqrt((columns**2 * weights).mean(axis=1))
            centres[part] = first + reach * means
            scales[part] = np.where(
                deviations > 0, deviations, np.maximum(1e-9 * np.abs(first), 1)
            )
        return cls(centres, scales)

    @classmethod
    def single(cls, centre: float = 0.0, scale: float = 1.0) -> Self:
        """Return the scaling of one column, which by default stays as it is."""
        return cls(np.array([centre], np.float64), np.array([scale], np.float64))

    def check_stored(self, n_columns: int) -> None:
        """Refuse arrays from a file that are not those of so many columns."""
        expect_array(self.centres, "centres", "f", n_columns)
        expect_array(self.scales, "scales", "f", n_columns)
        expect((self.scales > 0).all(), "a scale is not positive")

    def write(
        self,
        values: np.ndarray,
        columns: np.ndarray,
        out: np.ndarray,
        name: str,
    ) -> None:
        """Fill ``out`` (columns x rows) with those columns of the values, standardised."""
        centres = self.centres.take(columns)[:, None]
        scales = self.scales.take(columns)[:, None]
        for part in row_blocks(len(values), 16 * len(out)):
            block = out[:, part]
            np.subtract(values[part].T[columns], centres, out=block)
            with np.errstate(over="ignore"):
                block /= scales
            if np.abs(block).max(initial=0) > MAX_DISTANCE:
                raise ValueError(
                    f"{name} has a value more than {MAX_DISTANCE:.0e} deviations from "
                    "the mean of the training rows. Is it in the same units?"
                )


def varies(variables: np.ndarray) -> np.ndarray:
    """Tell which standardised variables hold more than rounding errors."""
    return np.maximum(variables.max(axis=1), -variables.min(axis=1)) > 1e-5


def padded(n_variables: int, n_rows: int) -> np.ndarray:
    """Return zeros, as variables x padded rows.

    Each variable takes an odd number of cache lines, which spreads them over the cache.
    """
    n_lines = math.ceil(n_rows / ROW_MULTIPLE) | 1
    return np.zeros((n_variables, n_lines * ROW_MULTIPLE))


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
        As in `StandardRows`, for each group. A group counts once, whatever its rows weigh.
    codes : ndarray
        Each row's group.
    repeats : ndarray
        How many times each row is in its group: the user's weight, if that is a count.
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
        # In the order of these rows, so that rows of weight 0 have had no say in it.
        order = np.argsort(firsts)
        firsts, codes = firsts[order], np.argsort(order)[codes]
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
class StandardRows:
    """Standardised rows, as variables x padded rows.

    A *subject* is what draws an expert: a group, or else a row.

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
    unit : float
        How many of the user's rows a weight of 1 stands for.
    """

    n: int
    gate_x: np.ndarray
    expert_x: np.ndarray
    targets: np.ndarray
    weights: np.ndarray
    offsets: np.ndarray | None = None
    trials: np.ndarray | None = None
    groups: Groups | None = None
    unit: float = 1.0

    @property
    def subjects(self) -> "StandardRows | Groups":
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

    def blocks(self, row_size: int) -> Iterator[tuple[slice, "StandardRows"]]:
        """Yield a few rows at a time, for work of ``row_size`` values a row.

        Rows in groups come all at once.
        """
        parts = row_blocks(self.n, row_size)
        if self.groups or len(parts) == 1:
            yield slice(0, self.n), self
            return
        for part in parts:
            part = slice(part.start, min(part.stop, self.n))
            yield part, self._copy_of(part)

    def _copy_of(self, part: slice) -> "StandardRows":
        return StandardRows(
            n=part.stop - part.start,
            gate_x=padded_copy(self.gate_x[:, part]),
            expert_x=padded_copy(self.expert_x[:, part]),
            targets=padded_copy(self.targets[:, part]),
            weights=padded_copy(self.weights[part]),
            offsets=None if self.offsets is None else padded_copy(self.offsets[part]),
            trials=None if self.trials is None else padded_copy(self.trials[part]),
            unit=self.unit,
        )

    def for_networks(self, x: np.ndarray) -> np.ndarray:
        """Return some inputs as float32 rows x features. A network needs one feature."""
        if len(x) == 1:
            return np.zeros((self.n, 1), np.float32)
        return np.ascontiguousarray(x[1:, : self.n].T, np.float32)
