"""The loops that place the edges of bins, and put values into them."""

import numpy as np

from cython cimport floating
from libc.float cimport FLT_MAX
from libc.math cimport INFINITY, fabs, nextafter, nextafterf
from libc.stdint cimport int64_t, uint8_t

from .capi_binning cimport FC_BIN_RUN, FC_BIN_TABLE, FC_MAX_BINS, FC_MISSING
from ..dispatch cimport kernels
from ..indices cimport check_starts

MAX_BINS = FC_MAX_BINS
MISSING = FC_MISSING

cdef enum:
    # A tile of the matrix stays in the cache while its columns go by.
    TILE_ROWS = 128
    TILE_COLUMNS = 16
    FEW_ROWS = 8  # with fewer, filling a column's table costs more than searching it


def count_runs(const floating[::1] ascending not None):
    """Return the distinct values, which end at the first NaN, and their counts."""
    cdef Py_ssize_t i, last = 0, n = ascending.shape[0]
    values, counts = np.empty(n), np.empty(n)
    cdef double[::1] distinct = values, ends = counts
    with nogil:
        while n > 0 and ascending[n - 1] != ascending[n - 1]:
            n -= 1
        for i in range(n):
            last += i > 0 and ascending[i] != ascending[i - 1]
            distinct[last], ends[last] = ascending[i], i + 1
        for i in range(last, 0, -1):
            ends[i] -= ends[i - 1]
    return values[: last + (n > 0)], counts[: last + (n > 0)]


