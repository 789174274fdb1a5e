# The declarations of csrc/api/binning.h, which documents them.
from libc.stdint cimport uint8_t


cdef extern from "fastcommittee.h" nogil:
    enum:
        FC_MAX_BINS
        FC_MISSING
        FC_BIN_RUN
        FC_BIN_TABLE

    ctypedef struct fc_binning_kernels:
        void (*bin_float)(const float*, ptrdiff_t, size_t, const float*, uint8_t*) noexcept nogil
        void (*bin_double)(
            const double*, ptrdiff_t, size_t, const double*, uint8_t*
        ) noexcept nogil
