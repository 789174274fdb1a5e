from .capi_mixture cimport fc_tree


cdef enum:
    MAX_DEPTH = 32


cdef class Tree:
    cdef fc_tree c
    cdef size_t widths[MAX_DEPTH]
    cdef readonly tuple branching
