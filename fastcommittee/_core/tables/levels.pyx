"""Levels that are any whole numbers: finding their places, and scoring what they explain."""

cimport cython

import numpy as np

from libc.math cimport sqrt
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

ctypedef fused level_t:
    uint8_t
    int64_t

cdef enum:
    AT_ONCE = 64  # keys that are looked up together

cdef Py_ssize_t MAX_ROWS = 1 << 24, MAX_KEYS = 1 << 30
# A thread that gives up the GIL may wait far longer for it than so few keys take.
cdef Py_ssize_t FEW_KEYS = 256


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
        cdef Py_ssize_t first = 0, n = keys.shape[0]
        with nogil:
            while first < n:
                self.fill_places(&keys[first], min(<Py_ssize_t>AT_ONCE, n - first), &out[first])
                first += AT_ONCE
        return places

    cdef void fill_places(self, const int64_t* keys, Py_ssize_t n, int32_t* places) noexcept nogil:
        """Try the first slots of all with no branch, so that their cache misses overlap."""
        cdef Py_ssize_t[AT_ONCE] unsettled
        cdef Py_ssize_t i, n_unsettled = 0
        cdef int32_t found
        cdef bint is_empty
        for i in range(n):
            places[i] = self.slots[first_slot(keys[i], self.shift)]
        for i in range(n):
            found, is_empty = places[i], places[i] == 0
            places[i] = found - 1 + is_empty * (self.n_keys + 1)
            unsettled[n_unsettled] = i
            n_unsettled += (self.distinct[found - 1 + is_empty] != keys[i]) & (not is_empty)
        for i in range(n_unsettled):
            found = self.find(keys[unsettled[i]])[0]
            places[unsettled[i]] = found - 1 if found else self.n_keys


@cython.final
cdef class CrossCodes:
    """The code of each combination of levels, for many crosses. Threads may share it.

    A cross is some factors, its keys, and a code for each key and last for any other. A key
    holds the level of the cross's factor i in ``level_bits`` bits, i places up.
    """

    cdef list crosses
    cdef int level_bits
    cdef Py_ssize_t n_factors

    def __cinit__(self, crosses, int level_bits):
        self.level_bits = level_bits
        self.crosses = [CrossTable(*cross) for cross in crosses]
        for factors, _, _ in crosses:
            if min(factors) < 0 or not 0 < level_bits * len(factors) < 64:
                raise ValueError("A cross's factors do not fit in a key.")
            self.n_factors = max(self.n_factors, max(factors) + 1)

    def fill(self, const int64_t[:, ::1] levels not None, uint8_t[:, :] codes not None):
        """Write crosses x rows, given the levels as factors x rows."""
        cdef Py_ssize_t j, n_rows = levels.shape[1]
        cdef CrossTable cross
        if levels.shape[0] < self.n_factors or (
            (codes.shape[0], codes.shape[1]) != (len(self.crosses), n_rows)
        ):
            raise ValueError("The levels or the codes do not fit the crosses.")
        for j, cross in enumerate(self.crosses):
            if n_rows < FEW_KEYS:
                cross.fill(levels, self.level_bits, &codes[j, 0], codes.strides[1])
            else:
                with nogil:
                    cross.fill(levels, self.level_bits, &codes[j, 0], codes.strides[1])


@cython.final
@cython.internal
cdef class CrossTable:
    cdef KeyIndex index
    cdef const int32_t[::1] factors
    cdef const uint8_t[::1] codes

    def __cinit__(self, factors, keys, codes):
        self.index, self.codes = KeyIndex(keys), codes
        self.factors = np.array(factors, np.int32)
        if self.codes.shape[0] != self.index.n_keys + 1:
            raise ValueError("A cross needs a code for each distinct key, and one more.")

    cdef void fill(
        self, const int64_t[:, ::1] levels, int level_bits, uint8_t* out, Py_ssize_t step
    ) noexcept nogil:
        cdef Py_ssize_t i, k, n, first = 0
        cdef uint64_t[AT_ONCE] keys
        cdef int32_t[AT_ONCE] places
        while first < levels.shape[1]:
            n = min(<Py_ssize_t>AT_ONCE, levels.shape[1] - first)
            for i in range(n):
                keys[i] = 0
                for k in range(self.factors.shape[0]):
                    keys[i] |= <uint64_t>levels[self.factors[k], first + i] << level_bits * k
            self.index.fill_places(<const int64_t*>keys, n, places)
            for i in range(n):
                out[(first + i) * step] = self.codes[places[i]]
            first += n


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
