"""The loop that trains a network on sparse rows by SGD, at the cost of their stored values.

A column of the first layer takes the steps that it has missed when a batch meets it, and
all do after a stretch of batches. Stretches are counted from the start of an epoch and a
call ends with one, so the parameters are the true ones between calls.
"""

import numpy as np

from libc.stdint cimport int32_t

from ..capi cimport FC_ADAM, fc_debts, fc_drift
from .learner cimport Learner
from .network cimport Network
from .training cimport batch_weight, open_batch

cdef enum:
    CALL_WORK = 1 << 24  # weights that rows meet: some tens of milliseconds
    ROW_WORK = 256  # what a row costs beside them
    STRETCH = 4  # its least work, in visits to all the weights
    MAX_BATCH = 1 << 13  # a larger one needs several calls, and repays a full update

# A batch with this many stored values for each column may as well visit them all.
cdef double CROWDED = 1


def is_lazy(Learner learner not None):
    """Tell whether a `LazyLayer` can train this learner, and gains by it."""
    return bool(
        learner.network.reads_sparse and learner.batch_done == 0
        and learner.rule.c.method != FC_ADAM and learner.rule.c.mask == NULL
        and learner.batch_size * learner.inputs.density < CROWDED
        and learner.batch_size < learner.n_rows and learner.batch_size <= MAX_BATCH
    )


cdef class LazyLayer:
    """What a learner's first layer owes. Nothing else may train the learner meanwhile."""

    cdef Learner learner
    cdef fc_debts debts
    cdef int32_t[:, ::1] columns
    cdef double[::1] drifts
    cdef size_t n_steps, step_work

    def __cinit__(self, Learner learner not None):
        if not is_lazy(learner):
            raise ValueError("This learner does not take small steps of SGD on sparse rows.")
        cdef Network network = learner.network
        cdef size_t batch = learner.batch_size
        cdef size_t n_first = network.c.n_features * network.layers[0].n_outputs
        self.learner = learner
        self.step_work = batch * (
            ROW_WORK + <size_t>(learner.inputs.density * n_first)
            + (network.c.n_parameters - n_first) // 8
        )
        self.n_steps = 1 + min(
            max(<size_t>CALL_WORK, STRETCH * n_first) // self.step_work,
            learner.n_rows // batch,
        )
        self.columns = np.zeros((2, network.c.n_features), np.int32)
        self.drifts = np.zeros(self.n_steps * sizeof(fc_drift) // sizeof(double) + 1)
        self.debts.reached, self.debts.met = &self.columns[0, 0], &self.columns[1, 0]
        self.debts.drifts = <fc_drift*>&self.drifts[0]
        learner.work_memory = None  # for a gradient that starts as zeros
        learner.reserve_blocks()
        with nogil:
            pay(learner, &self.debts)

    def train(self):
        """Train for a while, or until the learner ends or waits for validation."""
        cdef Learner learner = self.learner
        cdef size_t work = 0
        with nogil:
            while work < CALL_WORK and learner.can_run():
                work += run_stretch(learner, self.n_steps, &self.debts) * self.step_work
                work += learner.network.c.n_weights
        learner.flush_losses()


cdef void pay(Learner learner, fc_debts* debts) noexcept nogil:
    learner.network.kernels.pay_debts(&learner.network.c, &learner.rule.c, &learner.c, debts)


cdef void run_batch(Learner learner, fc_debts* debts) noexcept nogil:
    cdef size_t size = open_batch(learner)
    cdef float* gradient = learner.gradient_memory.start
    learner.network.kernels.meet_columns(
        &learner.network.c, &learner.rule.c, &learner.c, learner.c.order, size, debts
    )
    learner.batch = learner.network.kernels.gradient(
        &learner.network.c, &learner.rule.c, &learner.c, &learner.targets.c,
        learner.c.order, size, True, gradient, learner.work,
    )
    cdef double weight = batch_weight(learner, size)
    learner.c.loss += size / weight * learner.batch.loss
    learner.c.squares += size / weight * learner.network.kernels.update_met(
        &learner.network.c, &learner.rule.c, &learner.c, gradient, weight, debts
    )
    learner.advance(size)


cdef size_t run_stretch(Learner learner, size_t most, fc_debts* debts) noexcept nogil:
    """Take at most so many steps, within one epoch, and return their number."""
    cdef size_t n_steps = 1
    run_batch(learner, debts)
    while n_steps < most and learner.epoch_is_open:
        run_batch(learner, debts)
        n_steps += 1
    pay(learner, debts)
    return n_steps
