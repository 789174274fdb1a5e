from ..capi cimport fc_inputs, fc_layer, fc_network, fc_network_kernels
from .data cimport Inputs, Targets


cdef class Network:
    cdef fc_network c
    cdef fc_layer* layers
    cdef const fc_network_kernels* kernels
    cdef readonly size_t lanes
    cdef readonly tuple sizes
    cdef readonly bint skip_connections, scales_inputs, looks_up, reads_sparse

    cdef choose_units(self, hidden, output, loss)
    cdef bint has_row_loss(self) noexcept
    cdef lay_out(self)
    cdef fc_inputs read(self, Inputs inputs, features) except *
    cdef bint keeps_sparse(self, Inputs inputs) noexcept
    cdef check_targets(self, Targets targets, Inputs inputs)
    cdef size_t block_rows(self, const fc_inputs* inputs, size_t n_rows) noexcept
