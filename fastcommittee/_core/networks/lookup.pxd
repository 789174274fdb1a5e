from libc.stdint cimport int32_t

from .capi_lookup cimport fc_lookup, fc_lookup_column


cdef class Lookup:
    cdef fc_lookup c
    cdef readonly Py_ssize_t width
    cdef int32_t* value_columns
    cdef float* jumps
    cdef fc_lookup_column* columns
    cdef int32_t* inputs
    cdef float* shares

    cdef void add_entry(self, int32_t input, float share) noexcept
    cdef read_values(self, layout)
    cdef read_jumps(self, layout)
    cdef read_columns(self, layout)
    cdef check_inputs(self)
    cdef point(self, fc_lookup* view, rows)
