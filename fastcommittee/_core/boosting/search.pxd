cimport cython
from libc.stdint cimport int32_t, uint32_t, uint64_t

from .capi_boosting cimport fc_boosting_kernels, fc_gain_rule, fc_scan, fc_tile
from ..memory cimport Memory
from .tiles cimport Tile, Tiles


cdef struct Choice:
    float gain
    size_t tile, lane, candidate
    fc_scan scan


cdef struct Sums:  # of a node's cells in one tile, up to each of its candidates
    fc_tile c  # whose bins are those candidates
    const int32_t* histogram
    const float* edges  # the bin that each stands for in each lane, or NULL if it is its own


cdef struct Workspace:
    float* gains  # scans x candidates x lanes
    double* steps  # likewise: how the gains of the nodes of few rows change at each bin
    bint has_steps
    # Of one node that keeps no histogram:
    float* own_gains
    float* edges
    int32_t* histogram


@cython.final
cdef class SplitSearch:
    cdef const fc_boosting_kernels* kernels
    cdef Memory memory
    cdef Tiles table
    cdef Workspace** workspaces  # one for each worker
    cdef size_t n_drawn_tiles, n_drawn_columns, n_offered
    cdef int32_t* tiles  # the first of which were drawn for the tree in hand
    cdef int32_t* offered  # their columns
    cdef bint* is_drawn  # for each column, in the level in hand

    cdef void draw_tiles(self, uint64_t* random) noexcept nogil
    cdef void draw_columns(self, uint64_t* random) noexcept nogil
    cdef Sums sum_few_rows(
        self, size_t tile, const int32_t* cells, const uint32_t* rows, size_t n, size_t worker
    ) noexcept nogil
    cdef Choice best_of_node(
        self, size_t tile, const Sums* sums, const fc_gain_rule* rule, size_t worker
    ) noexcept nogil
    cdef void pool_gains(
        self, size_t tile, const Sums* sums, const fc_gain_rule* rule, size_t worker
    ) noexcept nogil
    cdef Choice best_of_pool(self, size_t tile, size_t worker) noexcept nogil
    cdef Choice take_best(self, size_t tile, const fc_tile* candidates, float* gains) noexcept nogil
    cdef size_t place_among(self, const Sums* sums, Choice choice) noexcept nogil
