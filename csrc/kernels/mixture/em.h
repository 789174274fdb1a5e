/* The E step. Each family has the sums from which its M step is solved. */
#ifndef FC_MIXTURE_EM_H
#define FC_MIXTURE_EM_H

#include "family.h"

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

static double expect(const fc_tree *tree, const fc_linear *gates, const fc_linear *experts,
                     const double *log_dispersions, const fc_responses *responses,
                     const double *weights, fc_span rows, double *counts, double *work)
{
    float_mode mode = flush_denormals();
    const size_t n_outputs = experts->n_outputs, step = rows.step;
    double total = 0;
    for (size_t done = 0; done < rows.n; done += FC_EM_BLOCK) {
        fc_span part = span_block(rows, done);
        double *leaves = counts + (tree->n_branches - tree->n_leaves) * step + part.first;
        log_paths(tree, gates, part, counts);
        for (size_t e = 0; e < tree->n_leaves; e++) {
            const double *own = log_dispersions ? log_dispersions + e * n_outputs : NULL;
            score_expert(experts, e, responses->offsets, part, work);
            family_of(responses)->add_densities(responses, work, n_outputs, own, part,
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

#endif
