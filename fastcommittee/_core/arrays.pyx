"""Kernels on plain arrays."""

import numpy as np

from cython cimport floating

from .dispatch cimport kernels


def mean_in_order(const double[:, :, ::1] stack not None):
    """Average over the first axis. NumPy's order of summing depends on the other two."""
    cdef Py_ssize_t i, m, size = stack.shape[1] * stack.shape[2]
    means = np.zeros((stack.shape[1], stack.shape[2]))
    cdef double[:, ::1] view = means
    cdef double* sums = &view[0, 0]
    cdef const double* layer
    for m in range(stack.shape[0]):
        layer = &stack[m, 0, 0]
        for i in range(size):
            sums[i] += layer[i]
    for i in range(size):
        sums[i] /= stack.shape[0]
    return means


def softmax(const floating[:, ::1] scores, floating[:, ::1] out):
    """Write the softmax of each row; `out` is `scores` or does not overlap it."""
    cdef size_t n_rows = scores.shape[0], n_columns = scores.shape[1]
    if out.shape[0] != scores.shape[0] or out.shape[1] != scores.shape[1]:
        raise ValueError("out must have the shape of scores.")
    if n_rows == 0 or n_columns == 0:
        return
    with nogil:
        if floating is float:
            kernels().arrays.softmax_float(&scores[0, 0], n_rows, n_columns, &out[0, 0])
        else:
            kernels().arrays.softmax_double(
                &scores[0, 0], n_rows, n_columns, &out[0, 0]
            )
