"""The rounds of gradient boosting, and the sum of the trees that they make.

A stack of trees is ``tests`` (int32, trees x tests x 3: column, low, high) and ``values``
(float32, trees x outputs x leaves). csrc/api/boosting.h says what they mean.
"""

cimport cython
from libc.math cimport isfinite
from libc.stdint cimport int32_t, uint8_t, uint64_t

from .. cimport capi_losses as losses
from .capi_boosting cimport (
    FC_MAX_LEVELS,
    fc_boosted_trees,
    fc_boosting_rows,
    fc_loss_sums,
    fc_test,
)
from ..dispatch cimport kernels
from .leaves cimport Leaves
from .levels cimport LevelGrower, clip
from ..memory cimport Memory
from ..stopping cimport StoppingRule

cdef dict LOSSES = losses.losses_by_name(losses.FC_IN_TREES)


cdef fc_boosted_trees view_trees(
    const int32_t[:, :, ::1] tests, const float[:, :, ::1] values
) except *:
    """Check the shapes of a stack of trees. At depth 1 both kinds are the same."""
    cdef size_t n_tests = tests.shape[1], n_leaves = values.shape[2]
    cdef size_t depth = max((<object>n_leaves).bit_length() - 1, 1)
    if (
        depth > FC_MAX_LEVELS
        or n_leaves != <size_t>1 << depth
        or n_tests not in (depth, n_leaves - 1)
        or tests.shape[0] != values.shape[0]
        or tests.shape[2] != 3
    ):
        raise ValueError("The tests and the leaves are not those of complete binary trees.")
    return fc_boosted_trees(
        <const fc_test*>&tests[0, 0, 0], &values[0, 0, 0], tests.shape[0], values.shape[1],
        depth, n_tests == depth,
    )


def check_trees(
    const int32_t[:, :, ::1] tests not None,
    const float[:, :, ::1] values not None,
    Py_ssize_t n_columns,
):
    """Refuse a stack of trees that could not be walked on so many columns."""
    cdef fc_boosted_trees trees = view_trees(tests, values)
    cdef const fc_test* test = trees.tests
    cdef Py_ssize_t _
    for _ in range(tests.shape[0] * tests.shape[1]):
        if not (0 <= test.column < n_columns and 0 <= test.low <= test.high <= 255):
            raise ValueError(
                f"A tree tests column {test.column} of {n_columns} for the codes {test.low} "
                f"to {test.high}."
            )
        test += 1


def add_trees(
    const int32_t[:, :, ::1] tests not None,
    const float[:, :, ::1] values not None,
    const uint8_t[:, :] codes not None,
    float[:, :] scores not None,
):
    """Add each tree in turn to the scores (outputs x rows) of some codes (columns x rows)."""
    check_trees(tests, values, codes.shape[0])
    cdef fc_boosted_trees trees = view_trees(tests, values)
    cdef Py_ssize_t n_rows = codes.shape[1]
    if scores.shape[0] != values.shape[1] or scores.shape[1] != n_rows:
        raise ValueError(f"The scores must be {values.shape[1]} x {n_rows}.")
    if (
        n_rows > 1 and (codes.strides[1] != 1 or scores.strides[1] != 4)
        or min(codes.strides[0], scores.strides[0]) < 0
    ):
        raise ValueError("The rows of the codes and of the scores must be contiguous.")
    with nogil:
        kernels().boosting.add_trees(
            &trees, &codes[0, 0], codes.strides[0], n_rows, &scores[0, 0], scores.strides[0] // 4
        )


