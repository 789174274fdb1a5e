# The declarations of csrc/api/explaining.h, which documents them.
from libc.stdint cimport int32_t, uint8_t

from .boosting.capi_boosting cimport fc_boosted_trees


cdef extern from "fastcommittee.h" nogil:
    ctypedef struct fc_tree_game:
        fc_boosted_trees trees
        const float* covers
        const int32_t* players
        const double* points
        const double* weights

    ctypedef struct fc_network_path:
        const void* network  # fc_network: capi.pxd, which declares it, imports this file
        const void* layers  # fc_fitted_layer
        const float* baseline
        const int32_t* groups
        size_t n_groups, n_steps

    ctypedef struct fc_explaining_kernels:
        size_t (*shapley_bytes)(const fc_boosted_trees*, size_t) noexcept nogil
        void (*add_shapley_values)(
            const fc_tree_game*, const uint8_t*, size_t, float*, void*
        ) noexcept nogil
        size_t (*path_floats)(const fc_network_path*) noexcept nogil
        void (*integrate_gradients)(
            const fc_network_path*, const float*, size_t, double*, float*
        ) noexcept nogil
