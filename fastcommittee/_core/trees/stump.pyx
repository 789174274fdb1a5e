"""The search for the best split of weighted rows, and the sum of many stumps."""

import numpy as np

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint8_t

from .capi_stump cimport FC_BINNED_GROUP, FC_CLASS_STRIDE, fc_split, fc_split_task
from ..dispatch cimport kernels
from ..indices cimport check_indices, check_starts

BINNED_GROUP = FC_BINNED_GROUP


cdef class Labels:
    """The rows' classes, copied and checked once for any number of searches."""

    cdef const int32_t[::1] codes
    cdef Py_ssize_t n_rows, n_classes

    def __cinit__(self, const int32_t[::1] codes not None, Py_ssize_t n_classes):
        self.codes = np.array(codes)
        check_indices(self.codes, n_classes, "The labels")
        self.n_rows, self.n_classes = codes.shape[0], n_classes

    cdef check_length(self, Py_ssize_t length):
        if length != self.n_rows:
            raise ValueError(f"Expected a value for each of {self.n_rows} rows, got {length}.")

    def tally(self, const uint8_t[::1] sides not None, const double[::1] weights not None):
        """Return the weight of each class on each side, as 2 x classes."""
        self.check_length(sides.shape[0])
        self.check_length(weights.shape[0])
        # Four partial sums, since a run of rows in one cell would wait on each other.
        partial = np.zeros((4, 2, self.n_classes))
        cdef double[:, :, ::1] sums = partial
        cdef const int32_t* codes = &self.codes[0]
        cdef Py_ssize_t i
        with nogil:
            for i in range(self.n_rows):
                sums[i & 3, <size_t>(sides[i] != 0), codes[i]] += weights[i]
        return partial.sum(axis=0)

    def look_up(self, const uint8_t[::1] sides not None, const double[:, ::1] table not None):
        """Return ``table[side, class]`` for each row."""
        self.check_length(sides.shape[0])
        if table.shape[0] != 2 or table.shape[1] != self.n_classes:
            raise ValueError(f"The table must be 2 x {self.n_classes}.")
        values = np.empty(self.n_rows)
        cdef double[::1] out = values
        cdef const int32_t* codes = &self.codes[0]
        cdef Py_ssize_t i
        with nogil:
            for i in range(self.n_rows):
                out[i] = table[<size_t>(sides[i] != 0), codes[i]]
        return values


cdef class Search:
    """The search for a split under one set of weights. Threads may share it.

    Each method returns the (score, feature, cut) of the best split among some features,
    the earliest of those within ``tolerance``. The score is -inf if there is no cut.
    """

    cdef fc_split_task task
    cdef Labels labels
    cdef const double[::1] weights, totals

    def __cinit__(
        self,
        Labels labels not None,
        const double[::1] weights not None,
        const double[::1] totals not None,
        bint by_gini,
        double tolerance,
    ):
        labels.check_length(weights.shape[0])
        if totals.shape[0] != labels.n_classes:
            raise ValueError(f"Expected a total for each of {labels.n_classes} classes.")
        self.labels, self.weights, self.totals = labels, weights, totals
        self.task.labels = &labels.codes[0]
        self.task.weights, self.task.totals = &weights[0], &totals[0]
        self.task.n_rows, self.task.n_classes = labels.n_rows, labels.n_classes
        self.task.by_gini, self.task.tolerance = by_gini, tolerance

    def among_binned(self, const uint8_t[:, ::1] codes not None, const uint8_t[::1] n_cuts):
        """Search bin numbers, features x rows."""
        self.labels.check_length(codes.shape[1])
        if n_cuts is None or not 0 < n_cuts.shape[0] == codes.shape[0]:
            raise ValueError("Expected a number of cuts for each of one or more features.")
        cdef double[::1] work = np.empty((FC_CLASS_STRIDE + 1) * self.task.n_classes)
        cdef fc_split best = fc_split(-INFINITY, 0, 0)
        with nogil:
            kernels().stump.search_binned(
                &self.task, &codes[0, 0], &n_cuts[0], codes.shape[0], &work[0], &best
            )
        return best.score, best.feature, best.cut

    def among_sorted(
        self,
        const int32_t[::1] rows not None,
        const uint8_t[::1] may_cut not None,
        const int64_t[::1] starts not None,
    ):
        """Search lists of rows, each in the order of its feature."""
        cdef Py_ssize_t n_features = starts.shape[0] - 1
        check_indices(rows, self.labels.n_rows + 1, "The rows")
        if may_cut.shape[0] != rows.shape[0] or n_features < 1:
            raise ValueError("Expected a mark for each entry of one or more features.")
        check_starts(starts, n_features, rows.shape[0])
        cdef double[::1] work = np.empty(2 * self.task.n_classes)
        cdef fc_split best = fc_split(-INFINITY, 0, 0)
        with nogil:
            kernels().stump.search_sorted(
                &self.task, &rows[0], &may_cut[0], &starts[0], n_features, &work[0], &best
            )
        return best.score, best.feature, best.cut


def sum_leaves(
    const double[:, ::1] columns not None,
    const int32_t[::1] features not None,
    const double[::1] thresholds not None,
    const double[:, :, ::1] leaves not None,
):
    """Add up the leaves (stumps x 2 x classes) that rows fall in, as classes x rows."""
    cdef Py_ssize_t n_stumps = features.shape[0], n_rows = columns.shape[1]
    check_indices(features, columns.shape[0], "The stumps' features")
    if not thresholds.shape[0] == leaves.shape[0] == n_stumps or leaves.shape[1] != 2:
        raise ValueError("Each stump needs a feature, a threshold and two leaves.")
    scores = np.empty((leaves.shape[2], n_rows))
    cdef double[:, ::1] out = scores
    if scores.size > 0:
        with nogil:
            kernels().stump.sum_leaves(
                &columns[0, 0], n_rows, &features[0], &thresholds[0], &leaves[0, 0, 0],
                n_stumps, leaves.shape[2], &out[0, 0],
            )
    return scores
