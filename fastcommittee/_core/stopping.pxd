cimport cython
from libc.stdint cimport int64_t


@cython.final
cdef class StoppingRule:
    cdef readonly double patience
    cdef double tol
    cdef bint is_relative, accepts_ties
    cdef public double best_loss
    cdef public int64_t n_stalled

    cpdef bint update(self, double loss, int64_t n_steps=*) noexcept nogil
    cpdef bint is_exhausted(self) noexcept nogil
