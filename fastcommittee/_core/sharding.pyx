"""Large batches of one network, cut into shards that threads can work on at once.

The shards and the order of their sum depend on the sizes alone, never on the threads.
"""

from .capi cimport fc_learner, fc_totals, fc_work
from .data cimport Floats
from .learner cimport Learner
from .training cimport finish_batch, open_batch

# Each shard costs a pass over a gradient of its own, and the waking of a thread.
cdef size_t MAX_SHARDS = 8, MIN_ROWS = 96, MIN_WORK = 1 << 23


cdef void add(float* total, const float* part, size_t n) noexcept:
    cdef size_t i
    with nogil:
        for i in range(n):
            total[i] += part[i]


def count_shards(Learner learner not None):
    """Return how many shards the learner's batches are worth; below 2, none."""
    cdef size_t work = learner.batch_size * learner.network.c.n_parameters
    if learner.c.inputs.stays_sparse:  # the update costs more than the gradient
        return 1
    return min(MAX_SHARDS, learner.batch_size // MIN_ROWS, work // MIN_WORK)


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

    def run(self):
        """Add the rows last dealt to this shard to its gradient."""
        cdef Learner learner = self.learner
        cdef fc_work work = fc_work(self.memory.start, learner.work.block_rows)
        with nogil:
            self.totals = learner.network.kernels.gradient(
                &learner.network.c, &learner.rule.c, &self.c, &learner.targets.c,
                self.c.order + self.first, self.n_rows, self.is_used,
                self.gradient.start, work,
            )
        self.is_used = True

    def gradient_of(self, size_t first, size_t n_rows):
        """As `Learner.gradient`, but in this shard's own memory."""
        cdef Learner learner = self.learner
        if not (first < learner.n_rows and 0 < n_rows <= learner.n_rows - first):
            raise ValueError("These rows are not among the learner's.")
        self.c, self.first, self.n_rows, self.is_used = learner.c, first, n_rows, False
        self.c.order = &learner.order[0]
        self.run()
        loss = self.totals.loss * learner.rule.loss_scale
        return loss, self.totals.weight, self.gradient.array


cdef class Team:
    """One learner's shards. `deal` them rows, run each, and then `collect`."""

    cdef Learner learner
    cdef list shards, dealt

    def __cinit__(self, Learner learner not None):
        self.learner, self.dealt = learner, []
        self.shards = [Shard(learner, i == 0) for i in range(max(count_shards(learner), 1))]

    def deal(self):
        """Share out the next rows of the batch, and return the shards that got some."""
        cdef Learner learner = self.learner
        cdef size_t size = open_batch(learner), first = learner.batch_done
        cdef size_t each = (size - first - 1) // len(self.shards) + 1
        cdef size_t most = learner.network.rows_per_call
        cdef Shard shard
        each = min((each + 7) // 8 * 8, most)
        self.dealt = self.shards[:(size - first - 1) // each + 1]
        for shard in self.dealt:
            if learner.rule.c.dropout:  # each shard needs a stream of its own
                learner.c.random += 0xD1B54A32D192ED03ULL
            shard.c, shard.first, shard.n_rows = learner.c, first, min(each, size - first)
            first += shard.n_rows
        return self.dealt

    def collect(self):
        """Count the rows that the shards have run, and step if the batch is whole."""
        cdef Learner learner = self.learner
        cdef size_t size = open_batch(learner)
        cdef Shard shard
        for shard in self.dealt:
            learner.batch.loss += shard.totals.loss
            learner.batch.weight += shard.totals.weight
            learner.batch_done += shard.n_rows
        if learner.batch_done < size:
            return
        cdef float* total = learner.gradient_memory.start
        for shard in self.shards:
            if shard.is_used and shard.gradient is not learner.gradient_memory:
                add(total, shard.gradient.start, learner.network.c.n_parameters)
            shard.is_used = False
        with nogil:
            finish_batch(learner, size)
        learner.flush_losses()
