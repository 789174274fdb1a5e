cdef class Memory:
    cdef list arrays

    cdef void* zeros(self, size_t n, size_t item_size) except NULL
