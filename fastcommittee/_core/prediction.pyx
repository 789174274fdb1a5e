"""Fused prediction from weights as the estimators keep them."""

import numpy as np

from cpython.buffer cimport (
    PyBUF_C_CONTIGUOUS,
    PyBUF_FORMAT,
    PyBuffer_Release,
    PyObject_GetBuffer,
)
from cpython.mem cimport PyMem_Calloc, PyMem_Free
from cython cimport floating
from libc.stdint cimport uintptr_t
from libc.string cimport strcmp

from .capi cimport fc_fitted, fc_fitted_layer, fc_inputs, fc_readout, fc_work
from .data cimport Floats, Inputs
from .network cimport Network


cdef bint view_floats(array, Py_buffer* view) noexcept:
    """Take a view of an array if it is contiguous, aligned float32."""
    try:
        PyObject_GetBuffer(array, view, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT)
    except (TypeError, ValueError, BufferError):
        return False
    if strcmp(view.format, "f") == 0 and <uintptr_t>view.buf % sizeof(float) == 0:
        return True
    PyBuffer_Release(view)
    return False


cdef size_t table_size(Network network, Inputs inputs) except 0:
    cdef fc_inputs source = network.read(inputs, None)
    if not source.lookup:
        raise ValueError("Only compact rows are read through tables.")
    return network.kernels.table_size(&network.c, source.lookup)


def tabulate(Network network not None, Inputs inputs not None, coefs, intercepts):
    """Return a fitted network's first layer as a table, for any rows of this layout."""
    cdef Floats table = Floats(table_size(network, inputs))
    cdef Floats flat = Floats(network.c.n_parameters)
    if network.scales_inputs:
        raise ValueError("A fitted network has no input scales.")
    network.pack(coefs[:1], flat.array)
    network.views(flat.array)[network.c.n_layers][:] = intercepts[0]
    with nogil:
        network.kernels.tabulate(&network.c, inputs.c.lookup, flat.start, table.start)
    return table.array


cdef class Predictor:
    """Networks of one shape, ready to predict the rows of `inputs`.

    `members` holds (coefs, intercepts) pairs and `features` each member's int32 columns
    or None. The weights are read where they are, so nothing can go stale. Compact rows
    need `tables`, one for each member from `tabulate`; they are made here if not given.
    """

    cdef Network network
    cdef Inputs inputs
    cdef fc_inputs source
    cdef fc_fitted* members
    cdef fc_fitted_layer* layers
    cdef Py_buffer* views  # raw, since a typed memoryview costs more than a row does
    cdef size_t n_members, n_views
    cdef tuple features

    def __cinit__(
        self, Network network not None, Inputs inputs not None, members, features=None,
        tables=None,
    ):
        cdef size_t m, n_layers = network.c.n_layers
        members = list(members)
        self.network, self.inputs, self.n_members = network, inputs, len(members)
        self.features = (None,) * len(members) if features is None else tuple(features)
        if not 0 < len(members) == len(self.features):
            raise ValueError("Prediction needs members, and features for each of them.")
        self.members = <fc_fitted*>PyMem_Calloc(self.n_members, sizeof(fc_fitted))
        self.layers = <fc_fitted_layer*>PyMem_Calloc(
            self.n_members * n_layers, sizeof(fc_fitted_layer)
        )
        self.views = <Py_buffer*>PyMem_Calloc(
            self.n_members * (2 * n_layers + 1), sizeof(Py_buffer)
        )
        if not (self.members and self.layers and self.views):
            raise MemoryError
        for m in range(self.n_members):
            coefs, intercepts = members[m]
            self.hold_member(coefs, intercepts, self.layers + m * n_layers)
            self.source = network.read(inputs, self.features[m])
            self.members[m].layers = self.layers + m * n_layers
            self.members[m].features = self.source.features
            if network.looks_up:
                size = table_size(network, inputs)
                table = tabulate(network, inputs, *members[m]) if tables is None else tables[m]
                self.members[m].table = self.hold(table, 1, size, size)

    def __dealloc__(self):
        cdef size_t i
        for i in range(self.n_views):
            PyBuffer_Release(&self.views[i])
        PyMem_Free(self.views)
        PyMem_Free(self.layers)
        PyMem_Free(self.members)

    cdef hold_member(self, coefs, intercepts, fc_fitted_layer* layers):
        cdef size_t i, n_layers = self.network.c.n_layers, n_inputs, n_outputs
        if not <size_t>len(coefs) == <size_t>len(intercepts) == n_layers:
            raise ValueError(f"Expected weights and biases for {n_layers} layers.")
        for i in range(n_layers):
            n_inputs = self.network.layers[i].n_inputs
            n_outputs = self.network.layers[i].n_outputs
            layers[i].weights = self.hold(coefs[i], 2, n_inputs, n_outputs)
            layers[i].biases = self.hold(intercepts[i], 1, n_outputs, n_outputs)

    cdef const float* hold(self, array, int ndim, size_t first, size_t last) except NULL:
        cdef Py_buffer* view = &self.views[self.n_views]
        if not view_floats(array, view):
            array = np.array(array, np.float32, order="C")
            PyObject_GetBuffer(array, view, PyBUF_C_CONTIGUOUS)
        self.n_views += 1
        if (
            view.ndim != ndim
            or <size_t>view.shape[0] != first
            or <size_t>view.shape[ndim - 1] != last
        ):
            raise ValueError(
                f"Expected weights of shape {(first, last)[:ndim]}, "
                f"got {np.shape(array)}."
            )
        return <const float*>view.buf

    def predict(
        self, floating[:, :, ::1] out not None, Py_ssize_t first_row,
        Py_ssize_t n_rows, bint normalise=False,
    ):
        """Fill some rows of `out` (members x rows x units) with the last units' values.

        An `out` with one member gets the mean over the members. Threads may fill
        different rows at the same time.
        """
        cdef Network network = self.network
        if not (
            out.shape[0] in (1, <Py_ssize_t>self.n_members)
            and out.shape[1] == self.inputs.n_rows
            and 0 < <size_t>out.shape[2] <= network.c.n_units - network.c.n_features
            and 0 <= first_row <= out.shape[1]
            and 0 <= n_rows <= out.shape[1] - first_row
        ):
            raise ValueError("out does not fit the members, the rows or the units.")
        cdef fc_readout readout
        readout.first_unit = network.c.n_units - out.shape[2]
        readout.normalise = normalise
        readout.member_step = out.shape[1] * out.shape[2] if out.shape[0] > 1 else 0
        readout.out, readout.is_double = &out[0, 0, 0], floating is double
        cdef size_t block_rows = network.block_rows(&self.source, n_rows)
        cdef Floats memory = Floats(
            network.kernels.block_work(&network.c, &self.source, block_rows, False)
        )
        cdef fc_work work = fc_work(memory.start, block_rows)
        with nogil:
            network.kernels.predict(
                &network.c, self.members, self.n_members, &self.source,
                first_row, n_rows, &readout, work,
            )
