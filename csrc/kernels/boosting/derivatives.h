/* From scores to the derivatives of the loss, and from those to cells of integers. */
#ifndef FC_BOOSTING_DERIVATIVES_H
#define FC_BOOSTING_DERIVATIVES_H

#include "../losses.h"

#define FLOAT_SUM_ROWS 256 /* after so many, sums of floats go into doubles */

typedef struct {
    vf loss, gradient, hessian; /* the last two are weighted, and the largest of any output */
} row_derivatives;

/* 0 where the weight is, even if x is infinite. */
FC_INLINE vf times_weight(vf x, vf weight)
{
    return vf_if_greater(weight, vf_zero(), vf_mul(x, weight), vf_zero());
}

FC_INLINE row_derivatives one_output(fc_loss loss, float parameter, const fc_boosting_rows *r,
                                     size_t i)
{
    const vf z = vf_load(r->scores + i), weight = vf_load(r->weights + i);
    vf g, h, value = curved_loss(loss, parameter, z, vf_load(r->targets + i), &g, &h);
    vf_store(r->gradients + i, g = times_weight(g, weight));
    vf_store(r->hessians + i, h = times_weight(h, weight));
    return (row_derivatives){value, vf_abs(g), h};
}

FC_INLINE row_derivatives softmax_outputs(const fc_boosting_rows *r, size_t i)
{
    const label_coding coding = {.on = 1};
    const output_column c = {r->scores + i, r->targets + i, r->gradients + i,
                             r->n_outputs,  r->stride,      vf_set(1)};
    const vf weight = vf_load(r->weights + i);
    row_derivatives d = {softmax_loss(&c, &coding), vf_zero(), vf_zero()};
    for (size_t at = i; at < r->n_outputs * r->stride; at += r->stride) {
        vf delta = vf_load(r->gradients + at);
        vf g = times_weight(delta, weight), h = times_weight(log_loss_curvature(delta), weight);
        vf_store(r->gradients + at, g);
        vf_store(r->hessians + at, h);
        d.gradient = vf_max(d.gradient, vf_abs(g));
        d.hessian = vf_max(d.hessian, h);
    }
    return d;
}

static fc_loss_sums differentiate_rows(fc_loss loss, float parameter, const fc_boosting_rows *rows)
{
    const float_mode mode = flush_denormals();
    const fc_boosting_rows r = *rows;
    fc_loss_sums sums = {0};
    for (size_t first = 0; first < r.n_rows; first += FLOAT_SUM_ROWS) {
        vf training = vf_zero(), held = vf_zero(), g = vf_zero(), h = vf_zero();
        for (size_t i = first; i < min_size(first + FLOAT_SUM_ROWS, r.n_rows); i += VF_LANES) {
            row_derivatives d =
                r.n_outputs > 1 ? softmax_outputs(&r, i) : one_output(loss, parameter, &r, i);
            training = vf_add(training, times_weight(d.loss, vf_load(r.weights + i)));
            held = vf_add(held, times_weight(d.loss, vf_load(r.validation_weights + i)));
            g = vf_add(g, d.gradient);
            h = vf_add(h, d.hessian);
        }
        sums.loss += vf_sum(training);
        sums.validation_loss += vf_sum(held);
        sums.gradient += vf_sum(g);
        sums.hessian += vf_sum(h);
    }
    set_float_mode(mode);
    return sums;
}

FC_INLINE void quantize_into(const fc_boosting_rows r, float gradient_scale, float hessian_scale,
                             const size_t size, int32_t *cells)
{
    for (size_t i = 0; i < r.n_rows; i += VF_LANES, cells += VF_LANES * size) {
        for (size_t k = 0; k < r.n_outputs; k++) {
            const size_t at = k * r.stride + i;
            int32_t g[VF_LANES], h[VF_LANES];
            vi_store(g, vi_round(vf_mul(vf_load(r.gradients + at), vf_set(gradient_scale))));
            /* At least 1, so that only a side with no rows has no curvature. */
            vf curvature = vf_mul(vf_load(r.hessians + at), vf_set(hessian_scale));
            vi_store(h, vi_round(vf_max(vf_set(1), curvature)));
            for (size_t j = 0; j < VF_LANES; j++) {
                cells[j * size + 2 * k] = h[j];
                cells[j * size + 2 * k + 1] = g[j];
            }
        }
        if (size > 2 * r.n_outputs)
            for (size_t j = 0; j < VF_LANES; j++) cells[j * size + 2 * r.n_outputs] = 1;
    }
}

static void quantize_derivatives(const fc_boosting_rows *rows, float gradient_scale,
                                 float hessian_scale, size_t cell_size, int32_t *cells)
{
    if (cell_size == 2)
        quantize_into(*rows, gradient_scale, hessian_scale, 2, cells);
    else
        quantize_into(*rows, gradient_scale, hessian_scale, cell_size, cells);
}

#undef FLOAT_SUM_ROWS

#endif
