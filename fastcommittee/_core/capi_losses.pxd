# The declarations of csrc/api/losses.h, which documents them and has the table of losses.

cdef extern from "fastcommittee.h" nogil:
    enum:
        FC_N_LOSSES, FC_IN_TREES, FC_IN_ROWS

    ctypedef enum fc_loss:
        FC_GAUSSIAN, FC_PINBALL, FC_HUBER  # those that Cython has to tell from the others

    ctypedef struct fc_loss_entry:
        const char* name
        const char* outputs
        int kernels

    const fc_loss_entry* fc_entry_of(fc_loss)


cdef inline dict losses_by_name(int kernels):
    """Map the names of the losses that all these kernels have to their constants."""
    cdef const fc_loss_entry* entry
    cdef int loss
    losses = {}
    for loss in range(FC_N_LOSSES):
        entry = fc_entry_of(<fc_loss>loss)
        if entry.kernels & kernels == kernels:
            losses[entry.name.decode("ascii")] = loss
    return losses
