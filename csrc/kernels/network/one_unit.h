/* Per-row training of a single unit: the delta rule, the perceptron, logistic regression.
 *
 * Each row waits on the last one's step, so the time is that of one chain of operations.
 * It is shortest if one sweep moves the weights and multiplies them by the next row. */
#ifndef FC_ONE_UNIT_H
#define FC_ONE_UNIT_H

#include "block.h"
#include "step.h"

FC_INLINE int is_single_unit(const fc_network *net)
{
    return net->n_units == net->n_features + 1 && net->output != FC_SOFTMAX;
}

typedef struct {
    const step *step;
    vf push; /* the delta times the gain */
    const float *inputs;
} unit_step;

/* Takes the step `last`, unless it is NULL, and returns w . x in every lane. */
FC_INLINE vf step_and_dot(const fc_method method, const unit_step *last, optimised o,
                          const float *x, size_t n, vf *squares)
{
    vf sums[2] = {vf_zero(), vf_zero()};
    for (size_t first = 0; first < n; first += 2 * VF_LANES)
        UNROLLED for (size_t j = 0, i = first; j < 2; j++, i += VF_LANES) {
            if (i >= n) break;
            if (last)
                take_step(method, last->step, o, i, last->push, vf_load(last->inputs + i), squares);
            sums[j] = vf_fma(vf_load(o.parameters + i), vf_load(x + i), sums[j]);
        }
    return vf_set(vf_sum(vf_add(sums[0], sums[1])));
}

FC_INLINE vf unit_target(const fc_network *net, const fc_targets *targets, size_t row)
{
    if (!targets->labels) return vf_set(targets->values[row]);
    return label_targets(net, targets, vf_set((float)targets->labels[row]), vf_zero());
}

/* `work` has room for two rows. */
FC_INLINE void train_one_unit_with(const fc_method method, const fc_network network,
                                   const fc_rule *rule, fc_learner *learner,
                                   const fc_targets targets, size_t n_steps, float *work)
{
    const fc_network *net = &network;
    const fc_inputs inputs = learner->inputs;
    const int32_t *order = learner->order;
    const optimised o = arrays_of(learner);
    const size_t n = net->n_features, bias = net->layers->biases;
    const size_t bytes = prefetched_bytes(&inputs, n), ahead = rows_ahead(bytes);
    float *x = work, *next = work + net->layers->stride;
    step s = weight_step(rule, vf_set(learner->rate), 1);
    double loss = learner->loss, all_squares = learner->squares;
    load_row(&inputs, (size_t)order[0], n, x);
    vf dot = step_and_dot(method, NULL, o, x, n, NULL);
    for (size_t i = 0; i < n_steps; i++) {
        if (i + ahead < n_steps)
            prefetch_example(&inputs, &targets, (size_t)order[i + ahead], bytes, 1);
        if (i + 1 < n_steps) load_row(&inputs, (size_t)order[i + 1], n, next);
        vf z = vf_add(dot, vf_set(o.parameters[bias])), delta;
        vf t = unit_target(net, &targets, (size_t)order[i]);
        loss += vf_first(unit_loss(net->output, net->loss, z, t, &delta));

        if (method == FC_ADAM) correct_learner(&s, learner);
        vf squares = vf_zero(), unused = vf_zero();
        const step of_bias = bias_step(s);
        const unit_step last = {&s, vf_mul(s.gain, delta), x};
        dot = step_and_dot(method, &last, o, next, n, &squares);
        take_step(method, &of_bias, o, bias, last.push, vf_keep_first(vf_set(1), 1), &unused);
        if (method >= FC_SGD) all_squares += vf_sum(squares);
        float *spare = x;
        x = next, next = spare;
    }
    learner->loss = loss;
    learner->squares = all_squares;
}

FC_NOINLINE void train_one_unit(const fc_network *net, const fc_rule *rule, fc_learner *learner,
                                const fc_targets *targets, size_t n_steps, float *work)
{
#define TRAIN(method) train_one_unit_with(method, *net, rule, learner, *targets, n_steps, work)
    WITH_METHOD(rule->method, TRAIN)
#undef TRAIN
}

#endif
