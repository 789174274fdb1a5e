"""A binned table laid out for histograms: tiles of a few columns, row by row.

A tile's histogram fits in the first cache, and its columns fill the lanes of the search.
"""

import numpy as np

from libc.math cimport sqrt
from libc.stdint cimport int64_t

from .capi_boosting cimport (
    FC_FEW_ROWS,
    FC_PAIR_STRIDE,
    FC_PRESENT_UP_TO,
    FC_PADDED_ROWS,
    FC_SINGLE_BIN,
    FC_UP_TO,
)

cdef int MISSING = 255
cdef size_t COPIED_ROWS = 1024  # that stay in the cache from one column to the next
# The histograms of so many leave the cache between levels. Fetching a parent's then takes
# longer than a tally of as many rows as there are bins.
cdef size_t MANY_TILES = 8
# A search by n rows costs about as much as one by (n / FEW_ROWS_FACTOR)^2 bins.
cdef double FEW_ROWS_FACTOR = 1.25


cdef size_t round_up(size_t n, size_t step) noexcept:
    return (n + step - 1) // step * step


cdef size_t padded_cell(size_t n_words) noexcept:
    if n_words > 8:
        return round_up(n_words, 16)
    return 2 if n_words <= 2 else 4 if n_words <= 4 else 8


cdef count_codes(const uint8_t[:, ::1] codes, const float[::1] weights):
    """Count the rows of positive weight, as columns x codes."""
    counts = np.zeros((codes.shape[0], MISSING + 1), np.int64)
    cdef int64_t[:, ::1] out = counts
    cdef const uint8_t[::1] is_counted = np.greater(weights, 0).view(np.uint8)
    cdef const uint8_t* column
    cdef int64_t* own
    cdef Py_ssize_t i, j
    with nogil:
        for j in range(codes.shape[0]):
            column, own = &codes[j, 0], &out[j, 0]
            for i in range(codes.shape[1]):
                own[column[i]] += is_counted[i]
    return counts


