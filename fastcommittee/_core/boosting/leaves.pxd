cimport cython
from libc.stdint cimport uint16_t

from .capi_boosting cimport fc_boosted_trees, fc_boosting_rows
from .levels cimport LevelGrower
from ..memory cimport Memory


cdef struct Residual:
    float value, weight


@cython.final
cdef class Leaves:
    cdef Memory memory
    cdef LevelGrower grower
    cdef double rate, max_step, quantile, reach, least_curvature
    cdef float prior
    cdef size_t n_leaves, n_sums
    cdef uint16_t* of_rows  # the leaf that the tests lead each row to
    cdef size_t* owners  # for each leaf, the one whose value it has
    cdef double* block_sums  # blocks x leaves x n_sums
    cdef double* sums  # nodes x n_sums
    cdef double* lower
    cdef double* upper
    cdef Residual* residuals  # leaf by leaf
    cdef Residual* spare  # as many, for a search to overwrite
    cdef size_t* ends  # of each leaf's residuals
    cdef const fc_boosted_trees* tree

    cdef void fit(self, const fc_boosted_trees* tree, float* values, float* covers) noexcept nogil
    cdef void sum_block(self, size_t block) noexcept nogil
    cdef void find_owners(self) noexcept nogil
    cdef void sum_leaves(self, float* covers) noexcept nogil
    cdef bint takes_quantile(self, size_t leaf) noexcept nogil
    cdef void gather_residuals(self) noexcept nogil
    cdef void aim_at_quantile(self, size_t leaf) noexcept nogil
    cdef void hand_down_bounds(self) noexcept nogil
    cdef double value_of(self, size_t node, size_t output) noexcept nogil
