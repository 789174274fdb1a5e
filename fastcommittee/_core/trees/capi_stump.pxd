# The declarations of csrc/api/stump.h, which documents them.
from libc.stdint cimport int32_t, int64_t, uint8_t


cdef extern from "fastcommittee.h" nogil:
    enum:
        FC_BINNED_GROUP
        FC_CLASS_STRIDE

    ctypedef struct fc_split_task:
        const int32_t* labels
        const double* weights
        const double* totals
        size_t n_rows, n_classes
        int by_gini
        double tolerance

    ctypedef struct fc_split:
        double score
        size_t feature, cut

    ctypedef struct fc_stump_kernels:
        void (*search_binned)(
            const fc_split_task*, const uint8_t*, const uint8_t*, size_t, double*, fc_split*
        ) noexcept nogil
        void (*search_sorted)(
            const fc_split_task*, const int32_t*, const uint8_t*, const int64_t*, size_t,
            double*, fc_split*
        ) noexcept nogil
        void (*sum_leaves)(
            const double*, size_t, const int32_t*, const double*, const double*, size_t,
            size_t, double*
        ) noexcept nogil
        void (*reweight)(double*, const double*, double, double, size_t, double*) noexcept nogil