cdef class Tiles:
    """The codes (columns x rows) that trees of some outputs are grown on.

    ``weights`` is padded to a multiple of `ROW_MULTIPLE`. Rows of weight 0 have no say in
    the layout, and must never be tallied. ``signs`` are the columns' monotone constraints.
    A loss ``has_fixed_curvature`` if that is the same at any score and target.
    """

    def __cinit__(
        self,
        const uint8_t[:, ::1] codes not None,
        const float[::1] weights not None,
        is_category,
        signs,
        size_t n_outputs,
        size_t min_rows,
        bint has_fixed_curvature=False,
    ):
        self.memory, self.codes, self.weights = Memory(), codes, weights
        self.n_columns, self.n_rows = codes.shape[0], codes.shape[1]
        self.n_outputs, self.min_rows = n_outputs, min_rows
        if min(self.n_columns, self.n_rows, n_outputs, min_rows) < 1 or self.n_rows > MAX_ROWS:
            raise ValueError(f"Trees need a column, an output and 1 to {MAX_ROWS:,} rows.")
        if <size_t>weights.shape[0] != round_up(self.n_rows, FC_PADDED_ROWS) or np.any(
            weights[self.n_rows:]
        ):
            raise ValueError(f"The weights must be padded with 0 to a multiple of {ROW_MULTIPLE}.")
        if not len(is_category) == len(signs) == codes.shape[0]:
            raise ValueError(f"Expected a kind and a sign for each of {self.n_columns} columns.")
        self.is_constrained = np.any(signs)
        if self.is_constrained and (n_outputs > 1 or np.any(np.logical_and(signs, is_category))):
            raise ValueError("Only numbers can be monotone, and only in one output.")
        self.lay_out_cells(has_fixed_curvature)

        counts = count_codes(codes, weights)
        n_bins = self.describe(counts, is_category, signs)
        # A tile is searched to its longest column's end, so like goes with like.
        order = np.lexsort((n_bins, is_category)).astype(np.int32)
        order = order[np.count_nonzero(counts, axis=1)[order] > 1]
        self.n_tiles = (len(order) + FC_TILE_WIDTH - 1) // FC_TILE_WIDTH
        self.tiles = <Tile*>self.memory.zeros(self.n_tiles, sizeof(Tile))
        for i, columns in enumerate(np.array_split(order, self.n_tiles) if len(order) else ()):
            self.lay_out(&self.tiles[<size_t>i], columns, n_bins[columns].max())

    cdef void lay_out_cells(self, bint has_fixed_curvature) except *:
        """Give the rows' count a word of its own, unless it is not needed or h can serve."""
        weights = np.asarray(self.weights)
        self.first_row = np.argmax(weights > 0)
        are_alike = has_fixed_curvature and np.all(
            (weights == 0) | (weights == weights[self.first_row])
        )
        has_count = self.min_rows > 1 and not are_alike
        self.count_word = 2 * self.n_outputs if has_count else 0
        self.cell_size = padded_cell(2 * self.n_outputs + has_count)

    cdef object describe(self, counts, is_category, signs):
        """Fill in the columns, and return their numbers of bins, the missing one included."""
        below = counts[:, :MISSING].cumsum(axis=1)
        medians = np.argmax(2 * below >= below[:, MISSING - 1:], axis=1)
        has_missing = counts[:, MISSING] > 0
        self.columns = <Column*>self.memory.zeros(self.n_columns, sizeof(Column))
        cdef size_t j
        for j in range(self.n_columns):
            self.columns[j] = Column(1 << FC_UP_TO, np.sign(signs[j]), medians[j])
            if is_category[j]:
                self.columns[j].scans = 1 << FC_SINGLE_BIN
            elif has_missing[j]:
                self.columns[j].scans |= 1 << FC_PRESENT_UP_TO
                self.columns[j].median = -1
        return np.argmax(below, axis=1) + 2

    cdef void lay_out(self, Tile* tile, const int32_t[::1] columns, size_t n_bins) except *:
        cdef size_t i, j, first = 0, width = columns.shape[0], size = self.cell_size
        cdef uint8_t* bins = <uint8_t*>self.memory.zeros(self.n_rows + FC_TILE_WIDTH, width)
        cdef const uint8_t* column
        n_bins = round_up(n_bins * size, 16) // size
        # An odd number of cache lines, so that the columns fall in different sets.
        tile.c = fc_tile(
            bins, width, n_bins, size, FC_PAIR_STRIDE if size == 2 else n_bins * size | 16
        )
        tile.histogram_size = (n_bins + 1) * size * FC_TILE_WIDTH
        self.histogram_size += tile.histogram_size
        self.tallies_size = max(self.tallies_size, tile.c.stride * FC_TILE_WIDTH)
        for j in range(width):
            tile.columns[j], tile.signs[j] = columns[j], self.columns[columns[j]].sign
            tile.scans |= self.columns[columns[j]].scans
        if not tile.scans >> FC_SINGLE_BIN & 1:
            tile.few_rows = min(<size_t>(FEW_ROWS_FACTOR * sqrt(n_bins)), <size_t>FC_FEW_ROWS)
        tile.fresh_rows = tile.few_rows
        if self.n_tiles >= MANY_TILES:
            tile.fresh_rows = max(tile.few_rows, n_bins)
        with nogil:
            while first < self.n_rows:
                for j in range(width):
                    column = &self.codes[columns[j], 0]
                    for i in range(first, min(first + COPIED_ROWS, self.n_rows)):
                        bins[i * width + j] = <uint8_t>(column[i] + 1)
                first += COPIED_ROWS

    cdef fc_test test_of(self, int32_t column, fc_scan scan, int candidate) noexcept nogil:
        """Say in codes which rows a candidate sends right."""
        cdef int code = <uint8_t>(candidate - 1)
        if scan == FC_SINGLE_BIN:
            return fc_test(column, code, code)
        if scan == FC_PRESENT_UP_TO or self.columns[column].median >= candidate:
            return fc_test(column, candidate, MISSING)
        return fc_test(column, candidate, MISSING - 1)


ROW_MULTIPLE = FC_PADDED_ROWS
MAX_ROWS = 1 << 28  # each row's cell may be rounded up by 1, and their sum must fit
