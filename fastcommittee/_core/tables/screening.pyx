"""Single passes over a float matrix, which show whether a closer look is needed."""

import numpy as np

from libc.math cimport INFINITY, fabs, fmax, rint

ctypedef fused real:
    float
    double

cdef enum:
    MAX_COLUMNS = 12


def count_beyond(const real[::1] values, double limit):
    """Count the values whose size is above the limit. NaN is not."""
    cdef Py_ssize_t i, first = 0, n = values.shape[0], count = 0
    cdef real largest = <real>limit
    cdef int in_run
    with nogil:
        while first < n:
            in_run = 0
            for i in range(first, min(first + 65536, n)):
                in_run += (values[i] > largest) | (values[i] < -largest)
            count += in_run
            first += 65536
    return count


def summarise_columns(const real[:, :] X):
    """Return each column's lowest value, highest value, sum and number of NaN."""
    cdef Py_ssize_t block, i, j, n_rows = X.shape[0], n_columns = X.shape[1]
    cdef double value, low, high, total, n_missing
    summary = np.zeros((4, n_columns))
    summary[0], summary[1] = INFINITY, -INFINITY
    cdef double[:, ::1] out = summary
    with nogil:
        # A few rows at a time, which stay in the cache whatever the layout.
        for block in range((n_rows + 63) // 64):
            for j in range(n_columns):
                low, high, total, n_missing = out[0, j], out[1, j], 0, 0
                for i in range(64 * block, min(64 * block + 64, n_rows)):
                    value = X[i, j]
                    low = value if value < low else low
                    high = value if value > high else high
                    if value == value:
                        total += value
                    else:
                        n_missing += 1
                out[0, j], out[1, j] = low, high
                out[2, j] += total
                out[3, j] += n_missing
    return summary


cdef double rounding_of(double value) noexcept nogil:
    """Return how far a number may be from what was rounded to give it."""
    cdef double scale = 1
    while scale < 1e7 and fabs(rint(value * scale) / scale - value) > 1e-15 * fabs(value):
        scale *= 10
    return fmax(0.5 / scale, 1e-7 * fabs(value))


def may_sum_up(const real[:, :] X, Py_ssize_t row, double tolerance):
    """Tell whether half of a row's numbers are near the sums or means of the rows above.

    It reads a dozen of the columns. A value that is common among the first rows is no
    evidence, and a row with too many such is dismissed before anything is summed.
    """
    if not 0 < row < X.shape[0]:
        raise ValueError("The row is out of range.")
    cdef Py_ssize_t columns[MAX_COLUMNS]
    cdef double sums[MAX_COLUMNS]
    cdef double counts[MAX_COLUMNS]
    cdef Py_ssize_t i, j, k, block, step, n_same, n_first = min(row, 256)
    cdef Py_ssize_t n_filled = 0, n_seen = 0, n_read = 0, n_rare = 0, n_near = 0
    cdef double value, rounding, total, count
    with nogil:
        for j in range(X.shape[1]):
            n_filled += X[row, j] == X[row, j]
        step = (n_filled + MAX_COLUMNS - 1) // MAX_COLUMNS
        for j in range(X.shape[1]):
            if X[row, j] != X[row, j]:
                continue
            if n_seen % step == 0:
                n_read += 1
                n_same = 0
                for i in range(n_first):
                    n_same += X[i, j] == X[row, j]
                if 5 * n_same <= n_first:
                    columns[n_rare], sums[n_rare], counts[n_rare] = j, 0, 0
                    n_rare += 1
            n_seen += 1
        if 2 * n_rare >= n_read:
            for block in range((row + 63) // 64):
                for k in range(n_rare):
                    j, total, count = columns[k], 0, 0
                    for i in range(64 * block, min(64 * block + 64, row)):
                        value = X[i, j]
                        if value == value:
                            total += value
                            count += 1
                    sums[k] += total
                    counts[k] += count
            for k in range(n_rare):
                value = X[row, columns[k]]
                rounding = 1.001 * rounding_of(value)
                n_near += counts[k] > 0 and (
                    fabs(value - sums[k] / counts[k]) <= rounding
                    or fabs(value - sums[k]) <= fmax(rounding, tolerance * fabs(sums[k]))
                )
    return n_near > 0 and 2 * n_near >= n_read
