"""One network in training: its parameters, its order of rows, its rate and its stop."""

from libc.math cimport M_PI, cos, isfinite, pow
from libc.stdint cimport uint64_t
from libc.string cimport memcpy

from .. cimport capi
from .data cimport check_indices
from ..dispatch cimport kernels

cdef dict SCHEDULES = {
    "constant": CONSTANT, "invscaling": INVSCALING, "adaptive": ADAPTIVE,
    "cosine": COSINE,
}
cdef tuple STATUSES = (
    "running", "awaits_validation", "max_iter", "no_improvement", "diverged",
    "stopped",
)


cdef class Rule:
    """How the networks of one fit learn.

    `loss_scale` multiplies the reported loss but not the gradient.
    `masks` are shaped as the weights. `keeps_velocity` asks for velocities even without
    momentum. The cosine schedule starts again every `period` epochs.
    """

    def __cinit__(
        self, Network network not None, *, size_t batch_size=1,
        bint adam=False, double momentum=0, bint nesterov=False,
        double beta_1=0.9, double beta_2=0.999, double epsilon=1e-8,
        double alpha=0, double weight_decay=0, double dropout=0, masks=None,
        bint keeps_velocity=False, double scale_rate=1, bint shuffle=False,
        str schedule="constant", double power_t=0.5, int64_t period=1,
        double warmup_steps=0, double loss_scale=1,
    ):
        if batch_size < 1 or period < 1 or not 0 <= dropout < 1:
            raise ValueError("batch_size, period or dropout is out of range.")
        self.network, self.batch_size, self.shuffle = network, batch_size, shuffle
        self.schedule, self.power_t = SCHEDULES[schedule], power_t
        self.period, self.warmup_steps = period, warmup_steps
        self.loss_scale = loss_scale
        self.c = fc_rule(
            method=capi.FC_PLAIN, nesterov=nesterov and momentum != 0, momentum=momentum,
            alpha=alpha, weight_decay=weight_decay, dropout=dropout, beta_1=beta_1,
            beta_2=beta_2, epsilon=max(epsilon, 1e-37), scale_rate=scale_rate, mask=NULL,
        )
        if adam:
            self.c.method = capi.FC_ADAM
        elif alpha or weight_decay or self.c.nesterov:
            self.c.method = capi.FC_SGD
        elif momentum or keeps_velocity:
            self.c.method = capi.FC_MOMENTUM
        if masks is not None:
            self.mask = network.pack(masks)
            self.c.mask = &self.mask[0]
        self.holds_rate = batch_size == 1 and not (
            dropout or self.c.mask or network.skip_connections or network.scales_inputs
            or network.looks_up or not network.has_row_loss()
        )
        # Sparse rows go through the block kernels, but at the rates of dense rows.
        self.per_row = self.holds_rate and not network.reads_sparse

    @property
    def alpha(self):
        return self.c.alpha

    @property
    def n_moments(self):
        """How many of a learner's arrays, after its parameters, carry state."""
        return 2 if self.c.method == capi.FC_ADAM else int(self.c.method != capi.FC_PLAIN)


