"""Complete binary trees that test a binned table's codes, as gradient boosting makes them."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from ..._base.parallel.tasks import Progress, map_on_threads
from ..._base.stored import expect, expect_array, record
from ..._core.boosting.booster import add_trees, check_trees

TASK_WORK = 1 << 23  # rows x trees x outputs: some milliseconds
MIN_TASK_ROWS = 1024
# Rows x outputs x trees, or x nodes for Shapley values, between two looks for Ctrl-C.
CALL_WORK = 1 << 25
WIDE_TYPES = {"tests": np.int32, "covers": np.float32}
NARROW_TYPES = np.uint8, np.uint16  # in which those may be stored


@record
@dataclass(frozen=True)
class CompleteTrees:
    """Trees of one depth, each with all its leaves, so that a row's path needs no branch.

    A symmetric tree has a test for each level, and any other a test for each node, level
    by level. A leaf's number has a bit for each level, 1 for right, the root's the highest.
    Below a node that was not split, both sides have the same values.

    Attributes
    ----------
    tests : ndarray of int32, of shape (n_trees, n_tests, 3)
        A column, and the lowest and the highest of its codes that go right.
    values : ndarray of float32, of shape (n_trees, n_outputs, n_leaves)
    gains : ndarray of float32, of shape (n_trees, n_tests)
    covers : ndarray of float32, of shape (n_trees, n_leaves)
        The weight of the training rows in each leaf. A node's is the sum of its leaves'.
    """

    tests: np.ndarray
    values: np.ndarray
    gains: np.ndarray
    covers: np.ndarray

    def __post_init__(self) -> None:
        for name, dtype in WIDE_TYPES.items():
            if (array := getattr(self, name)).dtype in NARROW_TYPES:
                object.__setattr__(self, name, array.astype(dtype))

    def stored_fields(self) -> dict[str, np.ndarray]:
        """Return the arrays, with small whole numbers in the narrowest type that holds them."""
        arrays = dict(vars(self))
        for name, dtype in WIDE_TYPES.items():
            if arrays[name].dtype == dtype:
                arrays[name] = _narrowed(arrays[name])
        return arrays

    @classmethod
    def zeros(
        cls, n_trees: int, n_outputs: int, depth: int, is_symmetric: bool
    ) -> Self:
        """Make room for some trees."""
        n_tests = depth if is_symmetric else 2**depth - 1
        return cls(
            np.zeros((n_trees, n_tests, 3), np.int32),
            np.zeros((n_trees, n_outputs, 2**depth), np.float32),
            np.zeros((n_trees, n_tests), np.float32),
            np.zeros((n_trees, 2**depth), np.float32),
        )

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """Put trees of one shape end to end."""
        return cls(*map(np.concatenate, zip(*map(cls.arrays, parts), strict=True)))

    def arrays(self) -> list[np.ndarray]:
        """List the attributes in order."""
        return [getattr(self, field.name) for field in fields(self)]

    def __len__(self) -> int:
        return len(self.tests)

    def __getitem__(self, trees: slice) -> Self:
        return type(self)(*(array[trees] for array in self.arrays()))

    def add_to(self, scores: np.ndarray, codes: np.ndarray, n_threads: int = 1) -> None:
        """Add the trees to scores (float32, outputs x rows), for codes (columns x rows)."""
        if len(self) * scores.size <= TASK_WORK:
            add_trees(self.tests, self.values, codes, scores)
            return
        n_rows = max(TASK_WORK // (len(self) * len(scores)), MIN_TASK_ROWS)
        n_trees, progress = CALL_WORK // (n_rows * len(scores)) + 1, Progress()

        def add(first_row: int) -> None:
            rows = slice(first_row, first_row + n_rows)
            for first in range(0, len(self), n_trees):
                some = self[first : first + n_trees]
                add_trees(some.tests, some.values, codes[:, rows], scores[:, rows])
                progress.advance()

        map_on_threads(add, range(0, codes.shape[1], n_rows), n_threads, progress)

    def gain_by_column(self, n_columns: int) -> np.ndarray:
        """Sum the gains of each column's tests."""
        return np.bincount(self.tests[..., 0].ravel(), self.gains.ravel(), n_columns)

    def check_stored(self, n_columns: int, n_outputs: int) -> None:
        """Refuse damaged trees."""
        n_trees, n_tests, _ = expect_array(
            self.tests, "tests", "i", None, None, 3
        ).shape
        values = expect_array(self.values, "values", "f", n_trees, n_outputs, None)
        gains = expect_array(self.gains, "gains", "f", n_trees, n_tests)
        covers = expect_array(self.covers, "covers", "f", n_trees, values.shape[2])
        expect(n_trees > 0, "it has no trees")
        expect(
            (gains >= 0).all() and (covers >= 0).all(), "a gain or cover is negative"
        )
        try:
            check_trees(self.tests, values, n_columns)
        except ValueError as error:
            expect(False, f"its trees are damaged ({error})")


def _narrowed(array: np.ndarray) -> np.ndarray:
    for dtype in NARROW_TYPES:
        with np.errstate(invalid="ignore"):  # what does not fit comes out unequal
            narrow = array.astype(dtype)
        if np.array_equal(narrow, array):
            return narrow
    return array
