"""Large batches of one network, cut into shards that threads can work on at once.

The shards and the order of their sum depend on the sizes alone, never on the threads.
"""

from cpython.ref cimport PyObject

from ..capi cimport fc_learner, fc_totals, fc_work
from ..worker_pool cimport WorkerPool
from .data cimport Floats
from .learner cimport Learner
from .training cimport finish_batch, open_batch

cdef enum:
    # Each shard costs a pass over a gradient of its own, and the waking of a thread.
    MAX_SHARDS = 8
    MIN_ROWS = 96
    MIN_WORK = 1 << 23
    SUM_PART = 1 << 14  # floats that one task adds up


def count_shards(Learner learner not None):
    """Return how many shards the learner's batches are worth; below 2, none."""
    cdef size_t work = learner.batch_size * learner.network.c.n_parameters
    if learner.c.inputs.stays_sparse:  # the update costs more than the gradient
        return 1
    return min(<size_t>MAX_SHARDS, learner.batch_size // MIN_ROWS, work // MIN_WORK)


cdef class Shard:
    """The gradient over some rows of a batch."""

    cdef Learner learner
    cdef fc_learner c
    cdef Floats gradient, memory
    cdef size_t first, n_rows
    cdef bint is_used
    cdef fc_totals totals

    def __cinit__(self, Learner learner not None, bint is_first):
        learner.reserve_blocks()
        self.learner = learner
        self.gradient, self.memory = learner.gradient_memory, learner.work_memory
        if not is_first:
            self.gradient = Floats(len(self.gradient.array))
            self.memory = Floats(len(self.memory.array))

    cdef void run(self) noexcept nogil:
        """Add the rows last dealt to this shard to its gradient."""
        self.totals = self.learner.network.kernels.gradient(
            &self.learner.network.c, &self.learner.rule.c, &self.c,
            &self.learner.targets.c, self.c.order + self.first, self.n_rows, self.is_used,
            self.gradient.start, fc_work(self.memory.start, self.learner.work.block_rows),
        )
        self.is_used = True

    def gradient_of(self, size_t first, size_t n_rows):
        """As `Learner.gradient`, but in this shard's own memory."""
        cdef Learner learner = self.learner
        if not (first < learner.n_rows and 0 < n_rows <= learner.n_rows - first):
            raise ValueError("These rows are not among the learner's.")
        self.c, self.first, self.n_rows, self.is_used = learner.c, first, n_rows, False
        self.c.order = &learner.order[0]
        with nogil:
            self.run()
        loss = self.totals.loss * learner.rule.loss_scale
        return loss, self.totals.weight, self.gradient.array


cdef void run_shard(void* team, size_t shard, size_t worker) noexcept nogil:
    (<Shard>(<Team>team).shards[shard]).run()


cdef void add_up(void* team, size_t part, size_t worker) noexcept nogil:
    (<Team>team).add_gradients(part * SUM_PART)


cdef class Team:
    """One learner's shards, and the worker pool that runs them."""

    cdef Learner learner
    cdef WorkerPool pool
    cdef list owned
    cdef PyObject* shards[MAX_SHARDS]
    cdef size_t n_shards

    def __cinit__(self, Learner learner not None, WorkerPool pool not None):
        cdef size_t i
        self.learner, self.pool = learner, pool
        self.n_shards = max(count_shards(learner), 1)
        self.owned = [Shard(learner, i == 0) for i in range(self.n_shards)]
        for i in range(self.n_shards):
            self.shards[i] = <PyObject*>self.owned[i]

    def train(self):
        """Run the next rows of the batch, and step if that completes it."""
        cdef Learner learner = self.learner
        cdef size_t size = open_batch(learner), n_dealt = self.deal(size), i
        with nogil:
            self.pool.run(run_shard, <void*>self, n_dealt)
            for i in range(n_dealt):
                learner.batch.loss += (<Shard>self.shards[i]).totals.loss
                learner.batch.weight += (<Shard>self.shards[i]).totals.weight
                learner.batch_done += (<Shard>self.shards[i]).n_rows
            if learner.batch_done == size:
                self.step(size)
        learner.flush_losses()

    cdef size_t deal(self, size_t size) except 0:
        """Share out the next rows of the batch, and return how many shards got some."""
        cdef Learner learner = self.learner
        cdef size_t first = learner.batch_done
        cdef size_t each = (size - first - 1) // self.n_shards + 1
        cdef size_t most = learner.network.rows_per_call
        cdef Shard shard
        each = min((each + 7) // 8 * 8, most)
        dealt = self.owned[:(size - first - 1) // each + 1]
        for shard in dealt:
            if learner.rule.c.dropout:  # each shard needs a stream of its own
                learner.c.random += 0xD1B54A32D192ED03ULL
            shard.c, shard.first, shard.n_rows = learner.c, first, min(each, size - first)
            first += shard.n_rows
        return len(dealt)

    cdef void step(self, size_t size) noexcept nogil:
        cdef size_t i, n_parts = (self.learner.network.c.n_parameters - 1) // SUM_PART + 1
        self.pool.run(add_up, <void*>self, n_parts)
        for i in range(self.n_shards):
            (<Shard>self.shards[i]).is_used = False
        finish_batch(self.learner, size)

    cdef void add_gradients(self, size_t first) noexcept nogil:
        """Add a part of the other shards' gradients to the first's, the learner's own."""
        cdef size_t i, j, end = min(first + SUM_PART, self.learner.network.c.n_parameters)
        cdef float* total = self.learner.gradient_memory.start
        cdef const float* part
        for i in range(1, self.n_shards):
            if (<Shard>self.shards[i]).is_used:
                part = (<Shard>self.shards[i]).gradient.start
                for j in range(first, end):
                    total[j] += part[j]
