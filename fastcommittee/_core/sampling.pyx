"""Draws of row indices that depend on the seed alone, on any CPU and NumPy version."""

import numpy as np

from libc.stdint cimport INT32_MAX, int32_t, uint64_t

from .capi cimport fc_alias
from .dispatch cimport kernels


cdef check_population(Py_ssize_t n):
    if not 0 < n <= INT32_MAX:
        raise ValueError(f"Can draw from 1 to {INT32_MAX} rows, not from {n}.")


cdef double largest_weight(const double[::1] weights) except 0:
    cdef double largest
    with nogil:
        largest = kernels().sampling.largest_weight(&weights[0], weights.shape[0])
    if largest < 0:
        raise ValueError("The weights must not be negative, NaN or infinite.")
    if largest == 0:
        raise ValueError("The weights are all zero; at least one must be positive.")
    return largest


cdef class AliasTable:
    """Draws indices in proportion to weights: O(n) to build, O(1) a draw."""

    def __cinit__(self, const double[::1] weights not None):
        cdef Py_ssize_t n = weights.shape[0]
        check_population(n)
        cdef double largest = largest_weight(weights)
        self.columns = np.empty(n, np.uint64)
        cdef int32_t[::1] work = np.empty(n + 1, np.int32)
        with nogil:
            kernels().sampling.build_alias(
                &weights[0], n, largest, <fc_alias*>&self.columns[0], &work[0]
            )

    cdef void fill(self, uint64_t* random, int32_t* out, size_t size) noexcept nogil:
        kernels().sampling.draw_alias(
            random, <fc_alias*>&self.columns[0], self.columns.shape[0], out, size
        )

    def draw(self, Py_ssize_t size, uint64_t seed):
        """Return `size` independent indices."""
        drawn = np.empty(size, np.int32)
        cdef int32_t[::1] out = drawn
        if size > 0:
            with nogil:
                self.fill(&seed, &out[0], size)
        return drawn


def draw_uniform(Py_ssize_t n, Py_ssize_t size, uint64_t seed):
    """Return `size` independent indices below `n`."""
    check_population(n)
    drawn = np.empty(size, np.int32)
    cdef int32_t[::1] out = drawn
    if size > 0:
        with nogil:
            kernels().sampling.draw_uniform(&seed, n, &out[0], size)
    return drawn


def permutation(Py_ssize_t n, uint64_t seed):
    """Return the indices below `n` in a random order."""
    check_population(n)
    drawn = np.arange(n, dtype=np.int32)
    cdef int32_t[::1] out = drawn
    with nogil:
        kernels().sampling.shuffle(&seed, &out[0], n)
    return drawn
