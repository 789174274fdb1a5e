from libc.stdint cimport int32_t

from ..capi cimport fc_inputs, fc_targets
from .capi_lookup cimport fc_lookup


cdef class Inputs:
    cdef fc_inputs c
    cdef readonly Py_ssize_t n_rows, n_columns
    cdef readonly object matrix
    cdef object views
    cdef readonly double density
    cdef fc_lookup lookup
    cdef readonly bint is_compact, has_few_values

    cdef read_dense(self, X)
    cdef read_sparse(self, X)
    cdef read_compact(self, X)


cdef class Targets:
    cdef fc_targets c
    cdef readonly Py_ssize_t n_rows
    cdef Py_ssize_t n_values
    cdef readonly object values, weights, output_weights
    cdef const float[::1] weights_view
    cdef const float[:, ::1] output_weights_view
    cdef object view


cdef class Floats:
    cdef float* start
    cdef readonly object array


cdef check_indices(const int32_t[::1] indices, Py_ssize_t limit, str name)
