"""The values of a boosted tree's leaves, from all the training rows and in float64."""

cimport cython
from libc.math cimport INFINITY, fabs, isnan
from libc.stdint cimport uint64_t
from libc.string cimport memcpy, memset

from .levels cimport ROOT, Node, clip

# The quantile of a few rows may be a wild target, however little its gradient pulled. So a
# step v costs c |v|, where c is the pull of this many rows for each unit of l2. That is the
# same as a residual of 0 with the weight 2 c, half of it on either side of the quantile.
cdef double PRIOR_ROWS = 8
# A long step needs a leaf of so many rows, and so many of them at least as far away.
cdef size_t LEAST_ROWS = 8, ASKING_ROWS = 3


cdef double weighted_quantile(Residual* items, size_t n, double target) noexcept nogil:
    """Return the value at which the sorted weights sum to `target`, or the middle of a tie."""
    cdef double below, equal, tolerance = 1e-9 * target
    cdef float pivot, above = INFINITY
    cdef uint64_t random = n
    cdef size_t i, n_kept
    cdef float sign
    while True:
        random = random * 6364136223846793005ULL + 1442695040888963407ULL
        pivot, below, equal = items[(random >> 32) * n >> 32].value, 0, 0
        for i in range(n):
            below += items[i].weight * (items[i].value < pivot)
            equal += items[i].weight * (items[i].value == pivot)
        if below > 0 and target <= below + tolerance:
            above, sign = pivot, -1
        elif target < below + equal - tolerance:
            return pivot
        else:
            target, sign = target - below - equal, 1
        n_kept = 0
        for i in range(n):
            items[n_kept] = items[i]
            n_kept += sign * items[i].value > sign * pivot
        n = n_kept
        if n == 0 or sign > 0 and fabs(target) <= tolerance:
            for i in range(n):
                above = min(above, items[i].value)
            return pivot if above == INFINITY else (<double>pivot + above) / 2


