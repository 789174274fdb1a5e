"""Single passes over a float matrix, which show whether a closer look is needed."""

import numpy as np

from libc.math cimport INFINITY, fabs, fmax, rint, sqrt

ctypedef fused real:
    float
    double

cdef enum:
    MAX_COLUMNS = 12
    SAMPLE_ROWS = 1024
    LONG = 16384  # rows, beyond which a sample is asked first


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
    cdef Py_ssize_t block, first, i, j, n, n_rows = X.shape[0], n_columns = X.shape[1]
    summary = np.zeros((4, n_columns))
    if n_rows == 0 or n_columns == 0:
        return summary
    cdef bint by_rows = X.strides[1] == sizeof(real)
    cdef bint by_columns = X.strides[0] == sizeof(real) and not by_rows
    # Neighbours in memory are summarised side by side, in lanes that are then joined.
    cdef Py_ssize_t n_lanes = 1
    if by_columns:
        n_lanes = 32
    elif by_rows and X.strides[0] == n_columns * X.strides[1]:
        n_lanes = 64 // n_columns + 1
    shape = (4, n_columns, n_lanes) if by_columns else (4, n_lanes, n_columns)
    lanes = np.zeros(shape)
    lanes[0], lanes[1] = INFINITY, -INFINITY
    cdef double[:, :, ::1] out = lanes
    cdef Py_ssize_t step = n_lanes * n_columns
    with nogil:
        if by_columns:
            for j in range(n_columns):
                for block in range((n_rows + n_lanes - 1) // n_lanes):
                    first = block * n_lanes
                    add_run(&X[first, j], min(n_lanes, n_rows - first), &out[0, j, 0], step)
        elif by_rows:
            for block in range((n_rows + n_lanes - 1) // n_lanes):
                first = block * n_lanes
                n = min(n_lanes, n_rows - first) * n_columns
                add_run(&X[first, 0], n, &out[0, 0, 0], step)
        else:
            for i in range(n_rows):
                for j in range(n_columns):
                    add_run(&X[i, j], 1, &out[0, 0, j], step)
    axis = 1 if by_columns else 0
    summary[0], summary[1] = lanes[0].min(axis), lanes[1].max(axis)
    summary[2:] = lanes[2:].sum(axis + 1)
    return summary


cdef inline void add_run(
    const real* values, Py_ssize_t n, double* lows, Py_ssize_t step
) noexcept nogil:
    """Update n lanes. Their highs, sums and counts of NaN follow the lows, ``step`` apart."""
    cdef Py_ssize_t k
    cdef double value
    cdef double* highs = lows + step
    cdef double* sums = lows + 2 * step
    cdef double* n_missing = lows + 3 * step
    for k in range(n):
        value = values[k]
        lows[k] = value if value < lows[k] else lows[k]
        highs[k] = value if value > highs[k] else highs[k]
        if value == value:
            sums[k] += value
        else:
            n_missing[k] += 1


cdef bint is_ordinary(const real[:, :] X, Py_ssize_t row, Py_ssize_t j) noexcept nogil:
    """Tell from a sample of a long column that a value is neither its sum nor its mean."""
    cdef Py_ssize_t i, step = row // SAMPLE_ROWS
    cdef double value = X[row, j], offset, total = 0, squares = 0, n = 0, n_above = 0, mean
    for i in range(SAMPLE_ROWS):
        offset = X[i * step, j] - value
        if offset == offset:
            total, squares, n = total + offset, squares + offset * offset, n + 1
            n_above += offset > 0
    if n_above == 0 or n_above == n:
        return False
    mean = total / n
    return fabs(mean) > rounding_of(value) + 6 * sqrt(fmax(squares / n - mean * mean, 0) / n)


cdef double rounding_of(double value) noexcept nogil:
    """Return how far a number may be from what was rounded to give it."""
    cdef double scale = 1
    while scale < 1e7 and fabs(rint(value * scale) / scale - value) > 1e-15 * fabs(value):
        scale *= 10
    return fmax(0.5 / scale, 1e-7 * fabs(value))


def may_sum_up(const real[:, :] X, Py_ssize_t row, double tolerance):
    """Tell whether half of a row's numbers are near the sums or means of the rows above.

    It reads a dozen of the columns. A value that is common among the first rows is no
    evidence, nor is an ordinary one of a long column, and a row with too many such is
    dismissed before anything is summed.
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
                if 5 * n_same <= n_first and not (row > LONG and is_ordinary(X, row, j)):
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
