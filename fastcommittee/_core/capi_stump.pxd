# The declarations of csrc/api/stump.h, which documents them.
cdef extern from "fastcommittee.h" nogil:
    ctypedef struct fc_stump_kernels:
        pass
