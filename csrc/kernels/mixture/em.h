/* The E step, and the sums from which the M step is solved. */
#ifndef FC_MIXTURE_EM_H
#define FC_MIXTURE_EM_H

#include <math.h>

#include "linear.h"
#include "tree.h"

static void log_paths(const fc_tree *tree, const fc_linear *gates, fc_span rows, double *out)
{
    float_mode mode = flush_denormals();
    for (size_t done = 0; done < rows.n; done += FC_EM_BLOCK) {
        fc_span part = span_block(rows, done);
        linear_scores(gates, part, out);
        descend_tree_double(tree, out + part.first, NULL, rows.step, part.n);
    }
    set_float_mode(mode);
}

/* `value` in the lanes whose label is k, and 0 in the others. */
FC_INLINE vd where_label(const double *labels, size_t k, vd value)
{
    return vd_if_equal(vd_load(labels), vd_set((double)(int)k), value, vd_zero());
}

static void add_gaussian_density(const double *means, size_t n_outputs, const double *log_stds,
                                 const double *targets, fc_span rows, double *joint)
{
    for (size_t k = 0; k < n_outputs; k++, means += FC_EM_BLOCK, targets += rows.step) {
        const vd scale = vd_set(exp(-log_stds[k]) / SQRT_2);
        const vd constant = vd_set(log_stds[k] + HALF_LOG_2_PI);
        for (size_t i = 0; i < rows.n; i += VD_LANES) {
            vd r = vd_mul(vd_sub(vd_load(targets + i), vd_load(means + i)), scale);
            vd_store(joint + i, vd_sub(vd_load(joint + i), vd_fma(r, r, constant)));
        }
    }
}

static void add_softmax_density(const double *scores, size_t n_classes, const double *labels,
                                size_t n_rows, double *joint)
{
    for (size_t i = 0; i < n_rows; i += VD_LANES) {
        vd own = vd_zero();
        for (size_t k = 0; k < n_classes; k++)
            own = vd_add(own, where_label(labels + i, k, vd_load(scores + k * FC_EM_BLOCK + i)));
        vd total = log_sum_exp_double(scores + i, n_classes, FC_EM_BLOCK, NULL, vd_zero());
        vd_store(joint + i, vd_add(vd_load(joint + i), vd_sub(own, total)));
    }
}

static double expect(const fc_tree *tree, const fc_linear *gates, const fc_linear *experts,
                     const double *log_stds, const double *targets, const double *weights,
                     fc_span rows, double *counts, double *work)
{
    float_mode mode = flush_denormals();
    const size_t n_outputs = experts->n_outputs, step = rows.step;
    double total = 0;
    for (size_t done = 0; done < rows.n; done += FC_EM_BLOCK) {
        fc_span part = span_block(rows, done);
        double *leaves = counts + (tree->n_branches - tree->n_leaves) * step + part.first;
        log_paths(tree, gates, part, counts);
        for (size_t e = 0; e < tree->n_leaves; e++) {
            score_model(experts, e, part, work, FC_EM_BLOCK);
            if (log_stds)
                add_gaussian_density(work, n_outputs, log_stds + e * n_outputs,
                                     targets + part.first, part, leaves + e * step);
            else
                add_softmax_density(work, n_outputs, targets + part.first, part.n,
                                    leaves + e * step);
        }
        vd sum = vd_zero();
        for (size_t i = 0; i < part.n; i += VD_LANES) {
            vd weight = vd_load(weights + part.first + i);
            vd density = log_sum_exp_double(leaves + i, tree->n_leaves, step, leaves + i, weight);
            sum = vd_fma(weight, density, sum);
        }
        total += vd_sum(sum);
        ascend_tree_double(tree, counts + part.first, step, part.n);
    }
    set_float_mode(mode);
    return total;
}

