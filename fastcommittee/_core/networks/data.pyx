"""Checked views of the arrays that the network kernels read."""

import numpy as np

from cython cimport floating
from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint32_t, uintptr_t

from .lookup cimport Lookup

# A scalar multiply-add on a stored value costs about this many vector ones on zeros.
cdef double SPARSE_PENALTY = 32


cdef check_indices(const int32_t[::1] indices, Py_ssize_t limit, str name):
    cdef uint32_t largest = 0  # a negative index reads as a huge one
    cdef Py_ssize_t i
    for i in range(indices.shape[0]):
        largest = max(largest, <uint32_t>indices[i])
    if indices.shape[0] > 0 and largest >= min(limit, INT32_MAX):
        raise ValueError(
            f"{name} holds the index {<int32_t>largest}, outside 0 to {limit - 1}."
        )


def column_sums(
    const floating[:, :] X not None, const int32_t[::1] rows not None,
    const double[::1] origin not None,
):
    """Return the sums of x - origin and of its square, and the counts of x != 0, by column."""
    if origin.shape[0] != X.shape[1]:
        raise ValueError("There must be one origin for each column.")
    check_indices(rows, X.shape[0], "rows")
    totals, counts = np.zeros((2, X.shape[1])), np.zeros(X.shape[1], np.int64)
    cdef double[::1] sums = totals[0], squares = totals[1]
    cdef int64_t[::1] n_filled = counts
    cdef Py_ssize_t i, j, row
    cdef double x
    with nogil:
        for i in range(rows.shape[0]):
            row = rows[i]
            for j in range(X.shape[1]):
                x = X[row, j]
                n_filled[j] += x != 0
                x -= origin[j]
                sums[j] += x
                squares[j] += x * x
    return totals[0], totals[1], counts


cdef class Inputs:
    """A float32 or float64 matrix with any strides, a float32 CSR matrix, or `CompactRows`.

    A CSR matrix `has_few_values` if reading just those beats making its rows dense.
    """

    def __cinit__(self, X):
        self.matrix = X
        self.n_rows, self.n_columns = X.shape
        if max(self.n_rows, self.n_columns) > INT32_MAX:
            raise ValueError(f"X may have at most {INT32_MAX} rows and columns.")
        if isinstance(X, np.ndarray):
            self.read_dense(X)
        elif X.format == "compact":
            self.read_compact(X)
        else:
            self.read_sparse(X)

    def __reduce__(self):
        return Inputs, (self.matrix,)

    cdef read_dense(self, X):
        cdef const float[:, :] floats
        cdef const double[:, :] doubles
        if not X.flags.aligned:
            X = X.copy()
        self.c.is_double = X.itemsize == 8
        self.c.row_step, self.c.column_step = X.strides
        self.c.outgrows_cache = X.nbytes > 1 << 20  # about one core's second-level cache
        if self.c.is_double:
            doubles = X
            self.c.values = <const char*>&doubles[0, 0]
        else:
            floats = X
            self.c.values = <const char*>&floats[0, 0]
        self.views = memoryview(X)  # stops X from being resized under the pointer
        self.density = 1

    cdef read_compact(self, X):
        self.views = (<Lookup?>X.layout.lookup).point(&self.lookup, X)
        self.c.lookup, self.is_compact = &self.lookup, True

    cdef read_sparse(self, X):
        if X.format != "csr":
            raise TypeError(f"Sparse inputs must be CSR, not {X.format}.")
        self.views = (
            np.ascontiguousarray(X.indptr, np.int64),
            np.ascontiguousarray(X.indices, np.int32),
            np.ascontiguousarray(X.data, np.float32),
        )
        cdef const int64_t[::1] starts = self.views[0]
        cdef const int32_t[::1] columns = self.views[1]
        cdef const float[::1] values = self.views[2]
        if (
            starts.shape[0] != self.n_rows + 1
            or starts[0] != 0
            or (np.diff(self.views[0]) < 0).any()
            or starts[self.n_rows] > min(columns.shape[0], values.shape[0])
        ):
            raise ValueError("The sparse matrix is corrupt: its indptr does not fit.")
        check_indices(columns, self.n_columns, "The sparse matrix")
        self.c.row_starts = &starts[0]
        self.c.columns = &columns[0]
        self.c.values = <const char*>&values[0]
        self.density = starts[self.n_rows] / max(<double>self.n_rows * self.n_columns, 1)
        self.has_few_values = self.density * SPARSE_PENALTY < 1


cdef class Targets:
    """int32 labels or float32 values (rows x targets), with optional row weights.

    A label turns its own output `on` and the others `off`. Labels may come with
    `output_weights` (rows x outputs), positive factors on each output's error.
    """

    def __cinit__(
        self, values, weights=None, float on=1, float off=0, output_weights=None
    ):
        cdef const int32_t[::1] labels
        cdef const float[:, ::1] numbers
        self.values, self.weights = values, weights
        self.n_rows = values.shape[0]
        self.c.on, self.c.off = on, off
        if values.ndim == 1:
            labels = values
            self.c.labels = &labels[0]
        else:
            numbers = values
            self.c.values = &numbers[0, 0]
            self.n_values = numbers.shape[1]
        self.view = memoryview(values)
        if weights is not None:
            self.weights_view = weights
            if self.weights_view.shape[0] != self.n_rows:
                raise ValueError("There must be one weight for each row.")
            self.c.weights = &self.weights_view[0]
        self.output_weights = output_weights
        if output_weights is not None:
            self.output_weights_view = output_weights
            if values.ndim != 1 or self.output_weights_view.shape[0] != self.n_rows:
                raise ValueError("output_weights need one label for each of their rows.")
            self.c.output_weights = &self.output_weights_view[0, 0]

    def __reduce__(self):
        return Targets, (
            self.values, self.weights, self.c.on, self.c.off, self.output_weights
        )

    def with_weights(self, weights):
        return Targets(self.values, weights, self.c.on, self.c.off, self.output_weights)

    def with_output_weights(self, output_weights):
        return Targets(self.values, self.weights, self.c.on, self.c.off, output_weights)


cdef class Floats:
    """float32 zeros that start on a cache line."""

    def __cinit__(self, Py_ssize_t size):
        padded = np.zeros(size + 16, np.float32)
        cdef float[::1] view = padded
        cdef Py_ssize_t skipped = (-<uintptr_t>&view[0]) % 64 // sizeof(float)
        self.start = &view[skipped]
        self.array = padded[skipped:skipped + size]
