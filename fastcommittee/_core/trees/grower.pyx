"""The growth of one decision tree on binned columns."""

import numpy as np

from libc.float cimport DBL_MAX, DBL_MIN
from libc.math cimport frexp, ldexp
from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint8_t, uint64_t

from ..tables.capi_binning cimport FC_MAX_BINS
from .capi_tree cimport (
    FC_DEVIANCE,
    FC_ENTROPY,
    FC_GINI,
    FC_PREFIX_STRIDE,
    FC_SET_BYTES,
    FC_VARIANCE,
    fc_grower,
    fc_growing_tree,
    fc_sample,
    fc_node_span,
    fc_tree_task,
)
from ..dispatch cimport kernels
from ..indices cimport check_indices, check_starts

CRITERIA = {
    "gini": FC_GINI,
    "entropy": FC_ENTROPY,
    "log_loss": FC_ENTROPY,
    "squared_error": FC_VARIANCE,
    "poisson": FC_DEVIANCE,
}
MAX_OUTPUTS = 4096  # each takes a histogram, and a number in every leaf


cdef void* address(array) except NULL:
    cdef uint8_t[::1] memory = array.reshape(-1).view(np.uint8)
    return &memory[0]


cdef class GrowthData:
    """Binned rows and their targets, checked once for any number of trees and threads.

    The targets are int32 labels below `n_outputs`, or float64 numbers, rows x outputs.
    """

    cdef fc_tree_task task
    cdef const uint8_t[:, ::1] codes
    cdef const double[::1] thresholds
    cdef const int64_t[::1] starts
    cdef const uint8_t[::1] is_category
    cdef const int32_t[::1] labels
    cdef const double[:, ::1] numbers

    def __cinit__(
        self,
        const uint8_t[:, ::1] codes not None,
        const double[::1] thresholds not None,
        const int64_t[::1] starts not None,
        const uint8_t[::1] is_category not None,
        targets not None,
        Py_ssize_t n_outputs,
        str criterion not None,
    ):
        self.codes, self.thresholds, self.is_category = codes, thresholds, is_category
        self.starts = np.array(starts)
        check_starts(self.starts, codes.shape[0], thresholds.shape[0])
        if not 0 < is_category.shape[0] == codes.shape[0]:
            raise ValueError("Expected a mark for each of one or more columns.")
        if not 0 < len(targets) == codes.shape[1] <= INT32_MAX // 2:
            raise ValueError(f"Expected a target for each of 1 to {INT32_MAX // 2:,} rows.")
        if not 0 < n_outputs <= MAX_OUTPUTS:
            raise ValueError(
                f"A tree takes 1 to {MAX_OUTPUTS:,} classes or outputs, not {n_outputs:,}."
            )
        self.task.codes, self.task.is_category = &codes[0, 0], &is_category[0]
        self.task.thresholds, self.task.starts = &thresholds[0], &self.starts[0]
        self.task.n_rows, self.task.n_outputs = codes.shape[1], n_outputs
        self.task.criterion = CRITERIA[criterion]
        self.keep_targets(targets)

    cdef keep_targets(self, targets):
        self.labels = self.numbers = None
        if self.task.criterion <= FC_ENTROPY:
            self.labels = np.array(targets)
            check_indices(self.labels, self.task.n_outputs, "The labels")
            return
        self.numbers = targets
        if <size_t>self.numbers.shape[1] != self.task.n_outputs:
            raise ValueError(f"Expected targets with {self.task.n_outputs} outputs.")
        self.task.targets = &self.numbers[0, 0]


