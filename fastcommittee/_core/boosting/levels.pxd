cimport cython
from libc.stdint cimport int32_t, uint16_t, uint32_t, uint64_t

from .capi_boosting cimport (
    fc_boosting_kernels,
    fc_boosting_rows,
    fc_gain_rule,
    fc_test,
)
from ..worker_pool cimport WorkerPool
from ..memory cimport Memory
from .search cimport Choice, SplitSearch, Sums
from .tiles cimport Tiles


cdef enum:
    ROOT = 1


cdef inline double clip(double x, double lower, double upper) noexcept nogil:
    return min(max(x, lower), upper)


cdef struct Node:
    size_t n_rows
    size_t slot  # of its histograms
    float lower, upper  # the bounds on its value, under monotone constraints
    bint is_open  # to being split
    bint is_tallied  # or else its histogram is its parent's, less its sibling's
    bint is_split  # or else all its rows go to its right child
    fc_test test


cdef struct Span:
    uint32_t start, n_rows


@cython.final
cdef class LevelGrower:
    cdef const fc_boosting_kernels* kernels
    cdef Memory memory
    cdef Tiles table
    cdef SplitSearch search
    cdef WorkerPool pool
    cdef size_t depth, block_rows, n_blocks, n_shards
    cdef bint is_symmetric
    cdef double l2
    cdef uint32_t share

    cdef Node* nodes  # node i has the children 2 i and 2 i + 1, and the root is 1
    cdef int32_t* cells
    cdef uint16_t* lists  # each block's rows, node by node
    cdef Span* spans  # blocks x nodes above the leaves: their places in the lists
    cdef int32_t** histograms  # for each tile, slots x its size
    cdef int32_t* shard_tallies  # pairs of siblings x tiles x shards
    cdef Choice* choices  # drawn tiles x the nodes of a level
    cdef uint32_t* few_rows  # nodes above the leaves x FC_FEW_ROWS, of those with no more
    # For each worker:
    cdef int32_t* tallies
    cdef uint16_t* spare

    # Of the tree in hand:
    cdef const fc_boosting_rows* blocks
    cdef double gradient_scale, hessian_scale
    cdef uint64_t random
    cdef size_t level_start, n_slots
    cdef bint is_sharded

    cdef void allocate(self) except *
    cdef void grow(
        self, const fc_boosting_rows* blocks, double gradient_sum, double hessian_sum,
        uint64_t seed, fc_test* tests, float* gains,
    ) noexcept nogil
    cdef void plant(self) noexcept nogil
    cdef void list_rows(self, size_t block) noexcept nogil
    cdef void list_if_few(self, size_t node) noexcept nogil
    cdef void search_level(self) noexcept nogil
    cdef void tally_shard(self, size_t shard, size_t tile) noexcept nogil
    cdef void tally(self, size_t tile, size_t block, size_t node, int32_t* tallies) noexcept nogil
    cdef void search_tile(self, size_t drawn, size_t worker) noexcept nogil
    cdef void build_histograms(self, size_t tile, size_t node, size_t worker) noexcept nogil
    cdef void make_histogram(
        self, size_t tile, size_t node, size_t worker, int32_t* histogram, int32_t* parent
    ) noexcept nogil
    cdef bint is_tallied(self, size_t tile, size_t node) noexcept nogil
    cdef Sums sums_of(self, size_t tile, size_t node, size_t worker) noexcept nogil
    cdef Choice best_choice(self, size_t place) noexcept nogil
    cdef double split(self, size_t node, Choice choice) noexcept nogil
    cdef void bound_children(self, size_t node, const Sums* sums, Choice choice) noexcept nogil
    cdef void partition(self, size_t block, size_t worker) noexcept nogil
    cdef void open_children(self, size_t node) noexcept nogil
    cdef fc_test test_of(self, Choice choice) noexcept nogil
    cdef fc_gain_rule rule_of(self, size_t tile, size_t node) noexcept nogil
    cdef int32_t* histogram_of(self, size_t tile, size_t node) noexcept nogil
    cdef int32_t* shard_tallies_of(self, size_t tile, size_t node) noexcept nogil
    cdef Span* span_of(self, size_t block, size_t node) noexcept nogil
    cdef size_t count_rows(self, size_t node) noexcept nogil
