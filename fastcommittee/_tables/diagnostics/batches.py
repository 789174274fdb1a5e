"""Noticing a later batch in which a whole column is missing, rescaled or recoded.

A sample is a float matrix of fields x rows, with NaN for a missing value and infinity for
a level that training did not have.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from ..._base.frozen import Frozen
from ..._base.stored import expect, expect_array, expect_indices, record
from ..._base.warning import warn

LEAST_ROWS = 20  # fewer may be odd by chance, and so a single record costs nothing
BATCH_SAMPLE, TRAINING_SAMPLE = 256, 1024  # rows
SAMPLE_VALUES, LEAST_SAMPLE = 1 << 15, 64  # a wide table gives fewer
LEAST_VALUES = 15  # that a finding rests on
LEFT = 0.1  # the share of a column's values that is left of one that has gone missing
MOST = 0.5
TIMES_AS_NEW = 4  # as the levels of fresh training rows would be
TAIL = 0.005  # of the training values' sizes, at either end
# A rescaled value is so many times beyond the tail, and so many from the median.
PAST_TAIL, PAST_MEDIAN = 2, 8
SHOWN = 5
BROKEN_BATCH = "In this batch, column"  # how the warnings begin
GOLDEN_RATIO = (1 + 5**0.5) / 2


@record
@dataclass(frozen=True, eq=False)
class Profile(Frozen):
    """What some fields held in training. Each array has a last axis for those.

    Attributes
    ----------
    fields : ndarray
        Their indices in the schema.
    filled : ndarray
        The share of rows with a value.
    unseen : ndarray
        The share of fresh rows that would have a new level.
    sizes : ndarray of shape (3, n_fields)
        A low, the median and a high absolute value, apart from zeros. They are 0 for a
        field that holds no amounts.
    """

    fields: np.ndarray
    filled: np.ndarray
    unseen: np.ndarray
    sizes: np.ndarray

    @classmethod
    def learn(
        cls, sample: np.ndarray, unseen: np.ndarray, is_amount: np.ndarray
    ) -> Self:
        """Learn from a sample of all the fields."""
        sizes = np.abs(sample)
        sizes[(sizes == 0) | ~is_amount[:, np.newaxis]] = np.nan
        sizes.sort(axis=1)  # NaN goes last
        counts = np.count_nonzero(sizes > 0, axis=1)
        places = np.rint(np.outer([TAIL, 0.5, 1 - TAIL], counts - 1)).astype(np.intp)
        fields = np.arange(len(sample))
        chosen = np.where(counts >= LEAST_VALUES, sizes[fields, places], 0)
        return cls(fields, 1 - np.isnan(sample).mean(axis=1), unseen, chosen)

    def among(self, is_kept: np.ndarray) -> Self:
        """Narrow it by a mask of all the schema's fields."""
        own = is_kept[self.fields]
        return type(self)(
            self.fields[own], self.filled[own], self.unseen[own], self.sizes[:, own]
        )

    @cached_property
    def _usual_sizes(self) -> tuple[np.ndarray, np.ndarray]:
        """The least and the greatest size that is in training's unit, as columns."""
        low, median, high = self.sizes[..., np.newaxis]
        least = np.minimum(low / PAST_TAIL, median / PAST_MEDIAN)
        greatest = np.maximum(PAST_TAIL * high, PAST_MEDIAN * median)
        return least, np.where(median > 0, greatest, np.finfo(np.float64).max)

    def faults(self, sample: np.ndarray) -> dict[str, np.ndarray]:
        """Compare a sample of its own fields with it, and mark those that have each fault."""
        n_rows, sizes = sample.shape[1], np.abs(sample)
        least, greatest = self._usual_sizes
        is_smaller = (sizes < least) & (sizes > 0)
        # Each finding needs many odd values in one field, and most batches have few in all.
        is_odd = is_smaller | ~(sizes <= greatest)
        n_least = MOST * LEAST_ROWS
        if np.count_nonzero(is_odd) < n_least or is_odd.sum(axis=1).max() < n_least:
            return {}
        n_filled = n_rows - np.isnan(sample).sum(axis=1)
        n_expected = n_rows * self.filled
        n_needed = np.maximum(MOST * (sizes > 0).sum(axis=1), LEAST_VALUES)
        is_larger = (sizes > greatest) & np.isfinite(sizes)
        # Someone who asks "what if" may hold a column at any one value near 0.
        varies = (sample != sample[:, :1]).any(axis=1)
        new_shares = np.isinf(sample).mean(axis=1)
        return {
            "is nearly all missing, as it was not in training": (
                (n_expected >= LEAST_VALUES) & (n_filled <= LEFT * n_expected)
            ),
            "holds values far larger than training's, as if in another unit": (
                is_larger.sum(axis=1) >= n_needed
            ),
            "holds values far smaller than training's, as if in another unit": (
                (is_smaller.sum(axis=1) >= n_needed) & varies
            ),
            "holds mostly missing values or categories that training did not have": (
                new_shares >= np.maximum(MOST, TIMES_AS_NEW * self.unseen)
            ),
        }

    def check_stored(self, n_fields: int) -> None:
        """Refuse arrays from a file that are not of so many fields."""
        n_own = len(expect_indices(self.fields, "a profile's fields", n_fields))
        for shares in self.filled, self.unseen:
            expect_array(shares, "a profile's shares", "f", n_own)
        sizes = expect_array(self.sizes, "a profile's sizes", "f", 3, n_own)
        expect((sizes >= 0).all(), "a profile has a negative size")


def sample_size(n_wanted: int, n_fields: int) -> int:
    """Return how many rows to look at, so that a wide table costs little more."""
    return min(max(SAMPLE_VALUES // max(n_fields, 1), LEAST_SAMPLE), n_wanted)


def some_rows(n_rows: int, n_wanted: int) -> np.ndarray:
    """Choose rows from all over a table, in steps that keep time with no cycle in it."""
    if n_rows <= n_wanted:
        return np.arange(n_rows)
    offsets = np.arange(n_wanted) * GOLDEN_RATIO % 1
    return ((np.arange(n_wanted) + offsets) * (n_rows / n_wanted)).astype(np.intp)


def unseen_share(codes: np.ndarray, n_levels: int) -> float:
    """Estimate the chance of a new level by the levels that have one row (Good 1953)."""
    counts = np.bincount(codes.astype(np.intp), minlength=n_levels + 1)
    return float(np.count_nonzero(counts[:-1] == 1) + counts[-1]) / len(codes)


def warn_of_fault(names: list[str], fault: str) -> None:
    """Warn of one of `Profile.faults` in these columns."""
    first, *others = dict.fromkeys(names)
    more = f" and {len(others) - SHOWN} more" if len(others) > SHOWN else ""
    likewise = f" The same goes for {others[:SHOWN]}{more}." if others else ""
    warn(
        f"{BROKEN_BATCH} {first!r} {fault}.{likewise} Answers that rest on it "
        "may be poor, so check where the batch came from."
    )