cdef class NodeGrower:
    """One tree, grown a little at a time. A row of weight 0 is absent."""

    cdef GrowthData problem
    cdef fc_tree_task task
    cdef fc_grower state
    cdef fc_growing_tree tree
    cdef list buffers
    cdef object features, thresholds, children, kinds, level_sets, values, gains

    def __cinit__(
        self,
        GrowthData problem not None,
        const double[::1] weights not None,
        const int32_t[::1] columns not None,
        size_t max_depth,
        size_t min_leaf,
        size_t max_features,
        uint64_t seed,
        bint is_random=False,
    ):
        cdef const int32_t[::1] own = np.array(columns)
        check_indices(own, problem.codes.shape[0], "The columns")
        if not (min_leaf > 0 and 0 < max_features <= <size_t>own.shape[0]):
            raise ValueError("A leaf needs a row, and a split 1 to all of the features.")
        self.problem, self.task, self.buffers = problem, problem.task, [own]
        self.task.columns, self.task.n_features = &own[0], own.shape[0]
        self.task.max_depth, self.task.min_leaf = max_depth, min_leaf
        self.task.max_features, self.state.random = max_features, seed
        self.task.is_random = is_random
        n_samples = self.take_samples(weights)
        self.make_state(n_samples)
        self.make_tree(min(n_samples, 2 ** <object>min(max_depth, <size_t>31)))

    cdef void* kept(self, array) except NULL:
        self.buffers.append(array)
        return address(array)

    cdef Py_ssize_t take_samples(self, const double[::1] weights) except -1:
        """List the rows that have weight, scaled by a power of 2 so that squares are finite."""
        cdef Py_ssize_t row, n = 0, n_rows = self.task.n_rows
        cdef const int32_t* labels = NULL
        cdef double largest = 0
        if weights.shape[0] != n_rows:
            raise ValueError(f"Expected a weight for each of {n_rows} rows.")
        if self.problem.labels is not None:
            labels = &self.problem.labels[0]
        cdef fc_sample* samples = <fc_sample*>self.kept(np.empty((n_rows, 2)))
        with nogil:
            for row in range(n_rows):
                samples[n] = fc_sample(row, labels[row] if labels else 0, weights[row])
                largest = max(samples[n].weight, largest)
                n += samples[n].weight > 0
        if n == 0 or not 0 < largest <= DBL_MAX:
            raise ValueError("A tree needs finite weights, and a row whose weight is not zero.")
        with nogil:
            scale_weights(samples, n, largest)
        self.state.samples = samples
        return n

    cdef make_state(self, Py_ssize_t n_samples):
        cdef Py_ssize_t width = self.task.n_outputs + 1, n_features = self.task.n_features
        self.state.spare = <fc_sample*>self.kept(np.empty((n_samples, 2)))
        self.state.codes = <uint8_t*>self.kept(np.empty(2 * n_samples, np.uint8))
        self.state.best_codes = self.state.codes + n_samples
        if self.problem.labels is None:
            self.state.deviations = <double*>self.kept(np.empty((n_samples, width - 1)))
        self.state.histogram = <double*>self.kept(
            np.zeros((FC_MAX_BINS + <int>FC_PREFIX_STRIDE + 2, width))
        )
        self.state.prefixes = self.state.histogram + FC_MAX_BINS * width
        self.state.totals = self.state.prefixes + FC_PREFIX_STRIDE * width
        self.state.masses = self.state.totals + width
        self.state.present = <int32_t*>self.kept(np.zeros(2 * width, np.int32))
        self.state.pure_rows = self.state.present + width
        self.state.order = <int32_t*>self.kept(np.arange(n_features, dtype=np.int32))
        self.state.constant_in = <fc_node_span*>self.kept(np.zeros((n_features, 4), np.uint32))
        self.state.pending[0], self.state.n_pending = fc_node_span(0, n_samples, 0, 0), 1

    cdef make_tree(self, Py_ssize_t max_leaves):
        self.features, self.children = np.empty((2, 2 * max_leaves), np.int32)
        self.thresholds = np.empty(2 * max_leaves)
        self.kinds = np.empty(2 * max_leaves, np.uint8)
        self.gains = np.zeros(self.task.n_features)
        self.level_sets = np.empty((16, FC_SET_BYTES), np.uint8)
        self.values = np.empty((min(max_leaves + 1, 1024), self.task.n_outputs))
        self.tree.features = <int32_t*>address(self.features)
        self.tree.children = <int32_t*>address(self.children)
        self.tree.thresholds = <double*>address(self.thresholds)
        self.tree.kinds = <uint8_t*>address(self.kinds)
        self.tree.gains = <double*>address(self.gains)
        self.tree.n_nodes = 1

    cdef make_room(self):
        if self.tree.n_sets == <size_t>len(self.level_sets):
            self.level_sets = np.concatenate([self.level_sets, self.level_sets])
        if self.tree.n_values == <size_t>len(self.values):
            self.values = np.concatenate([self.values, self.values])
        self.tree.level_sets = <uint8_t*>address(self.level_sets)
        self.tree.values = <double*>address(self.values)
        self.tree.max_sets, self.tree.max_values = len(self.level_sets), len(self.values)

    def advance(self, size_t budget):
        """Grow until about `budget` values have been read. Return whether it is finished."""
        cdef bint is_finished
        self.make_room()
        with nogil:
            is_finished = kernels().tree.grow(&self.task, &self.state, &self.tree, budget)
        return is_finished

    def result(self):
        """Return the features, thresholds, children, kinds, level sets, values and gains."""
        by_node = self.features, self.thresholds, self.children, self.kinds
        return (
            *[array[: self.tree.n_nodes].copy() for array in by_node],
            self.level_sets[: self.tree.n_sets].copy(),
            self.values[: self.tree.n_values].copy(),
            self.gains.copy(),
        )


cdef void scale_weights(fc_sample* samples, Py_ssize_t n, double largest) noexcept nogil:
    """Bring the largest below 1. None becomes denormal, which the kernel would take for 0."""
    cdef int exponent
    cdef Py_ssize_t i
    frexp(max(largest, DBL_MIN), &exponent)
    cdef double scale = ldexp(1, -exponent)
    for i in range(n):
        samples[i].weight = max(samples[i].weight * scale, DBL_MIN)
