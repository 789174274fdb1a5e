"""Standardising columns."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from .._base.checks.validation import row_blocks
from .._base.stored import expect, expect_array, record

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
