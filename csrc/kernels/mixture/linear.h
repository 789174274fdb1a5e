/* The float64 products of linear models. Arrays are variables x rows. */
#ifndef FC_MIXTURE_LINEAR_H
#define FC_MIXTURE_LINEAR_H

#include "../elementary.h"

/* 3 x 3 sums are enough in flight to cover the latency of a multiply-add. */
#define DOT_TILE 3

/* The block of `rows` that starts `done` rows in. */
FC_INLINE fc_span span_block(fc_span rows, size_t done)
{
    return (fc_span){rows.first + done, min_size(FC_EM_BLOCK, rows.n - done), rows.step};
}

FC_INLINE void score_tile(const double *weights, const double *x, size_t n_inputs, size_t step,
                          double *out, const size_t vectors)
{
    vd sums[8];
    UNROLLED for (size_t v = 0; v < vectors; v++) sums[v] = vd_zero();
    for (size_t j = 0; j < n_inputs; j++, x += step)
        UNROLLED for (size_t v = 0; v < vectors; v++)
            sums[v] = vd_fma(vd_set(weights[j]), vd_load(x + v * VD_LANES), sums[v]);
    UNROLLED for (size_t v = 0; v < vectors; v++) vd_store(out + v * VD_LANES, sums[v]);
}

/* out (outputs x the block's rows) = the scores of one of the models. */
static void score_model(const fc_linear *models, size_t model, fc_span rows, double *out,
                        size_t out_step)
{
    const size_t p = models->n_inputs, wide = 8 * VD_LANES;
    const double *weights = models->weights + model * models->n_outputs * p;
    const double *x = models->x + rows.first;
    for (size_t k = 0; k < models->n_outputs; k++, weights += p, out += out_step) {
        size_t i = 0;
        for (; i + wide <= rows.n; i += wide) score_tile(weights, x + i, p, rows.step, out + i, 8);
        for (; i < rows.n; i += VD_LANES) score_tile(weights, x + i, p, rows.step, out + i, 1);
    }
}

static void linear_scores(const fc_linear *models, fc_span rows, double *out)
{
    for (size_t done = 0; done < rows.n; done += FC_EM_BLOCK) {
        fc_span part = span_block(rows, done);
        for (size_t m = 0; m < models->n_models; m++)
            score_model(models, m, part, out + m * models->n_outputs * rows.step + part.first,
                        rows.step);
    }
}

/* out (m x inputs) += a x', for `a` of m x FC_EM_BLOCK. If the product is known to be
 * `symmetric`, only its lower half is computed. A tile that overhangs repeats its edge. */
static void add_dots(const double *a, size_t m, const fc_linear *models, fc_span rows,
                     int symmetric, double *out)
{
    const size_t p = models->n_inputs;
#define EACH_DOT \
    UNROLLED for (size_t i = 0; i < DOT_TILE; i++) UNROLLED for (size_t j = 0; j < DOT_TILE; j++)
    for (size_t top = 0; top < m; top += DOT_TILE)
        for (size_t left = 0; left < (symmetric ? top + 1 : p); left += DOT_TILE) {
            const double *u[DOT_TILE], *x[DOT_TILE];
            vd sums[DOT_TILE][DOT_TILE];
            UNROLLED for (size_t i = 0; i < DOT_TILE; i++) {
                u[i] = a + min_size(top + i, m - 1) * FC_EM_BLOCK;
                x[i] = models->x + min_size(left + i, p - 1) * rows.step + rows.first;
            }
            EACH_DOT sums[i][j] = vd_zero();
            for (size_t at = 0; at < rows.n; at += VD_LANES) {
                EACH_DOT sums[i][j] = vd_fma(vd_load(u[i] + at), vd_load(x[j] + at), sums[i][j]);
            }
            EACH_DOT {
                const size_t row = top + i, column = left + j;
                if (row >= m || column >= p || (symmetric && column > row)) continue;
                out[row * p + column] += vd_sum(sums[i][j]);
                if (symmetric) out[column * p + row] = out[row * p + column];
            }
        }
#undef EACH_DOT
}

/* out (inputs x inputs) += the sum over the block of weight x x'. */
static void add_moments(const fc_linear *models, fc_span rows, const double *weights, double *out,
                        double *work)
{
    for (size_t j = 0; j < models->n_inputs; j++) {
        const double *x = models->x + j * rows.step + rows.first;
        for (size_t i = 0; i < rows.n; i += VD_LANES)
            vd_store(work + j * FC_EM_BLOCK + i, vd_mul(vd_load(weights + i), vd_load(x + i)));
    }
    add_dots(work, models->n_inputs, models, rows, 1, out);
}

#endif
