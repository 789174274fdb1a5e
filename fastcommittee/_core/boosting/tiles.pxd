from libc.stdint cimport int32_t, uint8_t

from .capi_boosting cimport FC_TILE_WIDTH, fc_test, fc_tile, fc_scan
from ..memory cimport Memory


cdef struct Tile:
    fc_tile c
    size_t histogram_size
    size_t few_rows  # up to which a node is searched by its rows, and not by its bins
    size_t fresh_rows  # up to which it keeps no histogram for its children
    int scans  # a bit for each fc_scan that any of its columns takes
    int32_t columns[FC_TILE_WIDTH]
    float signs[FC_TILE_WIDTH]


cdef struct Column:
    int scans, sign
    int median  # the code that stands in for a missing value, if training saw none; or -1


cdef class Tiles:
    cdef Memory memory
    cdef const uint8_t[:, ::1] codes
    cdef const float[::1] weights
    cdef Tile* tiles
    cdef Column* columns
    cdef readonly size_t n_tiles, n_rows, n_columns, n_outputs
    cdef size_t min_rows, cell_size
    cdef size_t count_word, first_row  # that word is alike in all rows that count, as this one does
    cdef size_t histogram_size, tallies_size  # in words: of all the tiles, and of the largest
    cdef bint is_constrained

    cdef void lay_out_cells(self, bint has_fixed_curvature) except *
    cdef object describe(self, counts, is_category, signs)
    cdef void lay_out(self, Tile* tile, const int32_t[::1] columns, size_t n_bins) except *
    cdef fc_test test_of(self, int32_t column, fc_scan scan, int candidate) noexcept nogil