cdef double supported_step(
    const Residual* items, Residual* spare, size_t n, double step
) noexcept nogil:
    """Shorten a step to what a few rows ask for, and to twice the size of most residuals.

    That size counts as at least 1, so that a leaf of mostly exact rows can still move.
    """
    cdef double asked, usual, sign = 1 if step > 0 else -1
    cdef size_t i
    if n < LEAST_ROWS:
        return 0
    for i in range(n):
        spare[i] = Residual(<float>(sign * items[i].value), 1)
    asked = weighted_quantile(spare, n, n - ASKING_ROWS + 0.5)
    for i in range(n):
        spare[i] = Residual(<float>fabs(items[i].value), 1)
    usual = weighted_quantile(spare, n, n - max(LEAST_ROWS, n // 2 + 1) + 0.5)
    return sign * clip(asked, 0, min(fabs(step), 2 * max(usual, 1)))


@cython.final
cdef class Leaves:
    """Gives each leaf of a grower's trees ``rate`` times its step.

    That is the Newton step -G / (H + l2), of at most ``max_step``. Unless ``quantile``
    is NaN, a leaf whose rows have a mean curvature below ``least_curvature`` takes instead
    that quantile of their residuals, shrunk towards 0. A quantile beyond ``reach`` may be a
    wild target, and is followed only as far as most of the leaf's rows bear it out.
    """

    def __cinit__(
        self,
        LevelGrower grower not None,
        double rate,
        double max_step,
        double quantile,
        double reach=INFINITY,
        double least_curvature=INFINITY,
    ):
        cdef Memory memory = Memory()
        cdef size_t n_rows = grower.table.n_rows
        if not (isnan(quantile) or 0 < quantile < 1 and grower.table.n_outputs == 1):
            raise ValueError("A quantile lies between 0 and 1, and is of one output.")
        self.memory, self.grower = memory, grower
        self.rate, self.max_step, self.quantile = rate, max_step, quantile
        self.reach, self.least_curvature = reach, least_curvature
        self.n_leaves, self.n_sums = <size_t>1 << grower.depth, 2 * grower.table.n_outputs + 1
        self.of_rows = <uint16_t*>memory.zeros(n_rows, 2)
        self.owners = <size_t*>memory.zeros(self.n_leaves, sizeof(size_t))
        self.block_sums = <double*>memory.zeros(grower.n_blocks * self.n_leaves, 8 * self.n_sums)
        self.sums = <double*>memory.zeros(2 * self.n_leaves, 8 * self.n_sums)
        self.lower = <double*>memory.zeros(2 * self.n_leaves, 8)
        self.upper = <double*>memory.zeros(2 * self.n_leaves, 8)
        if not isnan(quantile):
            self.residuals = <Residual*>memory.zeros(n_rows + self.n_leaves, sizeof(Residual))
            self.spare = <Residual*>memory.zeros(n_rows + self.n_leaves, sizeof(Residual))
            self.prior = <float>min(2 * PRIOR_ROWS * grower.l2 * min(quantile, 1 - quantile), 1e30)
            self.ends = <size_t*>memory.zeros(self.n_leaves + 1, sizeof(size_t))

    cdef void fit(self, const fc_boosted_trees* tree, float* values, float* covers) noexcept nogil:
        """Fill the values (outputs x leaves) and covers of the tree that was just grown."""
        cdef size_t leaf, k
        self.tree = tree
        self.grower.pool.run(sum_block, <void*>self, self.grower.n_blocks)
        self.find_owners()
        self.sum_leaves(covers)
        for leaf in range(self.n_leaves):
            if self.takes_quantile(leaf):
                self.gather_residuals()
                self.grower.pool.run(aim_at_quantile, <void*>self, self.n_leaves)
                break
        self.hand_down_bounds()
        for k in range(tree.n_outputs):
            for leaf in range(self.n_leaves):
                values[k * self.n_leaves + leaf] = <float>(
                    self.rate * self.value_of(self.n_leaves + self.owners[leaf], k)
                )

    cdef void sum_block(self, size_t block) noexcept nogil:
        cdef const fc_boosting_rows* rows = &self.grower.blocks[block]
        cdef size_t first = block * self.grower.block_rows, size = self.n_leaves * self.n_sums
        self.grower.kernels.find_leaves(
            self.tree, &self.grower.table.codes[0, first], self.grower.table.n_rows, rows.n_rows,
            self.of_rows + first,
        )
        memset(self.block_sums + block * size, 0, 8 * size)
        self.grower.kernels.sum_by_leaf(rows, self.of_rows + first, self.block_sums + block * size)

    cdef void find_owners(self) noexcept nogil:
        """Follow each leaf's path, but go right at any node that stayed whole."""
        cdef size_t leaf, level, node, side, depth = self.grower.depth
        for leaf in range(self.n_leaves):
            node = ROOT
            for level in range(depth):
                side = leaf >> depth - 1 - level & 1
                node = 2 * node + (side | <size_t>(not self.grower.nodes[node].is_split))
            self.owners[leaf] = node - self.n_leaves

    cdef void sum_leaves(self, float* covers) noexcept nogil:
        """Add up the blocks in order, so that the sums do not depend on the threads."""
        cdef size_t block, leaf, j, size = self.n_leaves * self.n_sums
        cdef double* totals = self.block_sums
        cdef double* owned
        for block in range(1, self.grower.n_blocks):
            for j in range(size):
                totals[j] += self.block_sums[block * size + j]
        memset(self.sums + size, 0, 8 * size)
        for leaf in range(self.n_leaves):
            covers[leaf] = <float>totals[(leaf + 1) * self.n_sums - 1]
            owned = self.sums + size + self.owners[leaf] * self.n_sums
            for j in range(self.n_sums):
                owned[j] += totals[leaf * self.n_sums + j]

    cdef bint takes_quantile(self, size_t leaf) noexcept nogil:
        cdef const double* sums = self.sums + (self.n_leaves + leaf) * self.n_sums
        return self.residuals != NULL and sums[2] > 0 and sums[1] < self.least_curvature * sums[2]

    cdef void gather_residuals(self) noexcept nogil:
        """Sort the residuals by leaf: leaf i's lie from ends[i] to ends[i + 1], but for one."""
        cdef const fc_boosting_rows* rows = self.grower.blocks  # the first begins the arrays
        cdef size_t i, leaf, n_rows = self.grower.table.n_rows
        memset(self.ends, 0, (self.n_leaves + 1) * sizeof(size_t))
        for i in range(n_rows):
            self.ends[self.owners[self.of_rows[i]]] += rows.weights[i] > 0
        for leaf in range(self.n_leaves):
            self.ends[leaf + 1] += self.ends[leaf] + 1  # the last place is for the prior
        for i in range(n_rows):
            if rows.weights[i] > 0:
                leaf = self.owners[self.of_rows[i]]
                self.ends[leaf] -= 1
                self.residuals[self.ends[leaf]] = Residual(
                    rows.targets[i] - rows.scores[i], rows.weights[i]
                )

    cdef void aim_at_quantile(self, size_t leaf) noexcept nogil:
        """Replace the leaf's G by that whose Newton step is the quantile."""
        cdef double* sums = self.sums + (self.n_leaves + leaf) * self.n_sums
        cdef size_t start = self.ends[leaf], n = self.ends[leaf + 1] - start - 1
        cdef double step
        if n == 0 or not self.takes_quantile(leaf):
            return
        memcpy(self.spare + start, self.residuals + start, n * sizeof(Residual))
        self.spare[start + n] = Residual(0, self.prior)
        step = weighted_quantile(
            self.spare + start, n + (self.prior > 0), self.quantile * sums[2] + self.prior / 2
        )
        if fabs(step) > self.reach:
            step = supported_step(self.residuals + start, self.spare + start, n, step)
        sums[0] = -(sums[1] + self.grower.l2) * step

    cdef void hand_down_bounds(self) noexcept nogil:
        """Put all the leaves on one side of a monotone split below all those on the other."""
        cdef size_t node, child, j, higher, size = self.n_sums
        cdef const Node* own
        cdef double middle
        cdef int sign
        if self.grower.table.is_constrained:
            for node in range(self.n_leaves - 1, 0, -1):
                for j in range(size):
                    self.sums[node * size + j] = (
                        self.sums[2 * node * size + j] + self.sums[(2 * node + 1) * size + j]
                    )
        self.lower[ROOT], self.upper[ROOT] = -self.max_step, self.max_step
        for node in range(ROOT, self.n_leaves):
            for child in range(2 * node, 2 * node + 2):
                self.lower[child], self.upper[child] = self.lower[node], self.upper[node]
            own = &self.grower.nodes[node]
            sign = self.grower.table.columns[own.test.column].sign
            if own.is_split and sign != 0:
                middle = (self.value_of(2 * node, 0) + self.value_of(2 * node + 1, 0)) / 2
                higher = 2 * node + (sign > 0)
                self.lower[higher] = self.upper[higher ^ 1] = middle

    cdef double value_of(self, size_t node, size_t output) noexcept nogil:
        cdef const double* sums = self.sums + node * self.n_sums + 2 * output
        cdef double curvature = max(sums[1] + self.grower.l2, 1e-100)
        return clip(-sums[0] / curvature, self.lower[node], self.upper[node])


# The worker pool's tasks.

cdef void sum_block(void* leaves, size_t block, size_t worker) noexcept nogil:
    (<Leaves>leaves).sum_block(block)


cdef void aim_at_quantile(void* leaves, size_t leaf, size_t worker) noexcept nogil:
    (<Leaves>leaves).aim_at_quantile(leaf)
