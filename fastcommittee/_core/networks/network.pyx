"""A network's shape, and the flat layout in which its parameters train."""

from operator import index

import numpy as np

from libc.stdint cimport int32_t
from libc.stdlib cimport calloc, free

from .. cimport capi
from ..capi_losses cimport FC_GAUSSIAN, FC_IN_ROWS, fc_entry_of, losses_by_name
from .data cimport Floats, check_indices
from ..dispatch cimport kernels, narrow_kernels

MAX_LAYERS = 1000
MAX_WEIGHTS = 2**31 - 1
MAX_OUTPUTS = 2**24  # labels are compared as float32

cdef dict HIDDEN_UNITS = {
    "identity": capi.FC_IDENTITY,
    "logistic": capi.FC_LOGISTIC,
    "tanh": capi.FC_TANH,
    "relu": capi.FC_RELU,
    "silu": capi.FC_SILU,
}
cdef dict UNITS = HIDDEN_UNITS | {"exp": capi.FC_EXP, "softmax": capi.FC_SOFTMAX}
cdef dict LOSSES = losses_by_name(0)
cdef dict OUTPUTS = {
    name: fc_entry_of(loss).outputs.decode("ascii").split() for name, loss in LOSSES.items()
}
# Multiply-adds in one call of a kernel: some tens of milliseconds.
cdef size_t CALL_WORK = 1 << 28
# What a stored value costs, in multiply-adds: for finding its weights, and for each unit.
cdef size_t VALUE_WORK = 256, UNIT_WORK = 8
cdef size_t MOST_SPARSE_ROWS = 4096


cdef inline size_t round_up(size_t n, size_t step) noexcept:
    return (n + step - 1) // step * step


cdef inline size_t padded(size_t n, size_t lanes) noexcept:
    """Return a stride at which a column does not fall into a few cache sets."""
    return round_up(n, lanes) + lanes * (round_up(n, lanes) % 128 == 0)


cdef check_sizes(tuple sizes, bint skip_connections):
    if not 2 <= len(sizes) <= MAX_LAYERS + 1:
        raise ValueError(
            f"A network has 1 to {MAX_LAYERS} layers of weights, not {len(sizes) - 1}."
        )
    if min(sizes) < 1:
        raise ValueError(f"Every layer needs at least one unit, got {list(sizes)}.")
    n_weights = n_read = 0
    for i in range(len(sizes) - 1):
        n_read = sizes[i] + (n_read if skip_connections else 0)
        n_weights += n_read * sizes[i + 1]
    if n_weights > MAX_WEIGHTS or sizes[len(sizes) - 1] > MAX_OUTPUTS:
        raise ValueError(
            f"A network may have {MAX_WEIGHTS:,} weights and {MAX_OUTPUTS:,} outputs; "
            f"layers of {list(sizes)} units have {n_weights:,} weights."
        )


