"""Small steps on members x rows x units, each of which would take NumPy several calls.

For one row those calls cost as much as the members do.
"""

import numpy as np

from libc.math cimport isfinite


def are_finite(const double[:, :, :] outputs not None):
    """Tell whether no output is infinite or NaN."""
    cdef Py_ssize_t m, i, k
    for m in range(outputs.shape[0]):
        for i in range(outputs.shape[1]):
            for k in range(outputs.shape[2]):
                if not isfinite(outputs[m, i, k]):
                    return False
    return True


def with_complements(const double[:, :, :] outputs not None):
    """Return each single output p as the pair 1 - p, p, and the least 1 - p."""
    if outputs.shape[2] != 1:
        raise ValueError("Only a single output has a complement.")
    pairs = np.empty((outputs.shape[0], outputs.shape[1], 2))
    cdef double[:, :, ::1] out = pairs
    cdef double least = 1
    cdef Py_ssize_t m, i
    for m in range(outputs.shape[0]):
        for i in range(outputs.shape[1]):
            out[m, i, 0], out[m, i, 1] = 1 - outputs[m, i, 0], outputs[m, i, 0]
            least = min(least, out[m, i, 0])
    return pairs, least


def weighted_total(list parts not None, list weights not None):
    """Add up arrays of rows x scores, each times its weight, in their order."""
    if not 0 < len(parts) == len(weights):
        raise ValueError("There must be parts, and a weight for each.")
    totals = np.zeros(parts[0].shape)
    cdef double[:, ::1] out = totals
    cdef const double[:, :] part
    cdef double weight
    cdef Py_ssize_t i, k
    for part, weight in zip(parts, weights):
        if part.shape[0] != out.shape[0] or part.shape[1] != out.shape[1]:
            raise ValueError("The parts differ in shape.")
        for i in range(out.shape[0]):
            for k in range(out.shape[1]):
                out[i, k] += weight * part[i, k]
    return totals
