# The declarations of csrc/api/lookup.h, which documents them.
from libc.stdint cimport int32_t, uint16_t


cdef extern from "fastcommittee.h" nogil:
    ctypedef struct fc_compact_rows:
        const float* values
        const void* places
        const uint16_t* codes
        size_t n_values, n_places, n_codes
        float place_unit

    ctypedef struct fc_lookup_column:
        size_t column, first, size
        int32_t blank

    ctypedef struct fc_lookup:
        fc_compact_rows rows
        const int32_t* value_columns
        const float* thresholds
        const float* below
        const float* above
        const fc_lookup_column* columns
        size_t n_values, n_jumps, n_columns, n_entries, n_leading
        const int32_t* inputs
        const float* shares