cdef class Network:
    """The units and connections of a network, without its weights.

    `sizes` counts the features, the units of each hidden layer and the outputs. With
    `skip_connections` a layer reads the features and all earlier layers, in that order.
    With `scales_inputs` each feature has a learnt factor while the network trains.
    `loss_parameter` is the one number that some losses have. A network that `looks_up`
    reads compact rows, and no others. One that `reads_sparse` takes only CSR rows, and
    keeps each column's weights together. One that `is_narrow` has vectors of 8 floats or
    fewer.
    """

    def __cinit__(
        self, sizes, hidden, output, loss,
        bint skip_connections=False, bint scales_inputs=False, float loss_parameter=0,
        bint looks_up=False, bint reads_sparse=False, bint is_narrow=False,
    ):
        self.sizes = tuple([index(size) for size in sizes])
        check_sizes(self.sizes, skip_connections)
        if skip_connections and (scales_inputs or looks_up):
            raise ValueError("Learnt input scales and lookup need a layered network.")
        if reads_sparse and (skip_connections or scales_inputs or looks_up):
            raise ValueError("Only a plain layered network is laid out for sparse rows.")
        self.looks_up, self.reads_sparse = looks_up, reads_sparse
        self.c.is_turned = reads_sparse or looks_up and self.sizes[1] > 1
        self.skip_connections, self.scales_inputs = skip_connections, scales_inputs
        cdef const capi.fc_kernels* table = narrow_kernels() if is_narrow else kernels()
        self.kernels, self.lanes = table.network, table.lanes
        self.lay_out()
        self.choose_units(hidden, output, loss)
        self.c.loss_parameter = loss_parameter

    def __dealloc__(self):
        free(self.layers)

    cdef choose_units(self, hidden, output, loss):
        if hidden not in list(HIDDEN_UNITS):
            raise ValueError(
                f"activation must be one of {list(HIDDEN_UNITS)}, got {hidden!r}."
            )
        if loss not in LOSSES:
            raise ValueError(f"loss must be one of {list(LOSSES)}, got {loss!r}.")
        self.c.loss = LOSSES[loss]
        outputs = OUTPUTS[loss]
        if output not in outputs:
            raise ValueError(
                f"With loss={loss!r}, output must be one of {outputs}, "
                f"got {output!r}."
            )
        self.c.hidden, self.c.output = UNITS[hidden], UNITS[output]
        self.c.n_targets = self.layers[self.c.n_layers - 1].n_outputs
        if self.c.loss == FC_GAUSSIAN:
            if self.c.n_targets % 2:
                raise ValueError("The Gaussian loss needs two outputs for each target.")
            self.c.n_targets //= 2

    cdef bint has_row_loss(self) noexcept:
        """Tell whether the loss is one of those that the per-row kernels have."""
        return fc_entry_of(self.c.loss).kernels & FC_IN_ROWS != 0

    cdef lay_out(self):
        cdef size_t i, at = 0, unit = self.sizes[0]
        cdef fc_layer* layer
        self.c.n_layers, self.c.n_features = len(self.sizes) - 1, unit
        self.layers = <fc_layer*>calloc(self.c.n_layers, sizeof(fc_layer))
        if not self.layers:
            raise MemoryError
        self.c.layers = self.layers
        for i in range(self.c.n_layers):
            layer = &self.layers[i]
            layer.n_inputs = unit if self.skip_connections else self.sizes[i]
            layer.first_input, layer.first_output = unit - layer.n_inputs, unit
            layer.n_outputs = self.sizes[i + 1]
            layer.weights = at
            if i == 0 and self.reads_sparse:
                layer.stride = layer.n_outputs
                at += round_up(layer.n_inputs * layer.stride, self.lanes)
            elif i == 0 and self.c.is_turned:
                layer.stride = round_up(layer.n_outputs, self.lanes)
                at += layer.n_inputs * layer.stride
            else:
                layer.stride = padded(layer.n_inputs, self.lanes)
                at += layer.n_outputs * layer.stride
            unit += layer.n_outputs
        self.c.n_units, self.c.n_weights = unit, at
        for i in range(self.c.n_layers):
            self.layers[i].biases = at
            at += round_up(self.layers[i].n_outputs, self.lanes)
        self.c.scales = at
        self.c.n_parameters = at + self.scales_inputs * padded(self.c.n_features, self.lanes)

    cdef fc_inputs read(self, Inputs inputs, features) except *:
        """Point at the chosen columns. The caller keeps `features` alive."""
        cdef fc_inputs view = inputs.c
        cdef const int32_t[::1] chosen
        cdef size_t n_features = inputs.n_columns
        if inputs.is_compact != self.looks_up:
            raise ValueError("A network reads either compact rows or a matrix, not both.")
        if self.reads_sparse and not view.row_starts:
            raise ValueError("This network is laid out for sparse rows.")
        if features is not None:
            if view.row_starts or view.lookup:
                raise ValueError("Choose the columns of sparse or compact rows beforehand.")
            chosen = features
            check_indices(chosen, inputs.n_columns, "features")
            view.features, n_features = &chosen[0], chosen.shape[0]
        if n_features != self.c.n_features:
            raise ValueError(
                f"X has {n_features} features, but the network has "
                f"{self.c.n_features} inputs."
            )
        view.stays_sparse = self.looks_up or self.keeps_sparse(inputs)
        return view

    cdef bint keeps_sparse(self, Inputs inputs) noexcept:
        """Tell whether the first layer reads just the stored values of CSR rows."""
        return self.reads_sparse or inputs.has_few_values and not (
            self.skip_connections or self.scales_inputs
        )

    cdef check_targets(self, Targets targets, Inputs inputs):
        if targets.n_rows != inputs.n_rows:
            raise ValueError(
                f"X has {inputs.n_rows} rows, but the targets have {targets.n_rows}."
            )
        if targets.c.labels and not self.has_row_loss():
            raise ValueError("This loss needs numbers as targets, not labels.")
        if targets.output_weights is not None and not (
            1 < self.c.n_targets == <size_t>targets.output_weights_view.shape[1]
        ):
            raise ValueError("output_weights need a column for each of several outputs.")
        if not targets.c.labels and <size_t>targets.n_values != self.c.n_targets:
            raise ValueError(
                f"The targets have {targets.n_values} columns, but the network "
                f"predicts {self.c.n_targets}."
            )

    cdef size_t block_rows(self, const fc_inputs* inputs, size_t n_rows) noexcept:
        """Enough rows to reuse each weight, but a block of at most some megabytes."""
        cdef bint is_sparse = inputs.stays_sparse and not self.looks_up
        cdef size_t n_units = self.c.n_units - is_sparse * self.c.n_features
        cdef size_t most = 128, floats = 1 << 20
        return round_up(min(n_rows + (n_rows == 0), most, floats // n_units + 1), 16)

    @property
    def shapes(self):
        """Inputs x outputs of each layer's weights."""
        return [
            (self.layers[i].n_inputs, self.layers[i].n_outputs)
            for i in range(self.c.n_layers)
        ]

    @property
    def n_parameters(self):
        """The length of the flat array, padding included."""
        return self.c.n_parameters

    @property
    def n_weights(self):
        """The length of the flat array's first part, which holds the weights."""
        return self.c.n_weights

    @property
    def rows_per_call(self):
        """How many rows one member may pass through in one call of a block kernel."""
        return round_up(CALL_WORK // (self.c.n_parameters + 256) + 1, 128)

    def rows_worth_a_thread(self, Inputs inputs not None):
        """Return `rows_per_call`, but count sparse rows by their stored values."""
        if not self.keeps_sparse(inputs):
            return self.rows_per_call
        cdef size_t above = self.layers[1].weights if self.c.n_layers > 1 else self.c.n_weights
        cdef size_t work = self.c.n_parameters - above + <size_t>(
            inputs.density * inputs.n_columns
            * (VALUE_WORK + UNIT_WORK * self.layers[0].n_outputs)
        )
        return max(round_up(CALL_WORK // work + 1, 128), <size_t>self.rows_per_call)

    def rows_at_once(self, Inputs inputs not None):
        """Return the rows of one task: fewer sparse ones, so that threads share them evenly."""
        return max(min(self.rows_worth_a_thread(inputs), MOST_SPARSE_ROWS), self.rows_per_call)

    def views(self, flat):
        """Return views of a flat array: all the weights, all the biases, any scales."""
        cdef fc_layer layer
        weights, biases = [], []
        for layer in self.layers[:self.c.n_layers]:
            is_turned = self.c.is_turned and not weights
            shape = (layer.n_outputs, layer.n_inputs)[::-1 if is_turned else 1]
            rows = flat[layer.weights:layer.weights + shape[0] * layer.stride]
            rows = rows.reshape(-1, layer.stride)[:, :shape[1]]
            weights.append(rows if is_turned else rows.T)
            biases.append(flat[layer.biases:layer.biases + layer.n_outputs])
        if self.scales_inputs:
            biases.append(flat[self.c.scales:self.c.scales + self.c.n_features])
        return weights + biases

    def pack(self, arrays, flat=None):
        """Copy arrays, shaped as the first `views`, into a flat array."""
        if flat is None:
            flat = Floats(self.c.n_parameters).array
        for view, array in zip(self.views(flat), arrays):
            if np.shape(array) != view.shape:
                raise ValueError(
                    f"Expected weights of shape {view.shape}, got {np.shape(array)}."
                )
            view[...] = array
        return flat

    def unpack(self, flat):
        """Return plain copies of the `views`."""
        return [view.copy() for view in self.views(flat)]
