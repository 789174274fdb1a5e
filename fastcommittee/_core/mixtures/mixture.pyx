"""The float64 passes of linear gates and experts over the rows.

Arrays are variables x rows, with the rows padded to a multiple of `ROW_MULTIPLE`. Weights
are models x outputs x inputs. A long pass calls `pause` every few tens of milliseconds,
which may raise to end it.
"""

import numpy as np

from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport uintptr_t

from .capi_mixture cimport (
    FC_EM_BLOCK,
    FC_ROW_MULTIPLE,
    fc_deviances,
    fc_linear,
    fc_span,
    fc_statistics,
)
from ..dispatch cimport kernels
from .gate_tree cimport GateTree

ROW_MULTIPLE = FC_ROW_MULTIPLE
# Multiply-adds between pauses, and what an exponential costs in them.
cdef size_t CALL_WORK = 1 << 27, EXP_WORK = 32


cdef class Responses:
    """The kernel of a family, with the targets as it reads them and any offsets."""

    def __cinit__(
        self, str family not None, const double[:, ::1] targets not None,
        const double[::1] offsets=None,
    ):
        self.c.family = kernels().mixture.find_family(family.encode())
        if not self.c.family:
            raise ValueError(f"The expert family {family!r} has no kernel.")
        self.targets, self.offsets, self.c.step = targets, offsets, targets.shape[1]
        if min(targets.shape[0], targets.shape[1]) == 0 or self.c.step % FC_ROW_MULTIPLE:
            raise ValueError("The targets must have the shape variables x padded rows.")
        self.c.targets = &targets[0, 0]
        if offsets is not None:
            if offsets.shape[0] != targets.shape[1]:
                raise ValueError("The offsets do not fit the targets.")
            self.c.offsets = &offsets[0]

    cdef check(self, size_t n_outputs, size_t step):
        """Refuse experts and rows of another shape."""
        start_of(self.targets, self.c.family.n_variables or n_outputs, step, "targets")
        if self.c.family.is_glm and n_outputs != 1:
            raise ValueError("Several outputs do not fit a generalised linear model.")


cdef check_glm(Responses responses, size_t n_outputs, size_t step):
    if not responses.c.family.is_glm:
        raise ValueError("The family has no deviance.")
    responses.check(n_outputs, step)


