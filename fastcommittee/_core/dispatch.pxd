from .capi cimport fc_kernels


cdef const fc_kernels* kernels() noexcept nogil
