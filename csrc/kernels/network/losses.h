/* From the last layer's net inputs to a block's losses and output deltas. */
#ifndef FC_NETWORK_LOSSES_H
#define FC_NETWORK_LOSSES_H

#include "block.h"

#define LOG_2_PI 1.8378770664093453f

/* The vector of examples from `i` on. */
FC_INLINE output_column column_at(const fc_network *net, const block *b, size_t i)
{
    const fc_layer *layer = last_layer(net);
    return (output_column){
        .z = outputs_of(b, layer->first_output) + i,
        .targets = b->targets + i,
        .deltas = deltas_of(net, b, layer->first_output) + i,
        .n = layer->n_outputs,
        .step = b->step,
        .weight = vf_load(b->weights + i),
    };
}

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

/* Returns the losses, and fills the deltas times c->weight. */
FC_INLINE vf column_loss(const fc_network *net, const fc_targets *targets, const output_column *c)
{
    const label_coding coding = {targets->on, targets->off, .first = net->n_targets == 1};
    if (net->output != FC_SOFTMAX) return separate_losses(net, targets, c);
    return targets->labels ? softmax_loss(c, &coding) : softmax_loss(c, NULL);
}

/* Fills b->losses and the last layer's deltas, both times b->weights. */
FC_INLINE void output_deltas(const fc_network *net, const fc_targets *targets, const block *b)
{
    for (size_t i = 0; i < b->width; i += VF_LANES) {
        const output_column c = column_at(net, b, i);
        const vf loss = net->loss == FC_GAUSSIAN ? gaussian_loss(&c) : column_loss(net, targets, &c);
        vf_store(b->losses + i, vf_mul(loss, c.weight));
    }
}

/* With weights V on the outputs, -sum V t log(o / sum V o). Its derivative by z_k is
 * V_k (s o_k - t_k), with s = sum V t / sum V o, so it is still least at o = t. The weights wait
 * in c->deltas. */
FC_INLINE vf weighted_softmax_loss(const fc_network *net, const fc_targets *targets,
                                   const output_column *c)
{
    const size_t step = c->step;
    vf top = vf_load(c->z), sum = vf_zero(), mass = vf_zero(), loss = vf_zero();
    for (size_t k = 1; k < c->n; k++) top = vf_max(top, vf_load(c->z + k * step));
    for (size_t k = 0; k < c->n; k++) {
        const vf shifted = vf_sub(vf_load(c->z + k * step), top), v = vf_load(c->deltas + k * step);
        const vf t = vf_mul(v, column_target(net, targets, c, k));
        sum = vf_fma(v, vf_exp_negative(shifted), sum);
        mass = vf_add(mass, t);
        loss = vf_fnma(t, shifted, loss);
    }
    const vf scale = vf_div(mass, sum);
    for (size_t k = 0; k < c->n; k++) {
        const vf e = vf_exp_negative(vf_sub(vf_load(c->z + k * step), top));
        const vf error = vf_sub(vf_mul(e, scale), column_target(net, targets, c, k));
        const vf v = vf_mul(vf_load(c->deltas + k * step), c->weight);
        vf_store(c->deltas + k * step, vf_mul(error, v));
    }
    return vf_fma(mass, vf_log(sum), loss);
}

FC_INLINE vf weighted_separate_losses(const fc_network *net, const fc_targets *targets,
                                      const output_column *c)
{
    vf loss = vf_zero(), delta;
    for (size_t k = 0; k < c->n; k++) {
        const vf z = vf_load(c->z + k * c->step), v = vf_load(c->deltas + k * c->step);
        const vf t = column_target(net, targets, c, k);
        loss = vf_fma(v, unit_loss(net->output, net->loss, z, t, &delta), loss);
        vf_store(c->deltas + k * c->step, vf_mul(delta, vf_mul(v, c->weight)));
    }
    return loss;
}

/* As output_deltas, for targets with output_weights. */
FC_NOINLINE void weighted_deltas(const fc_network *net, const fc_targets *targets, row_range rows,
                                 const block *b)
{
    const size_t n = net->n_targets;
    float *deltas = deltas_of(net, b, last_layer(net)->first_output);
    for (size_t i = 0; i < b->width; i++) {
        const float *own = targets->output_weights + n * row_at(rows, min_size(i, rows.n - 1));
        for (size_t k = 0; k < n; k++) deltas[k * b->step + i] = own[k];
    }
    for (size_t i = 0; i < b->width; i += VF_LANES) {
        const output_column c = column_at(net, b, i);
        const vf loss = net->output == FC_SOFTMAX ? weighted_softmax_loss(net, targets, &c)
                                                  : weighted_separate_losses(net, targets, &c);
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

/* As output_deltas, for the losses FC_IN_BLOCKS. The pinball loss is doubled, so that the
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
