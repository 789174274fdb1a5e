"""Levels that are any whole numbers: finding their places, and scoring what they explain."""

cimport cython

import numpy as np

from libc.math cimport sqrt
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

ctypedef fused level_t:
    uint8_t
    int64_t

cdef Py_ssize_t MAX_ROWS = 1 << 24, MAX_KEYS = 1 << 30


cdef inline size_t first_slot(int64_t key, int shift) noexcept nogil:
    """Hash a key to 64 - shift bits, by the golden ratio (Knuth's multiplicative method)."""
    return <uint64_t>(key ^ key >> 29) * 0x9E3779B97F4A7C15ULL >> shift


@cython.final
cdef class KeyIndex:
    """The distinct ones of some keys, in the order in which they came. Threads may share it."""

    cdef int64_t[::1] distinct
    cdef int32_t[::1] slots  # 1 + a key's place, or 0. At most half are in use
    cdef int32_t n_keys
    cdef int shift

    def __cinit__(self, const int64_t[::1] keys not None):
        cdef Py_ssize_t i, n = keys.shape[0]
        if not 0 < n <= MAX_KEYS:
            raise ValueError(f"Expected 1 to {MAX_KEYS:,} keys.")
        n_bits = int(2 * n - 1).bit_length()
        self.distinct, self.slots = np.empty(n, np.int64), np.zeros(1 << n_bits, np.int32)
        self.shift = 64 - n_bits
        cdef int32_t* slot
        with nogil:
            for i in range(n):
                slot = self.find(keys[i])
                if slot[0] == 0:
                    self.distinct[self.n_keys] = keys[i]
                    self.n_keys += 1
                    slot[0] = self.n_keys

    cdef inline int32_t* find(self, int64_t key) noexcept nogil:
        cdef size_t slot = first_slot(key, self.shift)
        while self.slots[slot] and self.distinct[self.slots[slot] - 1] != key:
            slot = (slot + 1) & (self.slots.shape[0] - 1)
        return &self.slots[slot]

    @property
    def keys(self):
        """A copy of the distinct keys."""
        return np.array(self.distinct[: self.n_keys])

    def places(self, const int64_t[::1] keys not None):
        """Return each key's place among the distinct ones, or their number if it is new."""
        places = np.empty(keys.shape[0], np.int32)
        cdef int32_t[::1] out = places
        # A thread that gives up the GIL may wait far longer for it than a few keys take.
        if keys.shape[0] < 1024:
            self.fill(keys, out)
        else:
            with nogil:
                self.fill(keys, out)
        return places

    cdef void fill(self, const int64_t[::1] keys, int32_t[::1] out) noexcept nogil:
        cdef Py_ssize_t i
        cdef int32_t found
        for i in range(keys.shape[0]):
            found = self.find(keys[i])[0]
            out[i] = found - 1 if found else self.n_keys


cdef struct Table:
    # Open addressing. A slot's cell is its count, its sum of squares and each output's sum.
    int64_t* levels
    double* cells
    int32_t* used
    size_t n_used, width, mask
    int shift


def score_levels(
    const level_t[:, ::1] levels not None, const double[:, ::1] residuals not None, double prior
):
    """Score each row of candidates x rows, given the residuals as rows x outputs.

    With n, S and Q a level's count, sum and sum of squares, the score is the sum of
    (S² - Q) / (n + prior), over the root of 1 + the sum of 2 (n² - n) / (n + prior)².
    For noise of variance 1 its mean is 0, and its deviation at most 1.
    """
    cdef Py_ssize_t j, n_rows = residuals.shape[0]
    if not (0 < n_rows == levels.shape[1] <= MAX_ROWS and residuals.shape[1] and prior > 0):
        raise ValueError(f"Expected a prior, and residuals for each of 1 to {MAX_ROWS:,} rows.")
    cdef int n_bits = 8 if level_t is uint8_t else int(2 * n_rows).bit_length()
    cdef int64_t[::1] slots = np.zeros(1 << n_bits, np.int64)
    cdef double[:, ::1] cells = np.zeros((1 << n_bits, 2 + residuals.shape[1]))
    cdef int32_t[::1] used = np.empty(n_rows + 1, np.int32)
    cdef const double[::1] squares = np.square(residuals).sum(axis=1)
    cdef Table table = Table(
        &slots[0], &cells[0, 0], &used[0], 0, cells.shape[1], (1 << n_bits) - 1, 64 - n_bits
    )
    scores = np.empty(levels.shape[0])
    cdef double[::1] out = scores
    with nogil:
        for j in range(levels.shape[0]):
            if table.width == 3:  # as a constant, so that the loop over outputs goes
                add_rows(&table, &levels[j, 0], &residuals[0, 0], &squares[0], n_rows, 3)
            else:
                add_rows(
                    &table, &levels[j, 0], &residuals[0, 0], &squares[0], n_rows, table.width
                )
            out[j] = take_score(&table, prior)
    return scores


cdef inline size_t slot_of(const Table* table, int64_t level) noexcept nogil:
    """Find a level's slot, or an empty one. At most half are in use."""
    cdef size_t slot = first_slot(level, table.shift)
    while table.levels[slot] != level and table.cells[slot * table.width] != 0:
        slot = (slot + 1) & table.mask
    table.levels[slot] = level
    return slot


cdef inline void add_rows(
    Table* table, const level_t* levels, const double* residuals, const double* squares,
    size_t n_rows, size_t width,
) noexcept nogil:
    cdef size_t i, k, slot, n_used = 0
    cdef double* cell
    for i in range(n_rows):
        if level_t is uint8_t:
            slot = levels[i]
        else:
            slot = slot_of(table, levels[i])
        cell = table.cells + slot * width
        table.used[n_used] = <int32_t>slot
        n_used += cell[0] == 0
        cell[0] += 1
        cell[1] += squares[i]
        for k in range(width - 2):
            cell[2 + k] += residuals[i * (width - 2) + k]
    table.n_used = n_used


cdef double take_score(Table* table, double prior) noexcept nogil:
    """Sum up the cells that are in use, and clear them."""
    cdef size_t i, k
    cdef double* cell
    cdef double n, excess, explained = 0, variance = 1
    for i in range(table.n_used):
        cell = table.cells + table.used[i] * table.width
        n, excess = cell[0], -cell[1]
        for k in range(2, table.width):
            excess += cell[k] * cell[k]
        explained += excess / (n + prior)
        variance += 2 * n * (n - 1) / ((n + prior) * (n + prior))
        for k in range(table.width):
            cell[k] = 0
    return explained / sqrt(variance)
