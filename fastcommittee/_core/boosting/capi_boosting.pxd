# The declarations of csrc/api/boosting.h, which documents them.
from libc.stdint cimport int32_t, uint8_t, uint16_t, uint32_t, uint64_t

from ..capi_losses cimport fc_loss


cdef extern from "fastcommittee.h" nogil:
    enum:
        FC_TILE_WIDTH
        FC_PADDED_ROWS
        FC_BLOCK_ROWS
        FC_ROWS_AHEAD
        FC_MAX_LEVELS
        FC_FEW_ROWS
        FC_PAIR_STRIDE

    ctypedef struct fc_boosting_rows:
        const float* targets
        const float* weights
        const float* validation_weights
        float* scores
        float* gradients
        float* hessians
        size_t n_rows, n_outputs, stride

    ctypedef struct fc_loss_sums:
        double loss, validation_loss, gradient, hessian

    ctypedef struct fc_tile:
        const uint8_t* bins
        size_t n_columns, n_bins, cell_size, stride

    ctypedef enum fc_scan:
        FC_UP_TO, FC_PRESENT_UP_TO, FC_SINGLE_BIN, FC_N_SCANS

    ctypedef struct fc_gain_rule:
        size_t n_outputs
        float l2
        size_t count_word
        float min_count
        const float* signs
        float lower, upper

    ctypedef struct fc_test:
        int32_t column, low, high

    ctypedef struct fc_boosted_trees:
        const fc_test* tests
        const float* values
        size_t n_trees, n_outputs, depth
        int is_symmetric

    ctypedef struct fc_boosting_kernels:
        fc_loss_sums (*differentiate)(fc_loss, float, const fc_boosting_rows*) noexcept nogil
        void (*quantize)(const fc_boosting_rows*, float, float, size_t, int32_t*) noexcept nogil
        size_t (*sample)(const float*, size_t, uint32_t, uint64_t, uint16_t*) noexcept nogil
        size_t (*partition)(fc_test, const uint8_t*, uint16_t*, size_t, uint16_t*) noexcept nogil
        void (*tally)(
            const fc_tile*, const int32_t*, const uint16_t*, size_t, int32_t*
        ) noexcept nogil
        void (*cumulate)(
            const fc_tile*, int32_t*, size_t, size_t, int32_t*, int32_t*
        ) noexcept nogil
        void (*cumulate_few)(
            const fc_tile*, const int32_t*, const uint32_t*, size_t, float*, int32_t*
        ) noexcept nogil
        void (*add_gains)(
            const fc_tile*, const fc_gain_rule*, const int32_t*, fc_scan, size_t, size_t, float*
        ) noexcept nogil
        void (*add_steps)(const fc_tile*, const float*, float*, double*) noexcept nogil
        void (*climb_steps)(const fc_tile*, double*, float*) noexcept nogil
        void (*take_best)(const fc_tile*, float*, float*, float*) noexcept nogil
        void (*find_leaves)(
            const fc_boosted_trees*, const uint8_t*, size_t, size_t, uint16_t*
        ) noexcept nogil
        void (*sum_by_leaf)(const fc_boosting_rows*, const uint16_t*, double*) noexcept nogil
        void (*add_values)(
            const fc_boosted_trees*, const uint16_t*, size_t, float*, size_t
        ) noexcept nogil
        void (*add_trees)(
            const fc_boosted_trees*, const uint8_t*, size_t, size_t, float*, size_t
        ) noexcept nogil
