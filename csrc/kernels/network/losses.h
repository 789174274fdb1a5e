/* From the last layer's net inputs to a block's losses and output deltas. */
#ifndef FC_LOSSES_H
#define FC_LOSSES_H

#include "block.h"

#define LOG_2_PI 1.8378770664093453f

/* One vector of examples: n outputs, `step` apart. */
typedef struct {
    const float *z, *targets;
    float *deltas;
    size_t n, step;
    vf weight;
} output_column;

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

/* -sum t log o, whose derivative by z_k is o_k sum t - t_k. */
FC_INLINE vf softmax_loss(const fc_network *net, const fc_targets *targets,
                          const output_column *c, const int has_labels)
{
    const size_t step = c->step, end = c->n * step;
    const float *z = c->z, *values = c->targets;
    float *deltas = c->deltas;
    vf top = vf_load(z), sum = vf_zero(), mass = vf_zero(), loss = vf_zero();
    for (size_t at = step; at < end; at += step) top = vf_max(top, vf_load(z + at));
    for (size_t at = 0; at < end; at += step) {
        vf e = vf_exp_negative(vf_sub(vf_load(z + at), top));
        sum = vf_add(sum, e);
        if (!has_labels) mass = vf_add(mass, vf_load(values + at));
        vf_store(deltas + at, e);
    }
    const vf on = vf_set(targets->on), off = vf_set(targets->off), labels = vf_load(values);
    if (has_labels) mass = vf_fma(vf_set((float)(int)(c->n - 1)), off, on);
    const vf scale = vf_div(mass, sum), weight = c->weight;
    vf output = vf_set(net->n_targets == 1); /* its number, as label_targets counts */
    for (size_t at = 0; at < end; at += step, output = vf_add(output, vf_set(1))) {
        vf t = has_labels ? vf_if_equal(labels, output, on, off) : vf_load(values + at);
        loss = vf_fma(t, vf_sub(top, vf_load(z + at)), loss);
        vf_store(deltas + at, vf_mul(vf_sub(vf_mul(vf_load(deltas + at), scale), t), weight));
    }
    return vf_fma(mass, vf_log(sum), loss);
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
                  : targets->labels           ? softmax_loss(net, targets, &c, 1)
                                              : softmax_loss(net, targets, &c, 0);
        vf_store(b->losses + i, vf_mul(loss, c.weight));
    }
}

#endif