cdef class Doubles:
    """Scratch for some variables of one block of rows, which starts on a cache line."""

    cdef double[::1] memory
    cdef double* start

    def __cinit__(self, size_t n_variables):
        self.memory = np.empty(n_variables * FC_EM_BLOCK + 8)
        self.start = &self.memory[(-<uintptr_t>&self.memory[0]) % 64 // sizeof(double)]


cdef fc_linear linear(const double[:, :, ::1] weights, const double[:, ::1] x) except *:
    if (
        weights.shape[2] != x.shape[0]
        or min(weights.shape[0], weights.shape[1], x.shape[0], x.shape[1]) == 0
        or x.shape[1] % FC_ROW_MULTIPLE
    ):
        raise ValueError("The weights do not fit the inputs.")
    return fc_linear(
        &weights[0, 0, 0], &x[0, 0], weights.shape[0], weights.shape[1], x.shape[0]
    )


cdef fc_linear gates_of(
    GateTree tree, const double[:, :, ::1] weights, const double[:, ::1] x
) except *:
    if weights.shape[0] != 1 or <size_t>weights.shape[1] != tree.c.n_branches:
        raise ValueError("The gates' weights do not fit the tree.")
    return linear(weights, x)


cdef const double* start_of(
    const double[:, ::1] array, size_t height, size_t width, str name
) except NULL:
    if <size_t>array.shape[0] != height or <size_t>array.shape[1] != width:
        raise ValueError(f"{name} must have shape {(height, width)}.")
    return &array[0, 0]


cdef bint next_span(fc_span* span, size_t row_work, pause) except -1:
    """Move on to the next rows, if there are any. The first span is (0, 0, width)."""
    span.first += span.n
    if span.first == span.step:
        return False
    if span.first > 0:
        PyErr_CheckSignals()
        if pause is not None:
            pause()
    cdef size_t most = (CALL_WORK // row_work // FC_ROW_MULTIPLE + 1) * FC_ROW_MULTIPLE
    span.n = min(most, span.step - span.first)
    return True


cdef size_t work_of(fc_linear* models) noexcept:
    return models.n_models * models.n_outputs * (models.n_inputs + EXP_WORK)


def scores(const double[:, :, ::1] weights not None, const double[:, ::1] x not None):
    """Return the models' scores: models x outputs x rows."""
    cdef fc_linear models = linear(weights, x)
    cdef fc_span span = fc_span(0, 0, x.shape[1])
    result = np.empty((models.n_models, models.n_outputs, span.step))
    cdef double[:, :, ::1] out = result
    while next_span(&span, work_of(&models), None):
        with nogil:
            kernels().mixture.scores(&models, span, &out[0, 0, 0])
    return result


def log_paths(
    GateTree tree not None, const double[:, :, ::1] weights not None,
    const double[:, ::1] x not None,
):
    """Return the log of the product of the gates down to each branch."""
    cdef fc_linear gates = gates_of(tree, weights, x)
    cdef fc_span span = fc_span(0, 0, x.shape[1])
    result = np.empty((tree.c.n_branches, span.step))
    cdef double[:, ::1] out = result
    while next_span(&span, work_of(&gates), None):
        with nogil:
            kernels().mixture.log_paths(&tree.c, &gates, span, &out[0, 0])
    return result


def expect(
    GateTree tree not None,
    const double[:, :, ::1] gate_weights not None, const double[:, ::1] gate_x not None,
    const double[:, :, ::1] weights not None, const double[:, ::1] x not None,
    const double[:, ::1] log_dispersions not None, Responses responses not None,
    const double[::1] row_weights not None, double[:, ::1] counts not None, pause=None,
):
    """Fill `counts` with each branch's weighted posteriors; return the log-likelihood."""
    cdef fc_linear gates = gates_of(tree, gate_weights, gate_x)
    cdef fc_linear experts = linear(weights, x)
    cdef fc_span span = fc_span(0, 0, x.shape[1])
    cdef const double* spreads = NULL
    responses.check(experts.n_outputs, span.step)
    if responses.c.family.has_dispersion:
        spreads = start_of(
            log_dispersions, experts.n_models, experts.n_outputs, "log_dispersions"
        )
    start_of(counts, tree.c.n_branches, span.step, "counts")
    if not (
        experts.n_models == tree.c.n_leaves
        and gate_x.shape[1] == x.shape[1] == row_weights.shape[0]
    ):
        raise ValueError("The experts do not fit the tree, or the rows each other.")
    cdef Doubles work = Doubles(experts.n_outputs)
    cdef double total = 0
    while next_span(&span, work_of(&gates) + work_of(&experts), pause):
        with nogil:
            total += kernels().mixture.expect(
                &tree.c, &gates, &experts, spreads, &responses.c, &row_weights[0],
                span, &counts[0, 0], work.start,
            )
    return total


cdef double* memory_of(array) except NULL:
    """Point into a new, contiguous array, which the caller keeps alive."""
    cdef double[::1] flat = array.reshape(-1)
    return &flat[0]


def deviances(Responses responses not None, const double[:, ::1] scores not None):
    """Return half the deviances of GLMs, and two derivatives: 3 x models x rows.

    The scores (models x rows) include the offsets.
    """
    check_glm(responses, 1, scores.shape[1])
    result = np.empty((3, scores.shape[0], scores.shape[1]))
    cdef double[:, :, ::1] out = result
    cdef fc_span span = fc_span(0, 0, scores.shape[1])
    cdef Py_ssize_t m
    while next_span(&span, (scores.shape[0] + 1) * 2 * EXP_WORK, None):
        with nogil:
            for m in range(scores.shape[0]):
                kernels().mixture.deviances(
                    &responses.c, &scores[m, 0], span,
                    fc_deviances(&out[0, m, 0], &out[1, m, 0], &out[2, m, 0]),
                )
    return result


def glm_statistics(
    const double[:, :, ::1] weights not None, const double[:, ::1] x not None,
    Responses responses not None, const double[:, ::1] counts not None,
    bint derivatives, pause=None,
):
    """Return each expert's sums of c d, of -c d' x and of c d'' x x'.

    d is half the deviance. The last two results are None without `derivatives`.
    """
    cdef fc_linear experts = linear(weights, x)
    cdef fc_span span = fc_span(0, 0, x.shape[1])
    cdef size_t m = experts.n_models, p = experts.n_inputs
    check_glm(responses, experts.n_outputs, span.step)
    start_of(counts, m, span.step, "counts")
    values, gradients, moments = np.zeros(m), None, None
    cdef fc_statistics sums = fc_statistics(memory_of(values), NULL, NULL)
    if derivatives:
        gradients, moments = np.zeros((m, 1, p)), np.zeros((m, p, p))
        sums.gradients, sums.moments = memory_of(gradients), memory_of(moments)
    cdef Doubles work = Doubles(4 + p)
    while next_span(&span, 2 * work_of(&experts) + derivatives * m * p * p, pause):
        with nogil:
            kernels().mixture.glm_statistics(
                &experts, &responses.c, &counts[0, 0], span, sums, work.start
            )
    return values, gradients, moments


def gaussian_statistics(
    const double[:, :, ::1] weights not None, const double[:, ::1] x not None,
    const double[:, ::1] targets not None, const double[:, ::1] counts not None,
    pause=None,
):
    """Return each expert's sums of c r^2, of c r x and of c x x'."""
    cdef fc_linear experts = linear(weights, x)
    cdef fc_span span = fc_span(0, 0, x.shape[1])
    cdef size_t m = experts.n_models, n = experts.n_outputs, p = experts.n_inputs
    start_of(targets, n, span.step, "targets")
    start_of(counts, m, span.step, "counts")
    squares, gradients, moments = np.zeros((m, n)), np.zeros((m, n, p)), np.zeros((m, p, p))
    cdef fc_statistics sums = fc_statistics(
        memory_of(squares), memory_of(gradients), memory_of(moments)
    )
    cdef Doubles work = Doubles(n + p)
    while next_span(&span, 2 * work_of(&experts) + m * p * p, pause):
        with nogil:
            kernels().mixture.gaussian_statistics(
                &experts, &targets[0, 0], &counts[0, 0], span, sums, work.start
            )
    return squares, gradients, moments


def softmax_statistics(
    const double[:, :, ::1] weights not None, const double[:, ::1] x not None,
    const double[:, ::1] labels, const double[:, ::1] counts not None,
    bint derivatives, pause=None,
):
    """Return each regression's sum of c log g, its gradient and its pairs' moments.

    `counts` has a row for each output of each model or, with `labels`, for each model.
    The last two results are None without `derivatives`.
    """
    cdef fc_linear models = linear(weights, x)
    cdef fc_span span = fc_span(0, 0, x.shape[1])
    cdef size_t m = models.n_models, n = models.n_outputs, p = models.n_inputs
    cdef size_t row_work = work_of(&models)
    cdef const double* classes = NULL
    if labels is not None:
        classes = start_of(labels, 1, span.step, "labels")
    start_of(counts, m if classes else m * n, span.step, "counts")
    values, gradients, moments = np.zeros(m), None, None
    cdef fc_statistics sums = fc_statistics(memory_of(values), NULL, NULL)
    if derivatives:
        gradients, moments = np.zeros((m, n, p)), np.zeros((m, n, n, p, p))
        sums.gradients, sums.moments = memory_of(gradients), memory_of(moments)
        row_work += m * n * n * (p + 3) * (p + 3) // 2
    cdef Doubles work = Doubles(2 * n + p + 2)
    while next_span(&span, row_work, pause):
        with nogil:
            kernels().mixture.softmax_statistics(
                &models, classes, &counts[0, 0], span, sums, work.start
            )
    return values, gradients, moments
