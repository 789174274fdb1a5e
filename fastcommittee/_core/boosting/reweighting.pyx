"""Boosting's loops over rows: the update of the weights, and the fair-coin filter."""

import numpy as np

from libc.stdint cimport uint8_t

from ..dispatch cimport kernels


def reweight(
    double[::1] logs not None, const double[::1] losses not None, double step, double least
):
    """Add ``step * losses`` to the logs; return their softmax, but at least ``least``."""
    cdef Py_ssize_t n = logs.shape[0]
    if not 0 < n == losses.shape[0]:
        raise ValueError("Expected a loss for each of one or more log-weights.")
    shares = np.empty(n)
    cdef double[::1] out = shares
    with nogil:
        kernels().stump.reweight(&logs[0], &losses[0], step, least, n, &out[0])
    return shares


def match_coins(const uint8_t[::1] outcomes not None, const uint8_t[::1] coins not None):
    """For each coin in turn, find the next row whose outcome equals it."""
    matches = np.empty(coins.shape[0], np.intp)
    cdef Py_ssize_t[::1] out = matches
    cdef Py_ssize_t i, n_found = 0
    with nogil:
        for i in range(outcomes.shape[0]):
            if n_found == coins.shape[0]:
                break
            out[n_found] = i
            n_found += outcomes[i] == coins[n_found]
    return matches[:n_found]
