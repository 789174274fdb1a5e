/* Each loss of a raw score z and a target t, with its derivative by z in `delta`.
 * The lanes are independent. The losses of positive targets have the mean o = exp(z). */
#ifndef FC_LOSSES_H
#define FC_LOSSES_H

#include "elementary.h"

FC_INLINE vf squared_error(vf z, vf t, vf *delta)
{
    *delta = vf_sub(z, t);
    return vf_mul(vf_mul(vf_set(0.5f), *delta), *delta);
}

/* max(z, 0) - t z + log(1 + exp(-|z|)), which no z overflows. */
FC_INLINE vf logistic_log_loss(vf z, vf t, vf *delta)
{
    vf e = vf_exp_negative(vf_negate(vf_abs(z))), sum = vf_add(vf_set(1), e);
    *delta = vf_sub(vf_div(vf_if_greater(z, vf_zero(), vf_set(1), e), sum), t);
    return vf_add(vf_fnma(t, z, vf_max(vf_zero(), z)), vf_log(sum));
}

/* Finite even at 0. */
FC_INLINE vf log_of_target(vf t)
{
    return vf_log(vf_min(vf_set(0x1p125f), vf_max(vf_set(0x1p-126f), t)));
}

/* Half the deviance: t log(t / o) - t + o. */
FC_INLINE vf poisson_loss(vf z, vf t, vf *delta)
{
    vf log_t = log_of_target(t);
    *delta = vf_sub(vf_exp(z), t);
    return vf_fma(t, vf_sub(log_t, z), *delta);
}

/* Half the deviance: log(o / t) + t / o - 1. */
FC_INLINE vf gamma_loss(vf z, vf t, vf *delta, vf *curvature)
{
    *curvature = vf_mul(t, vf_exp(vf_negate(z)));
    *delta = vf_sub(vf_set(1), *curvature);
    return vf_sub(vf_sub(z, log_of_target(t)), *delta);
}

/* Half the deviance: o^b / b + t o^-a / a - t^b / (a b), with a = power - 1 and b = 1 - a. */
FC_INLINE vf tweedie_loss(vf z, vf t, float power, vf *delta, vf *curvature)
{
    const vf a = vf_set(power - 1), b = vf_set(2 - power);
    vf rising = vf_exp(vf_mul(b, z)), falling = vf_mul(t, vf_exp(vf_negate(vf_mul(a, z))));
    vf least = vf_if_greater(t, vf_zero(), vf_exp(vf_mul(b, log_of_target(t))), vf_zero());
    *delta = vf_sub(rising, falling);
    *curvature = vf_fma(b, rising, vf_mul(a, falling));
    return vf_div(vf_sub(vf_fma(a, rising, vf_mul(b, falling)), least), vf_mul(a, b));
}

/* A row that is fitted exactly pulls neither way. */
FC_INLINE vf pinball_loss(vf z, vf t, float quantile, vf *delta)
{
    vf below = vf_if_greater(t, z, vf_set(-quantile), vf_zero());
    *delta = vf_if_greater(z, t, vf_set(1 - quantile), below);
    return vf_mul(*delta, vf_sub(z, t));
}

/* The true curvature is 0 past the threshold. This is that of the parabola which touches the
 * loss from above, so that no Newton step overshoots. */
FC_INLINE vf huber_loss(vf z, vf t, float threshold, vf *delta, vf *curvature)
{
    vf error = vf_sub(z, t);
    *delta = vf_clip(error, threshold);
    *curvature = vf_div(vf_set(threshold), vf_max(vf_set(threshold), vf_abs(error)));
    return vf_mul(*delta, vf_fnma(vf_set(0.5f), *delta, error));
}

/* p (1 - p), from delta = p - t with t = 0 or 1. */
FC_INLINE vf log_loss_curvature(vf delta)
{
    return vf_fnma(delta, delta, vf_abs(delta));
}

/* Any loss of one score that trees train on, with its second derivative in `curvature`. */
FC_INLINE vf curved_loss(fc_loss loss, float parameter, vf z, vf t, vf *delta, vf *curvature)
{
    vf value;
    *curvature = vf_set(1);
    switch (loss) {
    case FC_LOG_LOSS:
        value = logistic_log_loss(z, t, delta);
        *curvature = log_loss_curvature(*delta);
        return value;
    case FC_POISSON:
        *curvature = vf_exp(z);
        return poisson_loss(z, t, delta);
    case FC_GAMMA:
        return gamma_loss(z, t, delta, curvature);
    case FC_TWEEDIE:
        return tweedie_loss(z, t, parameter, delta, curvature);
    case FC_PINBALL:
        return pinball_loss(z, t, parameter, delta);
    case FC_HUBER:
        return huber_loss(z, t, parameter, delta, curvature);
    default:
        return squared_error(z, t, delta);
    }
}

/* One vector of examples: n outputs, `step` apart. */
typedef struct {
    const float *z, *targets;
    float *deltas;
    size_t n, step;
    vf weight;
} output_column;

/* A label turns one output on and the others off. The first output is that of label `first`. */
typedef struct {
    float on, off, first;
} label_coding;

/* -sum t log o, whose derivative by z_k is o_k sum t - t_k. The targets are labels if they
 * have a coding. */
FC_INLINE vf softmax_loss(const output_column *c, const label_coding *coding)
{
    const size_t step = c->step, end = c->n * step;
    const float *z = c->z, *values = c->targets;
    float *deltas = c->deltas;
    vf top = vf_load(z + end - step), sum = vf_zero(), mass = vf_zero(), loss = vf_zero();
    for (size_t at = 0; at + step < end; at += 2 * step) /* in pairs, to halve the wait */
        top = vf_max(top, vf_max(vf_load(z + at), vf_load(z + at + step)));
    for (size_t at = 0; at < end; at += step) {
        vf e = vf_exp_negative(vf_sub(vf_load(z + at), top));
        sum = vf_add(sum, e);
        if (!coding) mass = vf_add(mass, vf_load(values + at));
        vf_store(deltas + at, e);
    }
    const vf on = vf_set(coding ? coding->on : 0), off = vf_set(coding ? coding->off : 0);
    if (coding) mass = vf_fma(vf_set((float)(int)(c->n - 1)), off, on);
    const vf labels = vf_load(values), scale = vf_div(mass, sum), weight = c->weight;
    vf output = vf_set(coding ? coding->first : 0);
    for (size_t at = 0; at < end; at += step, output = vf_add(output, vf_set(1))) {
        vf t = coding ? vf_if_equal(labels, output, on, off) : vf_load(values + at);
        loss = vf_fma(t, vf_sub(top, vf_load(z + at)), loss);
        vf_store(deltas + at, vf_mul(vf_sub(vf_mul(vf_load(deltas + at), scale), t), weight));
    }
    return vf_fma(mass, vf_log(sum), loss);
}

#endif
