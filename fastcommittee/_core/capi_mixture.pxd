# The declarations of csrc/api/mixture.h, which documents them.
cdef extern from "fastcommittee.h" nogil:
    ctypedef struct fc_mixture_kernels:
        pass
