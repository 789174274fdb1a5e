"""A mixture in training by Adam: its flat parameters and the loop over its batches."""

from libc.stdint cimport int32_t, uint64_t
from libc.string cimport memset

from ..capi cimport (
    fc_inputs,
    fc_layer,
    fc_learner,
    fc_network,
    fc_rule,
    fc_targets,
    fc_totals,
    fc_work,
)
from .capi_mixture cimport fc_responses, fc_tree
from ..networks.data cimport Floats, Inputs, Targets, check_indices
from ..dispatch cimport kernels
from ..networks.learner cimport Rule
from .mixture cimport Responses
from .gate_tree cimport GateTree
from ..networks.network cimport Network


# The rest of csrc/api/mixture.h.
cdef extern from "fastcommittee.h" nogil:
    ctypedef struct fc_mixture:
        fc_tree tree
        const fc_network* gates
        const fc_network* expert
        const fc_inputs* gate_inputs
        const fc_inputs* expert_inputs
        const fc_targets* targets
        fc_responses responses
        const float* gate_shares
        const float* parameters
        float* gradient
        size_t log_dispersions
        float stray_misfit, stray_chance

    ctypedef struct gradient_kernels "fc_mixture_kernels":
        size_t (*gradient_work)(const fc_mixture*, size_t) noexcept nogil
        fc_totals (*soft_gradient)(
            const fc_mixture*, const int32_t*, size_t, const float*, fc_work
        ) noexcept nogil
        fc_totals (*stochastic_gradient)(
            const fc_mixture*, const int32_t*, size_t, float, uint64_t*, fc_work
        ) noexcept nogil

# Multiply-adds of the forward passes in one call: some tens of milliseconds in all.
cdef size_t CALL_WORK = 1 << 26
# The share of the way that the baseline moves to each batch's mean loss.
cdef double BASELINE_RATE = 0.1
# The gates' rate over the experts': a sharp border takes far larger weights than a fit.
cdef float GATE_RATE = 2


