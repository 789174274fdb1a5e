from .capi_mixture cimport fc_responses


cdef class Responses:
    cdef fc_responses c
    cdef const double[:, ::1] targets
    cdef const double[::1] offsets

    cdef check(self, size_t n_outputs, size_t step)
