# The declarations of csrc/api/mixture.h, which documents them. capi.pxd reads this
# file, so those that need the network's types are in mixture_descent.pyx.
cdef extern from "fastcommittee.h" nogil:
    enum:
        FC_ROW_MULTIPLE
        FC_EM_BLOCK

    ctypedef struct fc_tree:
        const size_t* branching
        size_t depth, n_branches, n_leaves

    ctypedef struct fc_span:
        size_t first, n, step

    ctypedef struct fc_linear:
        const double* weights
        const double* x
        size_t n_models, n_outputs, n_inputs

    ctypedef struct fc_statistics:
        double* values
        double* gradients
        double* moments

    ctypedef struct fc_mixture_kernels:
        void (*scores)(const fc_linear*, fc_span, double*) noexcept nogil
        void (*log_paths)(
            const fc_tree*, const fc_linear*, fc_span, double*
        ) noexcept nogil
        double (*expect)(
            const fc_tree*, const fc_linear*, const fc_linear*, const double*,
            const double*, const double*, fc_span, double*, double*
        ) noexcept nogil
        void (*gaussian_statistics)(
            const fc_linear*, const double*, const double*, fc_span, fc_statistics,
            double*
        ) noexcept nogil
        void (*softmax_statistics)(
            const fc_linear*, const double*, const double*, fc_span, fc_statistics,
            double*
        ) noexcept nogil
