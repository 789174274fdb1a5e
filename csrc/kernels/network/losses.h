/* From the last layer's net inputs to a block's losses and output deltas. */
#ifndef FC_NETWORK_LOSSES_H
#define FC_NETWORK_LOSSES_H

#include "block.h"

#define LOG_2_PI 1.8378770664093453f

FC_INLINE vf column_target(const fc_network *net, const fc_targets *targets,
                           const output_column *c, size_t k)
{
    if (!targets->labels) return vf_load(c->targets + k * c->step);
    return label_targets(net, targets, vf_load(c->targets), vf_set((float)(int)k));
}

FC_INLINE vf separate_losses(const fc_network *net, const fc_targets *targets,
                             const output_column *c)
{
    vf loss = vf_zero(), delta;
    for (size_t k = 0; k < c->n; k++) {
        vf z = vf_load(c->z + k * c->step), t = column_target(net, targets, c, k);
        loss = vf_add(loss, unit_loss(net->output, net->loss, z, t, &delta));
        vf_store(c->deltas + k * c->step, vf_mul(delta, c->weight));
    }
    return loss;
}

/* log sigma + ((mean - t) / sigma)^2 / 2 + log(2 pi) / 2 for each target.
 *
 * An output s stands for log sigma = 2 asinh(s / 2). That is s near 0, but grows only as a
 * logarithm, so the large outputs of an untrained network cannot overflow 1 / sigma^2. */
FC_INLINE vf gaussian_loss(const output_column *c)
{
    const size_t half = c->n / 2 * c->step;
    const vf one = vf_set(1), one_half = vf_set(0.5f);
    vf loss = vf_zero();
    for (size_t at = 0; at < half; at += c->step) {
        vf s = vf_mul(one_half, vf_load(c->z + half + at)), root = vf_sqrt(vf_fma(s, s, one));
        vf ratio = vf_add(vf_abs(s), root); /* exp(asinh |s|) */
        ratio = vf_if_greater(s, vf_zero(), vf_div(one, ratio), ratio);
        vf precision = vf_mul(ratio, ratio); /* 1 / sigma */
        vf error = vf_mul(vf_sub(vf_load(c->z + at), vf_load(c->targets + at)), precision);
        loss = vf_add(loss, vf_fma(one_half, vf_fma(error, error, vf_set(LOG_2_PI)),
                                   vf_mul(vf_set(-2), vf_log(ratio))));
        vf_store(c->deltas + at, vf_mul(vf_mul(error, precision), c->weight));
        vf_store(c->deltas + half + at, vf_mul(vf_div(vf_fnma(error, error, one), root), c->weight));
    }
    return loss;
}

/* Fills b->losses and the last layer's deltas, both times b->weights. */
FC_INLINE void output_deltas(const fc_network *net, const fc_targets *targets, const block *b)
{
    const fc_layer *layer = last_layer(net);
    const label_coding coding = {targets->on, targets->off, .first = net->n_targets == 1};
    for (size_t i = 0; i < b->width; i += VF_LANES) {
        output_column c = {
            .z = outputs_of(b, layer->first_output) + i,
            .targets = b->targets + i,
            .deltas = deltas_of(net, b, layer->first_output) + i,
            .n = layer->n_outputs,
            .step = b->step,
            .weight = vf_load(b->weights + i),
        };
        vf loss = net->loss == FC_GAUSSIAN    ? gaussian_loss(&c)
                  : net->output != FC_SOFTMAX ? separate_losses(net, targets, &c)
                  : targets->labels           ? softmax_loss(&c, &coding)
                                              : softmax_loss(&c, NULL);
        vf_store(b->losses + i, vf_mul(loss, c.weight));
    }
}

/* A deviance goes on as a straight line once the output is e^20 times too large or too
 * small, so that the outputs of an untrained network overflow nothing. */
FC_INLINE vf tamed_deviance(const fc_network *net, vf z, vf t, vf *delta)
{
    const vf log_t = log_of_target(t), reach = vf_set(20);
    vf curvature, near = vf_max(vf_sub(log_t, reach), z);
    near = vf_min(vf_add(vf_max(vf_zero(), log_t), reach), near);
    vf loss = curved_loss(net->loss, net->loss_parameter, near, t, delta, &curvature);
    return vf_fma(*delta, vf_sub(z, near), loss);
}

/* As output_deltas, for the losses from FC_PINBALL on. That one is doubled, so that the
 * median's is the absolute error. */
FC_NOINLINE void curved_deltas(const fc_network *net, const block *b)
{
    const size_t first = last_layer(net)->first_output;
    const vf factor = vf_set(net->loss == FC_PINBALL ? 2 : 1);
    for (size_t i = 0; i < b->width; i += VF_LANES) {
        vf total = vf_zero(), weight = vf_mul(factor, vf_load(b->weights + i)), delta, curvature;
        for (size_t k = 0; k < net->n_targets; k++) {
            vf z = vf_load(outputs_of(b, first + k) + i), t = vf_load(b->targets + k * b->step + i);
            vf loss = net->output == FC_EXP
                          ? tamed_deviance(net, z, t, &delta)
                          : curved_loss(net->loss, net->loss_parameter, z, t, &delta, &curvature);
            total = vf_add(total, loss);
            vf_store(deltas_of(net, b, first + k) + i, vf_mul(delta, weight));
        }
        vf_store(b->losses + i, vf_mul(total, weight));
    }
}

#endif
