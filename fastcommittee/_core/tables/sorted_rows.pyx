"""Exact least-squares splits of rows that are sorted once by every column."""

import numpy as np

from libc.stdint cimport INT32_MAX, int32_t, uint8_t
from libc.string cimport memcpy

cdef enum:
    MAX_TARGETS = 8


cdef stable_order(values):
    """Argsort each column as integers with the row in their low half, which is quicker."""
    bits = values.view(np.int32)
    keys = (bits ^ (bits >> 31 & INT32_MAX)).astype(np.int64)
    keys <<= 32
    keys |= np.arange(values.shape[1])
    keys.sort()
    return keys.astype(np.int32)


cdef class SortedRows:
    """A node is a range of places, in which each column lists the same rows in its order.

    `values` is columns x rows, and `y` is rows x targets.
    """

    cdef const float[:, ::1] values
    cdef int32_t[:, ::1] order
    cdef const double[:, ::1] sums  # of each row: its weight, then its weighted targets
    cdef int32_t[::1] spare
    cdef uint8_t[::1] goes_left

    def __cinit__(self, values, y, weights):
        self.values = values
        n_rows = self.values.shape[1]
        self.sums = np.ascontiguousarray(np.column_stack([weights, weights[:, None] * y]))
        if not 0 < n_rows == self.sums.shape[0] <= INT32_MAX:
            raise ValueError("There must be targets and a weight for each row.")
        if not 1 < self.sums.shape[1] <= MAX_TARGETS + 1:
            raise ValueError(f"There must be 1 to {MAX_TARGETS} targets.")
        self.order = stable_order(np.asarray(self.values))
        self.spare, self.goes_left = np.empty(n_rows, np.int32), np.empty(n_rows, np.uint8)

    cdef check_node(self, Py_ssize_t first, Py_ssize_t end):
        if not (0 <= first < end <= self.order.shape[1] and self.order.shape[0]):
            raise ValueError("The node is out of range.")

    def best_split(self, Py_ssize_t first, Py_ssize_t end, Py_ssize_t least):
        """Return the fall in the squared error, the column, the place and the threshold.

        Each side has `least` rows or more. The fall is 0 if there is no such split.
        """
        self.check_node(first, end)
        cdef Py_ssize_t width = self.sums.shape[1], column, i, k
        cdef Split best = Split(0, 0, first)
        cdef double totals[MAX_TARGETS + 1]
        for k in range(width):
            totals[k] = 0
            for i in range(first, end):
                totals[k] += self.sums[self.order[0, i], k]
        least = min(max(least, 1), end - first)
        with nogil:
            for column in range(self.order.shape[0]):
                if width == 2:  # as a constant, which keeps the sums in registers
                    scan(self, column, first, end, least, totals, 2, &best)
                else:
                    scan(self, column, first, end, least, totals, width, &best)
        if best.gain == 0:
            return 0.0, 0, first, 0.0
        cdef const int32_t* rows = &self.order[best.column, best.place - 1]
        cdef double low = self.values[best.column, rows[0]]
        cdef double high = self.values[best.column, rows[1]]
        return best.gain, best.column, best.place, (low + high) / 2

    def divide(
        self, Py_ssize_t first, Py_ssize_t end, Py_ssize_t column, Py_ssize_t place
    ):
        """Make two nodes of one: the rows before a place in a column, and the others."""
        self.check_node(first, end)
        if not 0 <= column < self.order.shape[0]:
            raise ValueError("The column is out of range.")
        cdef Py_ssize_t i, j, n_left, n_right
        cdef int32_t row
        cdef int32_t* rows
        cdef int32_t* right = &self.spare[0]
        cdef uint8_t* goes_left = &self.goes_left[0]
        with nogil:
            for i in range(first, end):
                goes_left[self.order[column, i]] = i < place
            for j in range(self.order.shape[0]):
                rows, n_left, n_right = &self.order[j, first], 0, 0
                for i in range(end - first):  # both stores, to need no branch
                    row = rows[i]
                    rows[n_left] = right[n_right] = row
                    n_left += goes_left[row]
                    n_right += 1 - goes_left[row]
                memcpy(rows + n_left, right, n_right * sizeof(int32_t))


cdef struct Split:
    double gain
    Py_ssize_t column, place


cdef inline void scan(
    SortedRows node, Py_ssize_t column, Py_ssize_t first, Py_ssize_t end,
    Py_ssize_t least, const double* totals, Py_ssize_t width, Split* best,
) noexcept nogil:
    """The gain is W sum (S_left - W_left mean)^2 / (W_left W_right), over the targets."""
    cdef const int32_t* rows = &node.order[column, 0]
    cdef const float* values = &node.values[column, 0]
    cdef const double* sums = &node.sums[0, 0]
    cdef double left[MAX_TARGETS + 1]
    cdef double squares, excess, balance, whole = totals[0]
    cdef Py_ssize_t i, k
    for k in range(width):
        left[k] = 0
    for i in range(first, end - least):
        for k in range(width):
            left[k] += sums[rows[i] * width + k]
        if i + 1 - first < least or values[rows[i]] == values[rows[i + 1]]:
            continue
        squares, balance = 0, whole * left[0] * (whole - left[0])
        for k in range(1, width):
            excess = left[k] * whole - left[0] * totals[k]
            squares += excess * excess
        # A side that weighs no more than the rounding of the sums has no mean.
        if squares > best.gain * balance and whole - left[0] > 1e-9 * whole and balance > 0:
            best[0] = Split(squares / balance, column, i + 1)