def isolated_runs(
    const double[::1] ascending not None, double share, double least, double most, double isolation
):
    """Return the places of the first and last values of the narrow runs that stand alone.

    A gap or a run is narrow if it is within a `share` of its last value, or `least` if that
    is more, but never past `most`. A run is a whole chain of narrow gaps. It stands alone if
    the gaps beside it are `isolation` times its width.
    """
    cdef Py_ssize_t first, last = 0, n_runs = 0, n = ascending.shape[0]
    cdef const double* x = &ascending[0]
    cdef double width, before, after
    runs = np.empty((2, n // 2), np.int64)
    cdef int64_t[:, ::1] found = runs
    with nogil:
        while last + 1 < n:
            first = last
            while last + 1 < n and is_narrow(x[last], x[last + 1], share, least, most):
                last += 1
            if last > first:
                width = x[last] - x[first]
                before = x[first] - x[first - 1] if first > 0 else INFINITY
                after = x[last + 1] - x[last] if last + 1 < n else INFINITY
                if isolation * width <= min(before, after):
                    found[0, n_runs], found[1, n_runs] = first, last
                    n_runs += is_narrow(x[first], x[last], share, least, most)
            last += 1
    return runs[:, :n_runs]


cdef inline bint is_narrow(
    double low, double high, double share, double least, double most
) noexcept nogil:
    return high - low <= min(max(share * fabs(high), least), most)


def cuts_at(const double[::1] masses not None, double cap, const double[::1] edges not None):
    """List the values that end a bin, but for the last. No value weighs more than `cap`.

    All the mass is spread from 0 to the number of bins, which the ascending `edges` part.
    A value goes to the bin that holds the middle of its own.
    """
    cdef Py_ssize_t i, n_cuts = 0, n_passed = 0, n_edges = edges.shape[0]
    cdef double mass, position, total = 0, end = 0
    places = np.empty(n_edges, np.int64)
    cdef int64_t[::1] cuts = places
    with nogil:
        for i in range(masses.shape[0]):
            total += min(masses[i], cap)
        for i in range(masses.shape[0]):
            mass = min(masses[i], cap)
            end += mass
            position = (end - mass / 2) / total * (n_edges + 1)
            if i > 0 and n_passed < n_edges and edges[n_passed] <= position:
                cuts[n_cuts] = i - 1
                n_cuts += 1
            while n_passed < n_edges and edges[n_passed] <= position:
                n_passed += 1
    return places[:n_cuts]


cdef inline float float_at_most(double value) noexcept nogil:
    """Round down, so that a float is above the result just when it is above the value."""
    if not value >= -FLT_MAX:
        return -INFINITY
    cdef float nearest = <float>min(value, <double>FLT_MAX)
    return nextafterf(nearest, -INFINITY) if nearest > value else nearest


def float32_edges(const double[:] thresholds not None):
    """Return the largest doubles that, once rounded to float32, are at most the thresholds.

    Each lies halfway between two floats, so a number is above it just when its float is.
    """
    edges = np.empty(thresholds.shape[0])
    cdef double[::1] out = edges
    cdef Py_ssize_t i
    cdef float low
    cdef double middle
    with nogil:
        for i in range(thresholds.shape[0]):
            low = float_at_most(max(thresholds[i], -FLT_MAX))
            middle = min((<double>low + nextafterf(low, INFINITY)) / 2, <double>FLT_MAX)
            # A tie goes to the even one.
            out[i] = middle if <float>middle == low else nextafter(middle, -INFINITY)
    return edges


cdef void fill_table(floating* table, const double* thresholds, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        if floating is float:
            table[i] = float_at_most(thresholds[i])
        else:
            table[i] = thresholds[i]
    for i in range(n, FC_MAX_BINS):
        table[i] = INFINITY
    for i in range(FC_BIN_RUN):
        table[FC_MAX_BINS + i] = table[(i + 1) * FC_BIN_RUN - 1]


cdef void bin_tile(
    const floating[:, :] X,
    Py_ssize_t row,
    Py_ssize_t column,
    const floating* table,
    uint8_t* codes,
) noexcept nogil:
    cdef size_t n = min(<Py_ssize_t>TILE_ROWS, X.shape[0] - row)
    cdef Py_ssize_t step = X.strides[0] // <Py_ssize_t>sizeof(floating)
    if floating is float:
        kernels().binning.bin_float(&X[row, column], step, n, table, codes)
    else:
        kernels().binning.bin_double(&X[row, column], step, n, table, codes)


cdef inline uint8_t bin_of(double value, const double* thresholds, size_t n) noexcept nogil:
    cdef size_t half, first = 0
    if value != value:
        return FC_MISSING
    while n > 1:
        half = n // 2
        first += half * (thresholds[first + half - 1] < value)
        n -= half
    return first + (n > 0 and thresholds[first] < value)


def assign_bins(
    const floating[:, :] X not None,
    const double[::1] thresholds not None,
    const int64_t[::1] starts not None,
    uint8_t[:, :] codes not None,
):
    """Fill `codes`, columns x rows, with the number of thresholds below each value.

    Column j has the ascending ``thresholds[starts[j]:starts[j + 1]]``. NaN gives `MISSING`.
    """
    cdef Py_ssize_t first = 0, row, j, width, n_rows = X.shape[0], n_columns = X.shape[1]
    cdef floating tables[TILE_COLUMNS][FC_BIN_TABLE]
    check_starts(starts, n_columns, thresholds.shape[0])
    for j in range(n_columns):
        if starts[j + 1] - starts[j] >= FC_MAX_BINS:
            raise ValueError(f"A byte tells only {FC_MAX_BINS} bins apart.")
    if codes.shape[0] != n_columns or codes.shape[1] != n_rows:
        raise ValueError(f"The codes must be {n_columns} x {n_rows}.")
    if n_rows > 1 and (codes.strides[1] != 1 or X.strides[0] % sizeof(floating)):
        raise ValueError("X must be aligned, and each column's codes contiguous.")
    if n_rows < FEW_ROWS:
        for j in range(n_columns):
            for row in range(n_rows):
                codes[j, row] = bin_of(
                    X[row, j], &thresholds[0] + starts[j], starts[j + 1] - starts[j]
                )
        return
    with nogil:
        while first < n_columns:
            width = min(<Py_ssize_t>TILE_COLUMNS, n_columns - first)
            for j in range(first, first + width):
                fill_table(
                    &tables[j - first][0], &thresholds[0] + starts[j], starts[j + 1] - starts[j]
                )
            row = 0
            while row < n_rows:
                for j in range(first, first + width):
                    bin_tile(X, row, j, &tables[j - first][0], &codes[j, row])
                row += TILE_ROWS
            first += width
