"""Differences, sums, products and ratios of pairs of columns."""

import numpy as np

from libc.math cimport NAN, fabs
from libc.stdint cimport int32_t

cdef enum:
    SUBTRACT, ADD, MULTIPLY, DIVIDE

SYMBOLS = "-+*/"  # in that order
cdef double GREATEST = 1e300  # so that thresholds between results are finite too
GREATEST_RESULT = GREATEST


def combine(
    const double[:, ::1] numbers not None,
    const int32_t[:, ::1] formulas not None,
    const double[::1] least_divisors not None,
):
    """Return formulas x rows, given the numbers as columns x rows.

    A formula is a symbol's place in `SYMBOLS`, a left column and a right one. A result is
    missing if it overflows, or if its divisor is nearer to 0 than that formula's least.
    """
    cdef Py_ssize_t j, n = formulas.shape[0], n_columns = numbers.shape[0]
    if formulas.shape[1] != 3 or least_divisors.shape[0] != n:
        raise ValueError("Each formula needs a symbol, two columns and a least divisor.")
    for j in range(n):
        if not (0 <= formulas[j, 1] < n_columns and 0 <= formulas[j, 2] < n_columns):
            raise ValueError(f"A formula's columns must be among the {n_columns}.")
    results = np.empty((n, numbers.shape[1]))
    cdef double[:, ::1] out = results
    with nogil:
        for j in range(n):
            fill(
                formulas[j, 0], &numbers[formulas[j, 1], 0], &numbers[formulas[j, 2], 0],
                least_divisors[j], &out[j, 0], out.shape[1],
            )
    return results


cdef void fill(
    int symbol, const double* left, const double* right, double least, double* out, size_t n
) noexcept nogil:
    cdef size_t i
    cdef double value
    for i in range(n):
        if symbol == SUBTRACT:
            value = left[i] - right[i]
        elif symbol == ADD:
            value = left[i] + right[i]
        elif symbol == MULTIPLY:
            value = left[i] * right[i]
        else:
            value = left[i] / (NAN if fabs(right[i]) < least else right[i])
        out[i] = NAN if fabs(value) > GREATEST else value