cdef class Descent:
    """Gates and experts that learn together.

    `arrays` holds the flat parameters, Adam's two moments and the gradient. Each is
    the `gates` network, an `expert` network for each leaf, and the `spreads` network,
    whose biases are the experts' log dispersions. The penalties are those of one row.
    The weights of the experts' last `n_shared` inputs move together. `gate_shares` is
    how much of each row's weight the gates feel in soft training.
    """

    cdef fc_mixture c
    cdef const gradient_kernels* kernels
    cdef GateTree tree
    cdef readonly Network gates, expert, spreads
    cdef fc_inputs gate_source, expert_source
    cdef Inputs gate_inputs, expert_inputs
    cdef Targets targets
    cdef Responses responses
    cdef const float[::1] gate_shares
    cdef Rule rule
    cdef Floats memory, scratch
    cdef fc_work work
    cdef readonly object arrays
    cdef size_t size, batch_size, pending, n_shared
    cdef fc_totals batch
    cdef bint stochastic, tied
    cdef double alpha, gate_alpha
    cdef float least_log_dispersion, correction_1, correction_2, baseline
    cdef uint64_t random

    def __cinit__(
        self, GateTree tree not None, Inputs gate_inputs not None,
        Inputs expert_inputs not None, Targets targets not None,
        Responses responses not None, sizes, activation, *,
        size_t batch_size=1, bint stochastic=False, bint tied=False, double alpha=0,
        double gate_alpha=0, double least_log_dispersion=-20, size_t n_shared=0,
        const float[::1] gate_shares=None, float stray_misfit=0, float stray_chance=0,
    ):
        self.tree, self.targets, self.responses = tree, targets, responses
        self.gate_inputs, self.expert_inputs = gate_inputs, expert_inputs
        self.batch_size, self.stochastic, self.tied = batch_size, stochastic, tied
        self.alpha, self.gate_alpha, self.gate_shares = alpha, gate_alpha, gate_shares
        self.least_log_dispersion, self.n_shared = least_log_dispersion, n_shared
        self.c.stray_misfit, self.c.stray_chance = stray_misfit, stray_chance
        self.wire(sizes, activation)
        self.wire_responses()
        self.rule = Rule(self.gates, batch_size=batch_size, adam=True, beta_2=0.99)
        self.allocate()

    cdef wire(self, sizes, activation):
        plain = "identity", "squared_error"
        output = ("softmax", "log_loss") if self.targets.c.labels else plain
        self.kernels = <const gradient_kernels*>kernels().mixture
        self.gates = Network(
            (self.gate_inputs.n_columns, self.tree.c.n_branches), "identity", *plain
        )
        self.expert = Network((self.expert_inputs.n_columns, *sizes), activation, *output)
        self.spreads = Network(
            (1, self.tree.c.n_leaves * self.expert.c.n_targets), "identity", *plain
        )
        self.expert.check_targets(self.targets, self.expert_inputs)
        if self.gate_inputs.n_rows != self.expert_inputs.n_rows:
            raise ValueError("The gates and the experts need the same rows.")
        self.gate_source = self.gates.read(self.gate_inputs, None)
        self.expert_source = self.expert.read(self.expert_inputs, None)
        self.c.tree, self.c.targets = self.tree.c, &self.targets.c
        self.c.gates, self.c.gate_inputs = &self.gates.c, &self.gate_source
        self.c.expert, self.c.expert_inputs = &self.expert.c, &self.expert_source

    cdef wire_responses(self):
        self.c.responses = self.responses.c
        self.responses.check(self.expert.c.n_targets, self.c.responses.step)
        if (
            self.c.responses.step < <size_t>self.targets.n_rows
            or self.c.responses.family.has_labels != (self.targets.c.labels != NULL)
        ):
            raise ValueError("The responses do not fit the targets.")
        if self.n_shared > self.expert.c.n_features:
            raise ValueError("The shared inputs do not fit the experts.")
        if self.gate_shares is not None:
            if self.gate_shares.shape[0] != self.targets.n_rows:
                raise ValueError("The gates' shares do not fit the rows.")
            self.c.gate_shares = &self.gate_shares[0]

    cdef allocate(self):
        cdef size_t spreads = self.place(self.tree.c.n_leaves)
        self.size = spreads + self.spreads.c.n_parameters
        self.memory = Floats(4 * self.size)
        self.arrays = self.memory.array.reshape(4, self.size)
        self.c.parameters = self.memory.start
        self.c.gradient = self.memory.start + 3 * self.size
        self.c.log_dispersions = spreads + self.spreads.c.n_weights
        self.work.block_rows = self.expert.block_rows(
            &self.expert_source, min(self.batch_size, <size_t>64)
        )
        self.scratch = Floats(self.kernels.gradient_work(&self.c, self.work.block_rows))
        self.work.memory = self.scratch.start

    cdef size_t place(self, size_t expert) noexcept nogil:
        return self.gates.c.n_parameters + expert * self.expert.c.n_parameters

    def views(self, flat):
        """Split a flat array: the gates' views, each expert's, and the log dispersions."""
        cdef size_t e, n = self.tree.c.n_leaves
        return (
            self.gates.views(flat),
            [self.expert.views(flat[self.place(e):]) for e in range(n)],
            self.spreads.views(flat[self.place(n):])[1].reshape(n, -1),
        )

    @property
    def counters(self):
        """The generator's state, Adam's two bias corrections and the baseline."""
        return self.random, self.correction_1, self.correction_2, self.baseline

    @counters.setter
    def counters(self, values):
        self.random, self.correction_1, self.correction_2, self.baseline = values

    def shuffled(self, int32_t[::1] rows not None):
        """Shuffle `rows` in place with the mixture's own generator, and return them."""
        if rows.shape[0] > 0:
            with nogil:
                kernels().sampling.shuffle(&self.random, &rows[0], rows.shape[0])
        return rows.base

    @property
    def rows_per_call(self):
        """How many rows `train` should be given at once."""
        cdef size_t overhead = 256 * self.tree.c.n_branches
        cdef size_t rows = CALL_WORK // (self.size + overhead) + 1
        if self.batch_size < 16:  # a step costs as much as a block of rows does
            rows = rows * self.batch_size // 16 + 1
        return rows if rows < self.batch_size else rows - rows % self.batch_size

    def train(
        self, const int32_t[::1] rows not None, double rate, bint ends_batch,
        const float[:, ::1] guide=None,
    ):
        """Step after every full batch of rows, and return their summed loss.

        The rows left over wait in the gradient for the next call, unless `ends_batch`.
        A `guide` (all rows x leaves) stands in for the posteriors, or for the draws.
        """
        cdef size_t done = 0, n, n_rows = rows.shape[0]
        cdef const float* posteriors = NULL
        cdef double loss = 0
        check_indices(rows, self.targets.n_rows, "rows")
        if guide is not None:
            if (guide.shape[0], guide.shape[1]) != (self.targets.n_rows, self.c.tree.n_leaves):
                raise ValueError("The guide must be rows x leaves.")
            posteriors = &guide[0, 0]
        with nogil:
            while done < n_rows:
                n = min(self.batch_size - self.pending, n_rows - done)
                loss += self.add_gradient(&rows[done], n, posteriors)
                done += n
                if self.pending == self.batch_size or (ends_batch and done == n_rows):
                    self.step(<float>rate)
        return loss

    cdef double add_gradient(
        self, const int32_t* rows, size_t n_rows, const float* guide
    ) noexcept nogil:
        cdef fc_totals part
        if self.stochastic and not guide:
            part = self.kernels.stochastic_gradient(
                &self.c, rows, n_rows, self.baseline, &self.random, self.work
            )
        else:
            part = self.kernels.soft_gradient(&self.c, rows, n_rows, guide, self.work)
        self.pending += n_rows
        self.batch.loss += part.loss
        self.batch.weight += part.weight
        return part.loss

    cdef void step(self, float rate) noexcept nogil:
        cdef size_t e, n_leaves = self.c.tree.n_leaves
        self.pool_shared_gradients()
        for e in range(n_leaves):
            self.update(&self.expert.c, self.place(e), rate, self.alpha)
        if self.c.responses.family.has_dispersion:
            self.update_spreads(rate)
        cdef fc_learner last = self.update(
            &self.gates.c, 0, GATE_RATE * rate, self.gate_alpha
        )
        self.correction_1, self.correction_2 = last.correction_1, last.correction_2
        # Only earlier batches set the baseline, which keeps the gradient unbiased.
        if self.batch.weight > 0:
            self.baseline += <float>(
                BASELINE_RATE * (self.batch.loss / self.batch.weight - self.baseline)
            )
        memset(self.c.gradient, 0, self.size * sizeof(float))
        self.pending, self.batch = 0, fc_totals(0, 0)

    cdef void pool_shared_gradients(self) noexcept nogil:
        """Give every copy of a shared weight the sum of their gradients."""
        cdef const fc_layer* layer = self.expert.c.layers
        cdef size_t e, i, k, step = self.expert.c.n_parameters
        cdef float* first
        for k in range(layer.n_outputs):
            for i in range(layer.n_inputs - self.n_shared, layer.n_inputs):
                first = self.c.gradient + self.place(0) + layer.weights + k * layer.stride + i
                for e in range(1, self.c.tree.n_leaves):
                    first[0] += first[e * step]
                for e in range(1, self.c.tree.n_leaves):
                    first[e * step] = first[0]

    cdef fc_learner update(
        self, const fc_network* network, size_t place, float rate, double alpha
    ) noexcept nogil:
        """Step one network. A short batch takes a short step: all rows count alike."""
        cdef fc_rule rule = self.rule.c
        cdef fc_learner learner
        memset(&learner, 0, sizeof(learner))
        rule.alpha = <float>(alpha * self.pending)
        learner.parameters = self.memory.start + place
        learner.velocity = learner.parameters + self.size
        learner.second_moment = learner.velocity + self.size
        learner.correction_1, learner.correction_2 = self.correction_1, self.correction_2
        learner.rate = rate
        self.gates.kernels.update(
            network, &rule, &learner, self.c.gradient + place, self.batch_size
        )
        return learner

    cdef void update_spreads(self, float rate) noexcept nogil:
        cdef size_t i, n = self.expert.c.n_targets, count = self.spreads.c.n_targets
        cdef float* logs = self.memory.start + self.c.log_dispersions
        cdef float* gradient = self.c.gradient + self.c.log_dispersions
        if self.tied:  # equal values that get equal gradients stay equal
            for i in range(n, count):
                gradient[i % n] += gradient[i]
            for i in range(n, count):
                gradient[i] = gradient[i % n]
        self.update(&self.spreads.c, self.place(self.c.tree.n_leaves), rate, 0)
        for i in range(count):
            if logs[i] < self.least_log_dispersion:
                logs[i] = self.least_log_dispersion