@cython.final
cdef class Rounds:
    """Adds trees to ``scores`` (outputs x rows), which it changes in place.

    The arrays are padded as the weights of the grower's table are. A round's random choices
    follow from the seed and its number alone, so training can be taken up at any round.
    """

    cdef Memory memory
    cdef Leaves leaves
    cdef LevelGrower grower
    cdef object arrays
    cdef losses.fc_loss loss
    cdef float parameter
    cdef uint64_t seed
    cdef fc_boosting_rows* blocks
    cdef fc_loss_sums* block_sums
    cdef readonly fc_loss_sums sums
    cdef const fc_boosted_trees* new_tree  # that the scores do not include yet, or NULL

    def __cinit__(
        self,
        Leaves leaves not None,
        str loss not None,
        float parameter,
        const float[::1] targets not None,
        const float[::1] validation_weights not None,
        float[:, ::1] scores not None,
        uint64_t seed,
    ):
        cdef LevelGrower grower = leaves.grower
        cdef Py_ssize_t n_padded = grower.table.weights.shape[0], n_outputs = scores.shape[0]
        if not targets.shape[0] == validation_weights.shape[0] == scores.shape[1] == n_padded:
            raise ValueError(f"Expected {n_padded} targets, validation weights and scores.")
        if <size_t>n_outputs != grower.table.n_outputs or n_outputs > 1 and loss != "log_loss":
            raise ValueError(f"These trees cannot fit {n_outputs} scores by {loss}.")
        self.memory, self.leaves, self.grower = Memory(), leaves, grower
        self.loss, self.parameter, self.seed = LOSSES[loss], parameter, seed
        self.arrays = targets, validation_weights, scores
        cdef size_t block, i, n_blocks = grower.n_blocks
        self.blocks = <fc_boosting_rows*>self.memory.zeros(n_blocks, sizeof(fc_boosting_rows))
        self.block_sums = <fc_loss_sums*>self.memory.zeros(n_blocks, sizeof(fc_loss_sums))
        cdef float* gradients = <float*>self.memory.zeros(n_outputs * n_padded, 4)
        cdef float* hessians = <float*>self.memory.zeros(n_outputs * n_padded, 4)
        for block in range(n_blocks):
            i = block * grower.block_rows
            self.blocks[block] = fc_boosting_rows(
                &targets[i], &grower.table.weights[i], &validation_weights[i], &scores[0, i],
                gradients + i, hessians + i, min(grower.block_rows, grower.table.n_rows - i),
                n_outputs, n_padded,
            )
        with nogil:
            self.update(NULL)

    def run(
        self,
        uint64_t first_round,
        int32_t[:, :, ::1] tests not None,
        float[:, :, ::1] values not None,
        float[:, ::1] gains not None,
        float[:, ::1] covers not None,
        double[:, ::1] sums not None,
        StoppingRule rule not None,
    ):
        """Fill zeroed arrays with trees, and with the training and validation sums of the loss.

        Returns how many rounds were run. They end early if the rule, which is told the
        validation sums, is exhausted, if the derivatives are no longer finite, or if the
        worker pool is abandoned.
        """
        cdef fc_boosted_trees tree = view_trees(tests, values)
        cdef Py_ssize_t i = 0, n = tests.shape[0]
        if (
            (tree.depth, tree.n_outputs) != (self.grower.depth, self.grower.table.n_outputs)
            or tree.is_symmetric != (self.grower.is_symmetric or tree.depth == 1)
            or (gains.shape[0], gains.shape[1]) != (n, tests.shape[1])
            or (covers.shape[0], covers.shape[1]) != (n, values.shape[2])
            or (sums.shape[0], sums.shape[1]) != (n, 2)
        ):
            raise ValueError("The arrays do not have the shapes of this grower's trees.")
        with nogil:
            while i < n and self.can_grow() and not rule.is_exhausted():
                tree.tests, tree.values = <fc_test*>&tests[i, 0, 0], &values[i, 0, 0]
                self.grower.grow(
                    self.blocks, self.sums.gradient, self.sums.hessian,
                    self.seed + (first_round + i) * 0xA0761D6478BD642FULL,
                    <fc_test*>&tests[i, 0, 0], &gains[i, 0],
                )
                if self.grower.pool.is_abandoned():
                    break
                self.leaves.fit(&tree, &values[i, 0, 0], &covers[i, 0])
                self.update(&tree)
                sums[i, 0], sums[i, 1] = self.sums.loss, self.sums.validation_loss
                rule.update(self.sums.validation_loss)
                i += 1
        return i

    def is_finite(self):
        """Tell whether another tree can be grown."""
        return self.can_grow()

    cdef bint can_grow(self) noexcept nogil:
        return isfinite(self.sums.loss + self.sums.gradient + self.sums.hessian)

    cdef void update(self, const fc_boosted_trees* new_tree) noexcept nogil:
        """Add a tree, if there is one, and find the loss and its derivatives."""
        cdef size_t block
        self.new_tree = new_tree
        self.grower.pool.run(update_block, <void*>self, self.grower.n_blocks)
        self.sums = fc_loss_sums(0, 0, 0, 0)
        for block in range(self.grower.n_blocks):
            self.sums.loss += self.block_sums[block].loss
            self.sums.validation_loss += self.block_sums[block].validation_loss
            self.sums.gradient += self.block_sums[block].gradient
            self.sums.hessian += self.block_sums[block].hessian

    cdef void update_block(self, size_t block) noexcept nogil:
        cdef const fc_boosting_rows* rows = &self.blocks[block]
        if self.new_tree != NULL:
            self.grower.kernels.add_values(
                self.new_tree, self.leaves.of_rows + block * self.grower.block_rows, rows.n_rows,
                rows.scores, rows.stride,
            )
        self.block_sums[block] = self.grower.kernels.differentiate(self.loss, self.parameter, rows)
        if self.loss == losses.FC_PINBALL or self.loss == losses.FC_HUBER:
            self.block_sums[block].validation_loss = self.robust_validation_loss(rows)

    cdef double robust_validation_loss(self, const fc_boosting_rows* rows) noexcept nogil:
        """Sum in float64. In float32 a wild target's loss would hide every other's change."""
        cdef double residual, slope, total = 0
        cdef size_t i
        for i in range(rows.n_rows):
            if rows.validation_weights[i] > 0:
                residual = <double>rows.targets[i] - rows.scores[i]
                if self.loss == losses.FC_PINBALL:
                    slope = self.parameter - (residual < 0)
                else:
                    slope = clip(residual, -self.parameter, self.parameter)
                    residual -= slope / 2
                total += rows.validation_weights[i] * slope * residual
        return total


cdef void update_block(void* rounds, size_t block, size_t worker) noexcept nogil:
    (<Rounds>rounds).update_block(block)
