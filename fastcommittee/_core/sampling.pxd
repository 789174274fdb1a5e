from libc.stdint cimport int32_t, uint64_t


cdef class AliasTable:
    cdef uint64_t[::1] columns

    cdef void fill(self, uint64_t* random, int32_t* out, size_t size) noexcept nogil
