"""From the user's columns to the standardised rows that the kernels read."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from .._base.stored import expect, expect_array, record
from .._base.validation import row_blocks
from .._core.mixture import ROW_MULTIPLE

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
            columns -= first[:, None]
            # Dividing by the reach first keeps the squares of tiny values from vanishing.
            reach = np.abs(columns).max(axis=1)
            differs = reach > np.maximum(4 * np.spacing(np.abs(first)), 1e-290)
            columns /= np.where(differs, reach, np.inf)[:, None]
            means = (columns * weights).mean(axis=1)
            columns -= means[:, None]
            deviations = reach * np.sqrt((columns**2 * weights).mean(axis=1))
            centres[part] = first + reach * means
            scales[part] = np.where(
                deviations > 0, deviations, np.maximum(1e-9 * np.abs(first), 1)
            )
        return cls(centres, scales)

    def check_stored(self, n_columns: int) -> None:
        """Refuse arrays from a file that are not those of so many columns."""
        expect_array(self.centres, "centres", "f", n_columns)
        expect_array(self.scales, "scales", "f", n_columns)
        expect((self.scales > 0).all(), "a scale is not positive")

    def write(
        self, values: np.ndarray, columns: Any, out: np.ndarray, name: str
    ) -> None:
        """Fill ``out`` (columns x rows) with those columns of the values, standardised."""
        centres, scales = self.centres[columns, None], self.scales[columns, None]
        for part in row_blocks(len(values), 16 * len(out)):
            block = out[:, part]
            np.subtract(values[part, columns].T, centres, out=block)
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
    """Return zeros. An odd number of cache lines a variable spreads them over the cache."""
    return np.zeros((n_variables, (-(-n_rows // ROW_MULTIPLE) | 1) * ROW_MULTIPLE))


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
        A variable for each output, or one that holds the labels. Empty in prediction.
    weights : ndarray
        One for each row.
    """

    n: int
    gate_x: np.ndarray
    expert_x: np.ndarray
    targets: np.ndarray
    weights: np.ndarray

    def blocks(self, row_size: int) -> Iterator[tuple[slice, "Rows"]]:
        """Yield copies of a few rows at a time, for work of ``row_size`` values a row."""
        for part in row_blocks(self.n, row_size):
            stop = min(part.stop, self.n)
            n, arrays = stop - part.start, []
            for array in self.gate_x, self.expert_x, self.targets, self.weights[None]:
                arrays.append(padded(len(array), n))
                arrays[-1][:, :n] = array[:, part.start : stop]
            yield part, Rows(n, arrays[0], arrays[1], arrays[2], arrays[3][0])

    def for_networks(self, x: np.ndarray) -> np.ndarray:
        """Return some inputs as float32 rows x features. A network needs one feature."""
        if len(x) == 1:
            return np.zeros((self.n, 1), np.float32)
        return np.ascontiguousarray(x[1:, : self.n].T, np.float32)


@record
@dataclass(frozen=True)
class Units:
    """Which columns the gates and the experts read, and how all are standardised."""

    gate_columns: np.ndarray
    expert_columns: np.ndarray
    inputs: Scaling
    targets: Scaling

    @property
    def log_scale(self) -> float:
        """What a log density loses from standard units to the user's."""
        return float(np.log(self.targets.scales).sum())

    def rows(self, X: np.ndarray, y: Any = None, weights: Any = 1.0) -> Rows:
        """Standardise checked rows, whose y is rows x outputs or class codes."""
        n = len(X)
        gate_x = expert_x = self._inputs(X, self.gate_columns)
        if not np.array_equal(self.gate_columns, self.expert_columns):
            expert_x = self._inputs(X, self.expert_columns)
        targets = padded(0 if y is None else len(self.targets.scales), n)
        if y is not None:
            self.targets.write(y.reshape(n, -1), slice(None), targets[:, :n], "y")
        row_weights = padded(1, n)[0]
        row_weights[:n] = weights
        return Rows(n, gate_x, expert_x, targets, row_weights)

    def _inputs(self, X: np.ndarray, columns: np.ndarray) -> np.ndarray:
        x = padded(1 + len(columns), len(X))
        x[0] = 1
        self.inputs.write(X, columns, x[1:, : len(X)], "X")
        return x

    def unscaled(
        self, weights: np.ndarray, columns: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Turn weights (... x inputs) into coefficients and intercepts on raw columns."""
        coef = weights[..., 1:] / self.inputs.scales[columns]
        return coef, weights[..., 0] - coef @ self.inputs.centres[columns]
