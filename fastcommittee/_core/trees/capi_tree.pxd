# The declarations of csrc/api/tree.h, which documents them.
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t


cdef extern from "fastcommittee.h" nogil:
    enum:
        FC_LEAF
        FC_SET_BYTES
        FC_PREFIX_STRIDE
        FC_MAX_PENDING

    ctypedef enum fc_split_kind:
        FC_MISSING_LEFT, FC_MISSING_RIGHT, FC_LEVEL_SET

    ctypedef enum fc_criterion:
        FC_GINI, FC_ENTROPY, FC_VARIANCE, FC_DEVIANCE

    ctypedef struct fc_tree_task:
        const uint8_t* codes
        const double* thresholds
        const int64_t* starts
        const uint8_t* is_category
        const int32_t* columns
        const double* targets
        size_t n_rows, n_features, n_outputs
        size_t max_depth, min_leaf, max_features
        fc_criterion criterion
        bint is_random

    ctypedef struct fc_growing_tree:
        int32_t* features
        int32_t* children
        double* thresholds
        uint8_t* kinds
        uint8_t* level_sets
        double* values
        double* gains
        size_t n_nodes, n_sets, n_values, max_sets, max_values

    ctypedef struct fc_sample:
        int32_t row, label
        double weight

    ctypedef struct fc_node_span:
        uint32_t first, end, depth, node

    ctypedef struct fc_grower:
        fc_sample* samples
        fc_sample* spare
        uint8_t* codes
        uint8_t* best_codes
        double* deviations
        double* histogram
        double* prefixes
        double* totals
        double* masses
        int32_t* present
        int32_t* pure_rows
        int32_t* order
        fc_node_span* constant_in
        fc_node_span pending[FC_MAX_PENDING]
        size_t n_pending
        uint64_t random

    ctypedef struct fc_node:
        double threshold
        uint32_t child, test

    ctypedef struct fc_fitted_tree:
        const fc_node* nodes
        const uint8_t* level_sets
        const int32_t* columns

    ctypedef struct fc_tree_kernels:
        int (*grow)(const fc_tree_task*, fc_grower*, fc_growing_tree*, size_t) noexcept nogil
        void (*find_leaves)(
            const fc_fitted_tree*, const double*, size_t, size_t, int, int32_t*
        ) noexcept nogil
        void (*add_leaves)(
            const int32_t*, size_t, const int32_t*, const double*, size_t, double*
        ) noexcept nogil
