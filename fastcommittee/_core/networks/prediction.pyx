"""Fused prediction from weights as the estimators keep them."""

import numpy as np

from cpython.buffer cimport (
    PyBUF_C_CONTIGUOUS,
    PyBUF_FORMAT,
    PyBUF_RECORDS_RO,
    PyBUF_WRITABLE,
    PyBuffer_Release,
    PyObject_GetBuffer,
)
from cython cimport floating
from libc.float cimport FLT_MAX
from libc.math cimport fabs, isfinite
from libc.stdint cimport uintptr_t
from libc.stdlib cimport calloc, free
from libc.string cimport strcmp

from ..capi cimport fc_fitted, fc_fitted_layer, fc_inputs, fc_readout, fc_work
from .data cimport Floats, Inputs
from .network cimport Network

cdef Py_ssize_t FEW_ROWS = 128  # one block, which threads would not share
cdef double NOT_A_TIME = -2.0**63  # what a conversion to numbers makes of NaT
cdef object empty = np.empty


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


cdef bint are_few_rows(const Py_buffer* X, Py_ssize_t n_columns) noexcept:
    """Tell whether this is a short, aligned matrix of floats that need no complaint."""
    cdef bint is_double = strcmp(X.format, "d") == 0
    cdef Py_ssize_t i, j
    cdef const char* place
    cdef double value
    if not (
        (is_double or strcmp(X.format, "f") == 0) and X.ndim == 2
        and 0 < X.shape[0] <= FEW_ROWS and X.shape[1] == n_columns
        and (<uintptr_t>X.buf | <uintptr_t>X.strides[0] | <uintptr_t>X.strides[1])
        % <uintptr_t>X.itemsize == 0
    ):
        return False
    for i in range(X.shape[0]):
        for j in range(n_columns):
            place = <const char*>X.buf + i * X.strides[0] + j * X.strides[1]
            value = (<const double*>place)[0] if is_double else (<const float*>place)[0]
            if not fabs(value) <= FLT_MAX or value == NOT_A_TIME:
                return False
    return True


cdef bint are_finite(const double* values, size_t n) noexcept:
    cdef size_t i
    for i in range(n):
        if not isfinite(values[i]):
            return False
    return True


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
    or None. Contiguous float32 weights are read where they are, and any others set
    `has_copies`. Compact rows need `tables`, one for each member from `tabulate`; they
    are made here if not given.
    """

    cdef Network network
    cdef Inputs inputs
    cdef fc_inputs source
    cdef fc_fitted* members
    cdef fc_fitted_layer* layers
    cdef Py_buffer* views  # raw, since a typed memoryview costs more than a row does
    cdef size_t n_members, n_views
    cdef tuple features
    cdef readonly bint has_copies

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
        self.members = <fc_fitted*>calloc(self.n_members, sizeof(fc_fitted))
        self.layers = <fc_fitted_layer*>calloc(
            self.n_members * n_layers, sizeof(fc_fitted_layer)
        )
        self.views = <Py_buffer*>calloc(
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
        free(self.views)
        free(self.layers)
        free(self.members)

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
            array, self.has_copies = np.array(array, np.float32, order="C"), True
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
        Py_ssize_t n_rows, bint normalise=False, Inputs inputs=None,
        bint negate=False,
    ):
        """Fill some rows of `out` (members x rows x units) with the last units' values.

        An `out` with one member gets the mean over the members. Threads may fill
        different rows at the same time. Other `inputs` are read whole and, if they are
        compact, must have the very layout of the first. `negate` turns the sign of the
        last layer's net inputs.
        """
        cdef Network network = self.network
        cdef fc_inputs source = self.source
        if inputs is None:
            inputs = self.inputs
        else:
            source = network.read(inputs, None)
            if self.features.count(None) < len(self.features):
                raise ValueError("The members' features were chosen among other inputs.")
            if source.lookup and source.lookup.inputs != self.source.lookup.inputs:
                raise ValueError("The tables were made for another layout.")
        if not (
            out.shape[0] in (1, <Py_ssize_t>self.n_members)
            and out.shape[1] == inputs.n_rows
            and 0 < <size_t>out.shape[2] <= network.c.n_units - network.c.n_features
            and 0 <= first_row <= out.shape[1]
            and 0 <= n_rows <= out.shape[1] - first_row
        ):
            raise ValueError("out does not fit the members, the rows or the units.")
        cdef fc_readout readout
        readout.first_unit = network.c.n_units - out.shape[2]
        readout.normalise, readout.negates = normalise, negate
        readout.member_step = out.shape[1] * out.shape[2] if out.shape[0] > 1 else 0
        readout.out, readout.is_double = &out[0, 0, 0], floating is double
        self.run(&source, first_row, n_rows, &readout)

    def mean_of_few(self, X, bint normalise=False, bint negate=False):
        """Return the members' mean outputs for an array as wide as the first inputs.

        It checks X itself, and returns None for more than a block of rows, and for any
        rows or outputs that need converting or an error message.
        """
        cdef Py_buffer view
        try:
            PyObject_GetBuffer(X, &view, PyBUF_RECORDS_RO)
        except (TypeError, ValueError, BufferError):
            return None
        try:
            if self.network.looks_up or not are_few_rows(&view, self.inputs.n_columns):
                return None
            return self.mean_of(&view, normalise, negate)
        finally:
            PyBuffer_Release(&view)

    cdef mean_of(self, const Py_buffer* X, bint normalise, bint negate):
        cdef size_t n_rows = X.shape[0]
        cdef size_t n_outputs = self.network.layers[self.network.c.n_layers - 1].n_outputs
        cdef fc_inputs source = fc_inputs(
            values=<const char*>X.buf, row_step=X.strides[0], column_step=X.strides[1],
            is_double=X.itemsize == 8, row_starts=NULL, columns=NULL, stays_sparse=False,
            outgrows_cache=False, features=NULL, lookup=NULL,
        )
        cdef Py_buffer view
        out = empty((n_rows, n_outputs))
        PyObject_GetBuffer(out, &view, PyBUF_WRITABLE)
        cdef fc_readout readout = fc_readout(
            first_unit=self.network.c.n_units - n_outputs, normalise=normalise,
            negates=negate, member_step=0, out=view.buf, is_double=True,
        )
        PyBuffer_Release(&view)  # no other thread can reach `out`
        self.run(&source, 0, n_rows, &readout)
        return out if are_finite(<const double*>readout.out, n_rows * n_outputs) else None

    cdef run(
        self, const fc_inputs* source, size_t first_row, size_t n_rows,
        const fc_readout* readout,
    ):
        cdef Network network = self.network
        cdef size_t block_rows = network.block_rows(source, n_rows)
        cdef size_t size = network.kernels.block_work(&network.c, source, block_rows, False)
        cdef char* memory = <char*>calloc(size + 16, sizeof(float))
        if not memory:
            raise MemoryError
        cdef fc_work work = fc_work(<float*>(memory + (-<uintptr_t>memory) % 64), block_rows)
        with nogil:
            network.kernels.predict(
                &network.c, self.members, self.n_members, source,
                first_row, n_rows, readout, work,
            )
        free(memory)
