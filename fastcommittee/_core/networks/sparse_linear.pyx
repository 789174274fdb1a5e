"""The loop that trains one layer on sparse rows, at the cost of their stored values.

Decay and momentum are applied to all the weights only after a stretch of rows. Stretches
are counted from the start of an epoch, so where a call ends has no effect on the result.
"""

import numpy as np

from libc.stdint cimport int32_t

from ..capi cimport FC_ADAM, fc_arrears, fc_coasting, fc_network, fc_rule
from .data cimport Floats
from .learner cimport COSINE, RATE_ROWS, Learner

cdef enum:
    CALL_WORK = 1 << 23  # stored values times units: some tens of milliseconds
    ROW_WORK = 16  # what a row costs beside its values

# A batch with more stored values than this share of the columns may as well visit them all.
cdef double CROWDED = 0.25


def is_sparse_linear(Learner learner not None):
    """Tell whether `train_sparse_linear` can train this learner, and gains by it."""
    cdef const fc_network* network = &learner.network.c
    cdef const fc_rule* rule = &learner.rule.c
    return bool(
        learner.c.inputs.row_starts != NULL and learner.c.inputs.stays_sparse
        and learner.batch_size * learner.inputs.density < CROWDED
        and learner.batch_size < learner.n_rows and learner.batch_done == 0
        and network.n_layers == 1 and not network.is_turned
        and learner.network.has_row_loss()
        and rule.method != FC_ADAM and rule.alpha == 0
        and not rule.nesterov and rule.mask == NULL
    )


cdef size_t rows_at_this_rate(Learner learner, size_t most) noexcept nogil:
    if learner.rule.schedule != COSINE and learner.rule.warmup_steps == 0:
        return most
    if learner.rule.per_row:
        return min(most, RATE_ROWS - learner.position % RATE_ROWS)
    return min(most, learner.batch_size)


cdef void run_stretch(
    Learner learner, size_t n_rows, fc_arrears* arrears, float* work
) noexcept nogil:
    cdef size_t some
    while n_rows > 0:
        learner.prepare()
        some = rows_at_this_rate(learner, n_rows)
        learner.network.kernels.train_sparse_linear(
            &learner.network.c, &learner.rule.c, &learner.c, &learner.targets.c,
            some, learner.batch_size, arrears, work,
        )
        learner.advance(some)
        n_rows -= some
    learner.network.kernels.pay_arrears(&learner.network.c, &learner.c, arrears)


def train_sparse_linear(Learner learner not None):
    """Train one learner for a while, or until it ends or waits for validation."""
    if not is_sparse_linear(learner):
        raise ValueError("This learner is not one plain layer on sparse rows.")
    cdef const fc_network* network = &learner.network.c
    cdef size_t batch = learner.batch_size, work = 0, n_rows
    cdef size_t row_work = ROW_WORK + <size_t>(
        learner.inputs.density * network.n_weights
    )
    # A stretch is long enough to repay the visit to all the weights that ends it.
    cdef size_t n_steps = max(<size_t>CALL_WORK, network.n_weights)
    n_steps = min(n_steps // row_work, learner.n_rows) // batch + 1
    cdef Floats deltas = Floats((batch + 1) * (network.scales - network.n_weights))
    cdef fc_arrears arrears = fc_arrears(1, 1, 0, NULL, NULL)
    cdef int32_t[::1] met
    cdef double[:, ::1] coasting
    if learner.rule.c.momentum:
        met, coasting = np.zeros(network.n_features, np.int32), np.zeros((n_steps + 1, 2))
        arrears.met, arrears.coasting = &met[0], <fc_coasting*>&coasting[0, 0]
        arrears.coasting.fading = 1
    with nogil:
        while work < CALL_WORK and learner.can_run():
            n_rows = min(n_steps * batch, learner.n_rows - learner.position)
            run_stretch(learner, n_rows, &arrears, deltas.start)
            work += n_rows * row_work + network.n_weights // 8
    learner.flush_losses()
