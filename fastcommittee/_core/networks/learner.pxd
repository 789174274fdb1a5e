from libc.stdint cimport int32_t, int64_t

from ..capi cimport fc_learner, fc_rule, fc_totals, fc_work
from .data cimport Floats, Inputs, Targets
from .network cimport Network
from ..sampling cimport AliasTable
from ..stopping cimport StoppingRule


cdef enum Schedule:
    CONSTANT, INVSCALING, ADAPTIVE, COSINE

cdef enum Status:
    RUNNING, AWAITS_VALIDATION, MAX_ITER, NO_IMPROVEMENT, DIVERGED, STOPPED

cdef enum:
    LOSS_BUFFER = 1024
    # Per-row training under a moving rate keeps each rate for this many rows.
    RATE_ROWS = 256


cdef class Rule:
    cdef fc_rule c
    cdef const float[::1] mask
    cdef readonly Network network
    cdef readonly size_t batch_size
    cdef readonly bint per_row
    cdef bint shuffle, holds_rate
    cdef Schedule schedule
    cdef int64_t period
    cdef double power_t, warmup_steps, loss_scale


cdef class Learner:
    cdef fc_learner c
    cdef readonly Rule rule
    cdef readonly Network network
    cdef Inputs inputs
    cdef Targets targets
    cdef readonly object features, arrays
    cdef Floats memory, gradient_memory, work_memory
    cdef fc_work work
    cdef dict evaluation_memories  # an idle one, by its inputs and size of block

    cdef const int32_t[::1] rows
    cdef int32_t[::1] order
    cdef AliasTable chances
    cdef bint keeps_rows, epoch_is_open
    cdef readonly size_t n_rows
    cdef size_t position, batch_size, batch_done
    cdef fc_totals batch

    cdef Status status
    cdef readonly StoppingRule stopping
    cdef readonly int64_t epoch, max_epochs
    cdef int64_t validation_interval, validated_epoch
    cdef public int64_t epochs_before, rows_seen
    cdef readonly double rate
    cdef public double rate_factor
    cdef double losses[LOSS_BUFFER]
    cdef size_t n_losses
    cdef readonly list loss_curve

    cdef set_rows(self, rows, chances)
    cdef reserve_blocks(self)
    cdef flush_losses(self)
    cdef bint can_run(self) noexcept nogil
    cdef void prepare(self) noexcept nogil
    cdef void open_epoch(self) noexcept nogil
    cdef double current_rate(self) noexcept nogil
    cdef void advance(self, size_t n_rows) noexcept nogil
    cdef void close_epoch(self) noexcept nogil
    cdef bint can_slow_down(self) noexcept nogil
    cdef bint judge(self, double loss, int64_t n_epochs) noexcept nogil
