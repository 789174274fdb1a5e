# The declarations of csrc/fastcommittee.h, which documents them.
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t

from .tables.capi_binning cimport fc_binning_kernels
from .boosting.capi_boosting cimport fc_boosting_kernels
from .networks.capi_lookup cimport fc_lookup
from .capi_explaining cimport fc_explaining_kernels
from .capi_losses cimport fc_loss
from .mixtures.capi_mixture cimport fc_mixture_kernels
from .trees.capi_stump cimport fc_stump_kernels
from .trees.capi_tree cimport fc_tree_kernels


cdef extern from "fastcommittee.h" nogil:
    enum:
        FC_MAX_ISAS
        FC_LANE_GROUPS
        FC_QUARTET

    ctypedef struct fc_array_kernels:
        void (*softmax_float)(const float*, size_t, size_t, float*) noexcept nogil
        void (*softmax_double)(const double*, size_t, size_t, double*) noexcept nogil

    ctypedef struct fc_alias:
        uint32_t threshold
        int32_t alias

    ctypedef struct fc_sampling_kernels:
        void (*shuffle)(uint64_t*, int32_t*, size_t) noexcept nogil
        void (*draw_uniform)(uint64_t*, size_t, int32_t*, size_t) noexcept nogil
        double (*largest_weight)(const double*, size_t) noexcept nogil
        void (*build_alias)(
            const double*, size_t, double, fc_alias*, int32_t*
        ) noexcept nogil
        void (*draw_alias)(
            uint64_t*, const fc_alias*, size_t, int32_t*, size_t
        ) noexcept nogil

    ctypedef enum fc_unit:
        FC_IDENTITY, FC_LOGISTIC, FC_TANH, FC_RELU, FC_SILU, FC_EXP, FC_SOFTMAX

    ctypedef enum fc_method:
        FC_PLAIN, FC_MOMENTUM, FC_SGD, FC_ADAM

    ctypedef struct fc_layer:
        size_t first_input, n_inputs, first_output, n_outputs
        size_t weights, stride, biases

    ctypedef struct fc_network:
        const fc_layer* layers
        size_t n_layers, n_features, n_units, n_targets
        size_t n_weights, scales, n_parameters
        fc_unit hidden, output
        fc_loss loss
        float loss_parameter
        int is_turned

    ctypedef struct fc_inputs:
        const char* values
        ptrdiff_t row_step, column_step
        int is_double
        const int64_t* row_starts
        const int32_t* columns
        int stays_sparse, outgrows_cache
        const int32_t* features
        const fc_lookup* lookup

    ctypedef struct fc_targets:
        const int32_t* labels
        float on, off
        const float* values
        const float* weights
        const float* output_weights

    ctypedef struct fc_rule:
        fc_method method
        int nesterov
        float momentum, alpha, weight_decay, dropout
        double beta_1, beta_2
        float epsilon, scale_rate
        const float* mask

    ctypedef struct fc_learner:
        float* parameters
        float* velocity
        float* second_moment
        float correction_1, correction_2, rate
        uint64_t random
        fc_inputs inputs
        const int32_t* order
        double loss, squares

    ctypedef struct fc_coasting:
        double fading, travel

    ctypedef struct fc_arrears:
        double scale
        float keep
        int32_t n_steps
        int32_t* met
        fc_coasting* coasting

    ctypedef struct fc_drift:
        double ww, wv, vw, vv
        int32_t until

    ctypedef struct fc_products:
        double ww, wv, vv

    ctypedef struct fc_debts:
        int32_t n_steps
        int32_t* reached
        fc_drift* drifts
        int32_t* met
        size_t n_met
        fc_products others

    ctypedef struct fc_fitted_layer:
        const float* weights
        const float* biases

    ctypedef struct fc_fitted:
        const fc_fitted_layer* layers
        const int32_t* features
        const float* table

    ctypedef struct fc_readout:
        size_t first_unit
        int normalise, negates
        size_t member_step
        void* out
        int is_double

    ctypedef struct fc_totals:
        double loss, weight

    ctypedef struct fc_work:
        float* memory
        size_t block_rows

    ctypedef struct fc_network_kernels:
        size_t (*block_work)(
            const fc_network*, const fc_inputs*, size_t, int
        ) noexcept nogil
        size_t (*one_network_work)(const fc_network*) noexcept nogil
        size_t (*lanes_work)(const fc_network*, const fc_rule*, size_t) noexcept nogil
        fc_totals (*gradient)(
            const fc_network*, const fc_rule*, fc_learner*, const fc_targets*,
            const int32_t*, size_t, int, float*, fc_work
        ) noexcept nogil
        double (*update)(
            const fc_network*, const fc_rule*, fc_learner*, float*, double
        ) noexcept nogil
        void (*prefetch_batch)(
            const fc_network*, const fc_learner*, const fc_targets*, const int32_t*, size_t
        ) noexcept nogil
        fc_totals (*evaluate)(
            const fc_network*, const float*, const fc_inputs*, const fc_targets*,
            const int32_t*, size_t, float*, fc_work
        ) noexcept nogil
        void (*predict)(
            const fc_network*, const fc_fitted*, size_t, const fc_inputs*,
            size_t, size_t, const fc_readout*, fc_work
        ) noexcept nogil
        size_t (*table_size)(const fc_network*, const fc_lookup*) noexcept nogil
        void (*tabulate)(
            const fc_network*, const fc_lookup*, const float*, float*
        ) noexcept nogil
        void (*train_one_network)(
            const fc_network*, const fc_rule*, fc_learner*, const fc_targets*,
            size_t, float*
        ) noexcept nogil
        void (*train_lanes)(
            const fc_network*, const fc_rule*, fc_learner**, size_t, size_t,
            const fc_targets*, size_t, float*
        ) noexcept nogil
        void (*train_sparse_linear)(
            const fc_network*, const fc_rule*, fc_learner*, const fc_targets*,
            size_t, size_t, fc_arrears*, float*
        ) noexcept nogil
        void (*pay_arrears)(const fc_network*, fc_learner*, fc_arrears*) noexcept nogil
        void (*meet_columns)(
            const fc_network*, const fc_rule*, fc_learner*, const int32_t*, size_t, fc_debts*
        ) noexcept nogil
        double (*update_met)(
            const fc_network*, const fc_rule*, fc_learner*, float*, double, fc_debts*
        ) noexcept nogil
        void (*pay_debts)(
            const fc_network*, const fc_rule*, fc_learner*, fc_debts*
        ) noexcept nogil

    ctypedef struct fc_kernels:
        const char* name
        size_t lanes
        const fc_array_kernels* arrays
        const fc_binning_kernels* binning
        const fc_tree_kernels* tree
        const fc_network_kernels* network
        const fc_sampling_kernels* sampling
        const fc_boosting_kernels* boosting
        const fc_mixture_kernels* mixture
        const fc_stump_kernels* stump
        const fc_explaining_kernels* explaining

    size_t fc_available_kernels(const fc_kernels** tables)