/* Sums of residuals, unlike sums of targets, lose no digits when an expert fits closely. */
static void gaussian_statistics(const fc_linear *experts, const double *targets,
                                const double *counts, fc_span rows, fc_statistics sums,
                                double *work)
{
    float_mode mode = flush_denormals();
    const size_t n = experts->n_outputs, p = experts->n_inputs;
    for (size_t done = 0; done < rows.n; done += FC_EM_BLOCK)
        for (size_t e = 0; e < experts->n_models; e++) {
            fc_span part = span_block(rows, done);
            const double *count = counts + e * rows.step + part.first;
            score_model(experts, e, part, work, FC_EM_BLOCK);
            for (size_t k = 0; k < n; k++) {
                const double *target = targets + k * rows.step + part.first;
                double *unit = work + k * FC_EM_BLOCK;
                vd squares = vd_zero();
                for (size_t i = 0; i < part.n; i += VD_LANES) {
                    vd r = vd_sub(vd_load(target + i), vd_load(unit + i));
                    vd weighted = vd_mul(vd_load(count + i), r);
                    squares = vd_fma(weighted, r, squares);
                    vd_store(unit + i, weighted);
                }
                sums.values[e * n + k] += vd_sum(squares);
            }
            add_dots(work, n, experts, part, 0, sums.gradients + e * n * p);
            add_moments(experts, part, count, sums.moments + e * p * p, work + n * FC_EM_BLOCK);
        }
    set_float_mode(mode);
}

/* One softmax regression on a block. Each array has FC_EM_BLOCK values a variable. */
typedef struct {
    double *errors; /* the scores at first, then c - n g */
    double *shares; /* g */
    double *totals; /* n */
    double *spare;
} softmax_block;

/* Returns sum c log g. Counts are `step` apart, or at the labels if there are any. */
static double softmax_errors(size_t n, const double *labels, const double *counts, fc_span rows,
                             softmax_block b)
{
    vd value = vd_zero();
    for (size_t i = 0; i < rows.n; i += VD_LANES) {
        vd log_sum = log_sum_exp_double(b.errors + i, n, FC_EM_BLOCK, b.shares + i, vd_set(1));
        vd total = vd_zero();
        for (size_t k = 0, at = i; k < n; k++, at += FC_EM_BLOCK) {
            vd count = labels ? where_label(labels + i, k, vd_load(counts + i))
                              : vd_load(counts + k * rows.step + i);
            value = vd_fma(count, vd_sub(vd_load(b.errors + at), log_sum), value);
            total = vd_add(total, count);
            vd_store(b.errors + at, count);
        }
        for (size_t at = i; at < n * FC_EM_BLOCK; at += FC_EM_BLOCK)
            vd_store(b.errors + at, vd_fnma(total, vd_load(b.shares + at), vd_load(b.errors + at)));
        vd_store(b.totals + i, total);
    }
    return vd_sum(value);
}

/* diag(g) - g g' is the sum over pairs of g_j g_k (e_j - e_k)(e_j - e_k)', so the pairs'
 * moments make up the full Hessian, and without any cancellation. */
static void add_pair_moments(const fc_linear *models, fc_span rows, softmax_block b, double *out)
{
    const size_t n = models->n_outputs, size = models->n_inputs * models->n_inputs;
    for (size_t j = 1; j < n; j++)
        for (size_t k = 0; k < j; k++) {
            const double *g_j = b.shares + j * FC_EM_BLOCK, *g_k = b.shares + k * FC_EM_BLOCK;
            for (size_t i = 0; i < rows.n; i += VD_LANES)
                vd_store(b.spare + i,
                         vd_mul(vd_load(b.totals + i), vd_mul(vd_load(g_j + i), vd_load(g_k + i))));
            add_moments(models, rows, b.spare, out + (j * n + k) * size, b.spare + FC_EM_BLOCK);
        }
}

static void softmax_statistics(const fc_linear *models, const double *labels, const double *counts,
                               fc_span rows, fc_statistics sums, double *work)
{
    float_mode mode = flush_denormals();
    const size_t n = models->n_outputs, size = n * models->n_inputs;
    const softmax_block b = {work, work + n * FC_EM_BLOCK, work + 2 * n * FC_EM_BLOCK,
                             work + (2 * n + 1) * FC_EM_BLOCK};
    for (size_t done = 0; done < rows.n; done += FC_EM_BLOCK)
        for (size_t m = 0; m < models->n_models; m++) {
            fc_span part = span_block(rows, done);
            const double *own = counts + m * (labels ? 1 : n) * rows.step + part.first;
            score_model(models, m, part, b.errors, FC_EM_BLOCK);
            sums.values[m] += softmax_errors(n, labels ? labels + part.first : NULL, own, part, b);
            if (!sums.gradients) continue;
            add_dots(b.errors, n, models, part, 0, sums.gradients + m * size);
            add_pair_moments(models, part, b, sums.moments + m * size * size);
        }
    set_float_mode(mode);
}

#endif
