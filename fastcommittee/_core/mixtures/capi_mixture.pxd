# The declarations of csrc/api/mixture.h, which documents them. capi.pxd reads this
# file, so those that need the network's types are in descent.pyx.
cdef extern from "fastcommittee.h" nogil:
    enum:
        FC_ROW_MULTIPLE
        FC_EM_BLOCK

    ctypedef struct fc_tree:
        const size_t* starts
        size_t n_gates, n_branches, n_leaves

    ctypedef struct fc_span:
        size_t first, n, step

    ctypedef struct fc_linear:
        const double* weights
        const double* x
        size_t n_models, n_outputs, n_inputs

    ctypedef struct fc_family:
        size_t n_variables
        bint has_dispersion, has_labels, is_glm

    ctypedef struct fc_responses:
        const fc_family* family
        const double* targets
        const double* offsets
        size_t step

    ctypedef struct fc_deviances:
        double* values
        double* slopes
        double* curvatures

    ctypedef struct fc_statistics:
        double* values
        double* gradients
        double* moments

    ctypedef struct fc_mixture_kernels:
        const fc_family* (*find_family)(const char*) noexcept nogil
        void (*scores)(const fc_linear*, fc_span, double*) noexcept nogil
        void (*log_paths)(
            const fc_tree*, const fc_linear*, fc_span, double*
        ) noexcept nogil
        double (*expect)(
            const fc_tree*, const fc_linear*, const fc_linear*, const double*,
            const fc_responses*, const double*, fc_span, double*, double*
        ) noexcept nogil
        void (*deviances)(
            const fc_responses*, const double*, fc_span, fc_deviances
        ) noexcept nogil
        void (*glm_statistics)(
            const fc_linear*, const fc_responses*, const double*, fc_span, fc_statistics,
            double*
        ) noexcept nogil
        void (*gaussian_statistics)(
            const fc_linear*, const double*, const double*, fc_span, fc_statistics,
            double*
        ) noexcept nogil
        void (*softmax_statistics)(
            const fc_linear*, const double*, const double*, fc_span, fc_statistics,
            double*
        ) noexcept nogil