cdef class Learner:
    """A network that trains on `rows`, which may repeat, for up to `max_epochs`.

    `arrays` holds the flat parameters, velocities and second moments, all zero at first.
    With `chances`, one for each of `rows`, every epoch draws its rows afresh. Otherwise
    each epoch shuffles `rows`: a copy if `keeps_rows`, so that the order depends on the
    generator alone, or else the array itself, which saves the copy's memory.

    It ends once `stopping` is exhausted; the adaptive schedule first tries a fifth of the
    rate. With a `validation_interval` the learner waits every so many epochs for
    `validate`, and the losses given to that, not the training loss, decide when it stops.
    """

    def __cinit__(
        self, Rule rule not None, Inputs inputs not None, Targets targets not None,
        rows, *, double rate, int64_t max_epochs, uint64_t seed=0, features=None,
        chances=None, bint keeps_rows=True, int64_t validation_interval=0,
        StoppingRule stopping=None,
    ):
        cdef size_t size = rule.network.c.n_parameters, step = size + 16 - size % 16
        self.rule, self.network = rule, rule.network
        self.inputs, self.targets, self.features = inputs, targets, features
        self.network.check_targets(targets, inputs)
        self.c.inputs = self.network.read(inputs, features)
        self.memory = Floats(3 * step)
        self.arrays = self.memory.array.reshape(3, step)[:, :size]
        self.c.parameters = self.memory.start
        self.c.velocity = self.memory.start + step
        self.c.second_moment = self.memory.start + 2 * step
        self.rate, self.c.random = rate, seed
        self.keeps_rows = keeps_rows or chances is not None
        self.set_rows(rows, chances)
        self.batch_size = min(rule.batch_size, self.n_rows)
        self.max_epochs, self.validation_interval = max_epochs, validation_interval
        self.status = RUNNING if max_epochs > 0 else MAX_ITER
        self.stopping = StoppingRule() if stopping is None else stopping
        self.rate_factor, self.loss_curve = 1, []
        self.evaluation_memories = {}

    cdef set_rows(self, rows, chances):
        self.rows = rows
        self.n_rows = len(rows)
        if not 0 < self.n_rows < 2**31:
            raise ValueError(f"Cannot train on {self.n_rows} rows.")
        check_indices(self.rows, self.inputs.n_rows, "The order of rows")
        self.order = rows.copy() if self.keeps_rows else rows
        if chances is not None:
            if len(chances) != len(rows):
                raise ValueError("There must be one chance for each row.")
            self.chances = AliasTable(chances)

    cdef reserve_blocks(self):
        """Make the scratch memory of the block kernels, if it is not there yet."""
        cdef Network network = self.network
        if self.work_memory is None:
            self.work.block_rows = network.block_rows(
                &self.c.inputs, self.batch_size
            )
            self.gradient_memory = Floats(network.c.n_parameters)
            self.work_memory = Floats(network.kernels.block_work(
                &network.c, &self.c.inputs, self.work.block_rows, True
            ))
            self.work.memory = self.work_memory.start

    cdef flush_losses(self):
        self.loss_curve.extend([loss for loss in self.losses[:self.n_losses]])
        self.n_losses = 0

    cdef bint can_run(self) noexcept nogil:
        return self.status == RUNNING and self.n_losses < LOSS_BUFFER

    cdef void prepare(self) noexcept nogil:
        """Set the rows and the rate of the next step."""
        if not self.epoch_is_open:
            self.open_epoch()
        self.c.order = &self.order[self.position]
        self.c.rate = <float>self.current_rate()

    cdef void open_epoch(self) noexcept nogil:
        cdef size_t i
        cdef int32_t* order = &self.order[0]
        self.epoch_is_open = True
        self.c.loss = self.c.squares = 0
        if self.chances is not None:
            self.chances.fill(&self.c.random, order, self.n_rows)
            for i in range(self.n_rows):
                order[i] = self.rows[order[i]]
        elif self.rule.shuffle and self.batch_size < self.n_rows:
            if self.keeps_rows:
                memcpy(order, &self.rows[0], self.n_rows * sizeof(int32_t))
            kernels().sampling.shuffle(&self.c.random, order, self.n_rows)

    cdef double current_rate(self) noexcept nogil:
        cdef double rate = self.rate * self.rate_factor, epochs
        cdef size_t position = self.position
        if self.rule.holds_rate:
            position -= position % RATE_ROWS
        if self.rule.schedule == INVSCALING:
            rate /= pow(self.rows_seen + 1, self.rule.power_t)
        elif self.rule.schedule == COSINE:
            epochs = (self.epochs_before + self.epoch) % self.rule.period
            epochs += <double>position / self.n_rows
            rate *= (1 + cos(M_PI * epochs / self.rule.period)) / 2
        if self.rule.warmup_steps > 0:
            rate *= min(1, (
                <double>(self.rows_seen + position) / self.batch_size + 1
            ) / self.rule.warmup_steps)
        return rate

    cdef void advance(self, size_t n_rows) noexcept nogil:
        """Count rows that have been trained on."""
        self.position += n_rows
        if self.position == self.n_rows:
            self.close_epoch()

    cdef void close_epoch(self) noexcept nogil:
        cdef double loss = (
            self.rule.loss_scale * self.c.loss + self.rule.c.alpha * self.c.squares / 2
        ) / self.n_rows
        self.losses[self.n_losses] = loss
        self.n_losses += 1
        self.epoch += 1
        self.rows_seen += self.n_rows
        self.position, self.epoch_is_open = 0, False
        if not isfinite(loss):
            self.status = DIVERGED
        elif self.validation_interval == 0:
            self.judge(loss, 1)
        elif self.epoch % self.validation_interval == 0 or self.epoch == self.max_epochs:
            self.status = AWAITS_VALIDATION

    cdef bint judge(self, double loss, int64_t n_epochs) noexcept nogil:
        """Decide whether to go on, and tell whether this loss is the best so far."""
        cdef bint is_best = self.stopping.update(loss, n_epochs)
        self.status = RUNNING if self.epoch < self.max_epochs else MAX_ITER
        if self.stopping.is_exhausted():
            if self.rule.schedule == ADAPTIVE and self.can_slow_down():
                self.rate_factor /= 5
                self.stopping.n_stalled = 0
            else:
                self.status = NO_IMPROVEMENT
        return is_best

    cdef bint can_slow_down(self) noexcept nogil:
        if self.stopping.is_relative:
            return self.rate_factor > 1e-3
        return self.rate * self.rate_factor > 1e-6  # scikit-learn's floor

    def stop(self):
        self.status = STOPPED

    def validate(self, double loss):
        """Take the validation loss; return whether it is the best so far."""
        if self.status != AWAITS_VALIDATION:
            raise RuntimeError("The learner is not waiting for a validation loss.")
        n_epochs, self.validated_epoch = self.epoch - self.validated_epoch, self.epoch
        return self.judge(loss, n_epochs)

    @property
    def state(self):
        """Whether it runs, waits, or has ended and why."""
        return STATUSES[<int>self.status]

    @property
    def counters(self):
        """The generator's state and Adam's two bias corrections."""
        return self.c.random, self.c.correction_1, self.c.correction_2

    @counters.setter
    def counters(self, values):
        self.c.random, self.c.correction_1, self.c.correction_2 = values

    def evaluate(
        self, Inputs inputs not None, Targets targets not None,
        const int32_t[::1] rows not None, float[:, ::1] outputs=None,
        const float[::1] flat=None,
    ):
        """Return the weighted loss and the weight, summed over rows of any data.

        `flat` holds parameters to judge in place of the learner's own. Threads may call
        this at the same time.
        """
        cdef Network network = self.network
        network.check_targets(targets, inputs)
        check_indices(rows, inputs.n_rows, "rows")
        cdef fc_totals totals
        cdef capi.fc_inputs source = network.read(inputs, self.features)
        cdef float* out = NULL
        if outputs is not None:
            if (outputs.shape[0], outputs.shape[1]) != (
                rows.shape[0], network.layers[network.c.n_layers - 1].n_outputs
            ):
                raise ValueError("outputs must be rows x output units.")
            out = &outputs[0, 0]
        cdef const float* parameters = self.c.parameters
        if flat is not None:
            if <size_t>flat.shape[0] != network.c.n_parameters:
                raise ValueError("flat must hold all the parameters.")
            parameters = &flat[0]
        cdef size_t block_rows = network.block_rows(&source, rows.shape[0])
        cdef Floats memory = self.evaluation_memories.pop((inputs, block_rows), None)
        if memory is None:
            memory = Floats(
                network.kernels.block_work(&network.c, &source, block_rows, True)
            )
        cdef fc_work work = fc_work(memory.start, block_rows)
        with nogil:
            totals = network.kernels.evaluate(
                &network.c, parameters, &source, &targets.c,
                &rows[0], rows.shape[0], out, work,
            )
        self.evaluation_memories = {(inputs, block_rows): memory}
        return totals.loss * self.rule.loss_scale, totals.weight

    def gradient(self, size_t first, size_t n_rows):
        """Return the loss, the weight and the flat gradient, summed over some rows.

        The gradient has no penalty, and the next call overwrites it.
        """
        if not (first < self.n_rows and 0 < n_rows <= self.n_rows - first):
            raise ValueError("These rows are not among the learner's.")
        self.reserve_blocks()
        cdef fc_totals totals
        with nogil:
            totals = self.network.kernels.gradient(
                &self.network.c, &self.rule.c, &self.c, &self.targets.c,
                &self.order[first], n_rows, False, self.gradient_memory.start, self.work,
            )
        loss = totals.loss * self.rule.loss_scale
        return loss, totals.weight, self.gradient_memory.array
