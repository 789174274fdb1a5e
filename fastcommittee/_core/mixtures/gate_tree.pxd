from .capi_mixture cimport fc_tree


cdef class GateTree:
    cdef fc_tree c
    cdef size_t[::1] starts
    cdef readonly tuple branching, levels, runs
