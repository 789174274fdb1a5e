from .capi cimport fc_kernels


cdef const fc_kernels* kernels() noexcept nogil
cdef const fc_kernels* narrow_kernels() noexcept nogil
