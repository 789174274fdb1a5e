# The declarations of csrc/api/losses.h, which documents them.

cdef extern from "fastcommittee.h" nogil:
    ctypedef enum fc_loss:
        FC_SQUARED_ERROR, FC_LOG_LOSS, FC_POISSON, FC_GAUSSIAN, FC_MISTAKES
        FC_PINBALL, FC_HUBER, FC_GAMMA, FC_TWEEDIE
