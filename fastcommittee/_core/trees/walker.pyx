"""The leaves that rows reach in decision trees, and the sums of their values."""

import numpy as np

from libc.math cimport INFINITY
from libc.stdint cimport INT32_MAX, int32_t, uint8_t

from .capi_tree cimport (
    FC_LEAF,
    FC_LEVEL_SET,
    FC_MISSING_LEFT,
    FC_MISSING_RIGHT,
    FC_SET_BYTES,
    fc_node,
    fc_fitted_tree,
)
from ..dispatch cimport kernels
from ..indices cimport check_indices

LEAF = FC_LEAF
MISSING_LEFT = FC_MISSING_LEFT
MISSING_RIGHT = FC_MISSING_RIGHT
LEVEL_SET = FC_LEVEL_SET
SET_BYTES = FC_SET_BYTES


cdef class Walker:
    """A checked copy of a tree, laid out for prediction. Threads may share it.

    Children come after their parent, so no walk can go round in a circle.
    """

    cdef double[:, ::1] nodes  # each row is an fc_node
    cdef int32_t[::1] value_rows
    cdef const uint8_t[:, ::1] level_sets
    cdef readonly Py_ssize_t n_features, n_values  # the least that it needs of each

    def __cinit__(
        self,
        const int32_t[::1] features not None,
        const double[::1] thresholds not None,
        const int32_t[::1] children not None,
        const uint8_t[::1] kinds not None,
        const uint8_t[:, ::1] level_sets not None,
    ):
        cdef Py_ssize_t i, n = features.shape[0], n_sound = 0
        if not 0 < n == thresholds.shape[0] == children.shape[0] == kinds.shape[0] <= INT32_MAX:
            raise ValueError("A tree needs a feature, threshold, child and kind for each node.")
        if level_sets.shape[1] != FC_SET_BYTES:
            raise ValueError(f"A tree's level sets must have {FC_SET_BYTES} bytes.")
        self.nodes, self.value_rows = np.empty((n, 2)), np.zeros(n, np.int32)
        self.level_sets = level_sets
        with nogil:
            for i in range(n):
                if not self.take_node(i, features[i], thresholds[i], children[i], kinds[i]):
                    break
                n_sound += 1
        if n_sound < n:
            raise ValueError(
                f"Node {n_sound} of a tree is damaged: a child does not come after it, or an "
                "index is out of range."
            )

    cdef bint take_node(
        self, Py_ssize_t place, int32_t feature, double threshold, int32_t child, uint8_t kind
    ) noexcept nogil:
        cdef fc_node* node = <fc_node*>&self.nodes[place, 0]
        if feature == FC_LEAF:
            node[0], self.value_rows[place] = fc_node(INFINITY, place, 0), child
            self.n_values = max(self.n_values, <Py_ssize_t>child + 1)
            return child >= 0
        if not (0 <= feature < 1 << 30 and place < child < self.nodes.shape[0] - 1):
            return False
        node[0] = fc_node(threshold, child, <size_t>feature * 4 + kind)
        self.n_features = max(self.n_features, <Py_ssize_t>feature + 1)
        if kind == FC_LEVEL_SET:
            return 0 <= threshold < min(self.level_sets.shape[0], <Py_ssize_t>INT32_MAX)
        return kind < FC_LEVEL_SET

    cdef fc_fitted_tree on_columns(self, const int32_t[::1] columns, Py_ssize_t n_columns) except *:
        cdef fc_fitted_tree tree = fc_fitted_tree(<fc_node*>&self.nodes[0, 0], NULL, NULL)
        if self.level_sets.shape[0] > 0:
            tree.level_sets = &self.level_sets[0, 0]
        if columns is not None:
            check_indices(columns, n_columns, "A tree's columns")
            tree.columns, n_columns = &columns[0], columns.shape[0]
        if n_columns < self.n_features:
            raise ValueError(f"A tree reads {self.n_features} features, but X has {n_columns}.")
        return tree


cdef class RowBlock:
    """A block of rows to send down any number of trees. It belongs to one thread.

    A tree's ``columns`` say where each of its features is, and may be None.
    """

    cdef const double[:, ::1] X
    cdef int32_t[::1] found
    cdef bint has_missing

    def __cinit__(self, const double[:, ::1] X not None):
        cdef Py_ssize_t i, n_missing = 0
        if not 0 < X.shape[0] <= INT32_MAX or X.shape[1] == 0:
            raise ValueError(f"Expected 1 to {INT32_MAX:,} rows, of one column or more.")
        cdef const double* values = &X[0, 0]
        with nogil:
            for i in range(X.shape[0] * X.shape[1]):
                n_missing += values[i] != values[i]
        self.X, self.found, self.has_missing = X, np.empty(X.shape[0], np.int32), n_missing > 0

    cdef void walk(self, const fc_fitted_tree* tree) noexcept nogil:
        kernels().tree.find_leaves(
            tree, &self.X[0, 0], self.X.shape[0], self.X.shape[1], self.has_missing,
            &self.found[0],
        )

    def leaves(self, Walker walker not None, const int32_t[::1] columns):
        """Return the node at which each row ends."""
        cdef fc_fitted_tree tree = walker.on_columns(columns, self.X.shape[1])
        with nogil:
            self.walk(&tree)
        return np.array(self.found)

    def add(
        self,
        Walker walker not None,
        const int32_t[::1] columns,
        const double[:, ::1] values not None,
        double[:, ::1] sums not None,
    ):
        """Add to each row's sums the row of `values` that its leaf names."""
        cdef fc_fitted_tree tree = walker.on_columns(columns, self.X.shape[1])
        cdef Py_ssize_t n_rows = self.X.shape[0], width = values.shape[1]
        if values.shape[0] < walker.n_values or not 0 < width == sums.shape[1]:
            raise ValueError(f"A tree needs {walker.n_values} rows of values as wide as the sums.")
        if sums.shape[0] != n_rows:
            raise ValueError(f"Expected sums for each of {n_rows} rows.")
        with nogil:
            self.walk(&tree)
            kernels().tree.add_leaves(
                &self.found[0], n_rows, &walker.value_rows[0], &values[0, 0], width, &sums[0, 0]
            )
