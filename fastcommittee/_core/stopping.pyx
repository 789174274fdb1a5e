"""The rule by which every kind of training decides that it no longer gains."""

cimport cython
from libc.math cimport INFINITY, fabs


@cython.final
cdef class StoppingRule:
    """Is exhausted after more than `patience` steps that fail to lower the loss by `tol`.

    `tol` is a share of the loss if `is_relative`. With `accepts_ties` a loss that equals
    the best is a gain at `tol=0`, as it is to scikit-learn's MLP.
    """

    def __cinit__(
        self, double patience=INFINITY, double tol=0, *, bint is_relative=False,
        bint accepts_ties=False,
    ):
        self.patience, self.tol = patience, tol
        self.is_relative, self.accepts_ties = is_relative, accepts_ties
        self.best_loss = INFINITY

    cpdef bint update(self, double loss, int64_t n_steps=1) noexcept nogil:
        """Take the loss after `n_steps` more steps; tell whether it is the best so far."""
        cdef bint is_best = loss < self.best_loss
        cdef double margin = self.tol * fabs(loss) if self.is_relative else self.tol
        if loss <= self.best_loss - margin and (is_best or self.accepts_ties):
            self.n_stalled = 0
        else:
            self.n_stalled += n_steps
        if is_best:
            self.best_loss = loss
        return is_best

    cpdef bint is_exhausted(self) noexcept nogil:
        return self.n_stalled > self.patience
