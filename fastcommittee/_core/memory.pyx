"""Working memory for loops that run without the GIL."""

import numpy as np

from libc.stdint cimport uint8_t

cdef size_t LINE = 64


cdef class Memory:
    """Owns arrays that live as long as it does. NumPy allocates them, in huge pages if large."""

    def __cinit__(self):
        self.arrays = []

    cdef void* zeros(self, size_t n, size_t item_size) except NULL:
        """Return n zeroed items that start a cache line, and share none with another array."""
        cdef uint8_t[::1] array = np.zeros(<object>n * item_size + 2 * LINE, np.uint8)
        self.arrays.append(array)
        return &array[0] + (LINE - <size_t>&array[0] % LINE)
