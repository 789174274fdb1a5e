"""The loops over steps and batches.

A call does some tens of milliseconds of work and leaves the learners ready for the next.
Where a call ends has no effect on the result.
"""

from cpython.ref cimport PyObject

from ..capi cimport FC_LANE_GROUPS, FC_QUARTET, fc_learner, fc_totals
from .data cimport Floats
from .learner cimport COSINE, RATE_ROWS, RUNNING, Learner
from .network cimport Network

cdef enum:
    MAX_LEARNERS = 64
    # Weights that per-row training updates in one call.
    ROW_CALL_WORK = 1 << 26


def max_side_by_side(Network network not None, bint as_quartet=False):
    """Return how many learners fit into the lanes."""
    return FC_QUARTET if as_quartet else FC_LANE_GROUPS * network.lanes


cdef size_t rows_per_call(Network network, size_t n_learners) noexcept:
    return ROW_CALL_WORK // ((network.c.n_parameters + 256) * n_learners) + 1


cdef size_t steps_at_this_rate(Learner learner) noexcept nogil:
    cdef size_t steps = learner.n_rows - learner.position
    if learner.rule.schedule == COSINE or learner.rule.warmup_steps > 0:
        return min(steps, RATE_ROWS - learner.position % RATE_ROWS)
    return steps


cdef void run_alone(Learner learner, size_t budget, float* work) noexcept nogil:
    cdef size_t steps
    while budget > 0 and learner.can_run():
        learner.prepare()
        steps = min(budget, steps_at_this_rate(learner))
        learner.network.kernels.train_one_network(
            &learner.network.c, &learner.rule.c, &learner.c, &learner.targets.c,
            steps, work,
        )
        learner.advance(steps)
        budget -= steps


cdef size_t open_batch(Learner learner) noexcept nogil:
    """Start a batch unless one is under way, and return its size."""
    if learner.batch_done == 0:
        learner.prepare()
        learner.batch = fc_totals(0, 0)
    return min(learner.batch_size, learner.n_rows - learner.position)


cdef size_t run_batch_part(Learner learner, size_t most_rows) noexcept nogil:
    """Add up to `most_rows` to the batch's gradient, and step if that completes it."""
    cdef size_t size = open_batch(learner), done = learner.batch_done
    cdef size_t n_rows = min(most_rows, size - done)
    cdef fc_totals part = learner.network.kernels.gradient(
        &learner.network.c, &learner.rule.c, &learner.c, &learner.targets.c,
        learner.c.order + done, n_rows, done > 0, learner.gradient_memory.start,
        learner.work,
    )
    learner.batch.loss += part.loss
    learner.batch.weight += part.weight
    learner.batch_done += n_rows
    if learner.batch_done == size:
        finish_batch(learner, size)
    return n_rows


cdef double batch_weight(Learner learner, size_t size) noexcept nogil:
    # Weights have mean 1. Dividing a nearly weightless batch by its own weight would
    # blow up its penalty.
    return max(learner.batch.weight, 1e-3 * size)


cdef void finish_batch(Learner learner, size_t size) noexcept nogil:
    cdef double weight = batch_weight(learner, size)
    # As in scikit-learn, a batch's weighted mean loss counts once for each of its rows.
    cdef double share = size / weight
    learner.c.loss += share * learner.batch.loss
    # The next batch's rows arrive while the update, which needs none, is under way.
    learner.network.kernels.prefetch_batch(
        &learner.network.c, &learner.c, &learner.targets.c, learner.c.order + size,
        min(size, learner.n_rows - learner.position - size),
    )
    learner.c.squares += share * learner.network.kernels.update(
        &learner.network.c, &learner.rule.c, &learner.c, learner.gradient_memory.start,
        weight,
    )
    learner.batch_done = 0
    learner.advance(size)


cdef void run_batches(Learner learner, size_t most_rows) noexcept nogil:
    cdef size_t work = 0
    while work < most_rows and learner.can_run():
        work += run_batch_part(learner, most_rows) + 16  # a step costs some rows' worth


def train(Learner learner not None):
    """Train one learner for a while, or until it ends or waits for validation."""
    cdef Network network = learner.network
    cdef Floats work
    cdef size_t budget
    if learner.rule.per_row:
        work = Floats(network.kernels.one_network_work(&network.c))
        budget = rows_per_call(network, 1)
        with nogil:
            run_alone(learner, budget, work.start)
    else:
        learner.reserve_blocks()
        budget = network.rows_per_call
        with nogil:
            run_batches(learner, budget)
    learner.flush_losses()


cdef void run_side_by_side(
    Learner first, PyObject** learners, size_t n, size_t width, size_t budget, float* work
) noexcept nogil:
    """Step all learners together. Each is in its own epoch, of its own length."""
    cdef fc_learner* states[MAX_LEARNERS]
    cdef size_t i, steps
    cdef bint all_can_run = True
    while budget > 0 and all_can_run:
        steps = budget
        for i in range(n):
            (<Learner>learners[i]).prepare()
            states[i] = &(<Learner>learners[i]).c
            steps = min(steps, steps_at_this_rate(<Learner>learners[i]))
        first.network.kernels.train_lanes(
            &first.network.c, &first.rule.c, states, n, width, &first.targets.c,
            steps, work,
        )
        for i in range(n):
            (<Learner>learners[i]).advance(steps)
            all_can_run &= (<Learner>learners[i]).can_run()
        budget -= min(budget, steps + 32)  # filling the lanes costs some steps' worth


def train_side_by_side(learners, bint as_quartet=False):
    """Train per-row learners in the lanes for a while, or until one ends or waits.

    Each has a lane, or in a quartet a quarter of the lanes. The two round differently.
    """
    cdef list running = [one for one in learners if (<Learner?>one).status == RUNNING]
    if not running:
        return
    cdef Learner learner, first = running[0]
    cdef Network network = first.network
    cdef PyObject* pointers[MAX_LEARNERS]
    cdef size_t i, n = len(running)
    cdef size_t unit = FC_QUARTET if as_quartet else network.lanes
    cdef size_t width = (n + unit - 1) // unit * unit
    cdef size_t budget = rows_per_call(network, width)
    if (
        n > max_side_by_side(network, as_quartet) or not first.rule.per_row
        or first.targets.output_weights is not None
    ):
        raise ValueError("These learners do not fit into the lanes.")
    for i in range(n):
        learner = running[i]
        if learner.rule is not first.rule or learner.targets is not first.targets:
            raise ValueError("Learners side by side share their rule and targets.")
        pointers[i] = <PyObject*>learner
    cdef Floats work = Floats(network.kernels.lanes_work(&network.c, &first.rule.c, width))
    with nogil:
        run_side_by_side(first, pointers, n, width, budget, work.start)
    for learner in running:
        learner.flush_losses()
