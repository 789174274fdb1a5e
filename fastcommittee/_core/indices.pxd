from libc.stdint cimport int32_t, int64_t, uint32_t


cdef inline check_indices(const int32_t[::1] indices, Py_ssize_t end, str name):
    cdef uint32_t largest = 0  # unsigned, so that a negative index is a large one
    cdef Py_ssize_t i
    with nogil:
        for i in range(indices.shape[0]):
            largest = max(largest, <uint32_t>indices[i])
    if indices.shape[0] == 0 or <int64_t>largest >= min(<int64_t>end, <int64_t>1 << 31):
        raise ValueError(f"{name} must be one or more indices from 0 to {end - 1}.")


cdef inline check_starts(const int64_t[::1] starts, Py_ssize_t n_columns, Py_ssize_t end):
    cdef Py_ssize_t j
    if starts.shape[0] != n_columns + 1:
        raise ValueError(f"Expected the starts of {n_columns} columns, and their end.")
    for j in range(n_columns):
        if not 0 <= starts[j] <= starts[j + 1] <= end:
            raise ValueError(f"The columns' starts must ascend from 0 to at most {end}.")
