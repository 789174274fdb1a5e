/* Softmax experts, whose one variable holds the labels. The gates share their M step. */
#include "../family.h"

/* `value` in the lanes whose label is k, and 0 in the others. */
FC_INLINE vd where_label(const double *labels, size_t k, vd value)
{
    return vd_if_equal(vd_load(labels), vd_set((double)(int)k), value, vd_zero());
}

static void add_softmax_densities(const fc_responses *responses, const double *scores,
                                  size_t n_classes, const double *no_dispersions, fc_span rows,
                                  double *joint)
{
    (void)no_dispersions;
    const double *labels = responses->targets + rows.first;
    for (size_t i = 0; i < rows.n; i += VD_LANES) {
        vd own = vd_zero();
        for (size_t k = 0; k < n_classes; k++)
            own = vd_add(own, where_label(labels + i, k, vd_load(scores + k * FC_EM_BLOCK + i)));
        vd total = log_sum_exp_double(scores + i, n_classes, FC_EM_BLOCK, NULL, vd_zero());
        vd_store(joint + i, vd_add(vd_load(joint + i), vd_sub(own, total)));
    }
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

static void set_softmax_losses(const fc_mixture *m, const float *no_dispersions, row_range rows,
                               block *b)
{
    (void)no_dispersions;
    set_network_losses(m, rows, b);
}

static void set_softmax_deltas(const fc_mixture *m, const float *no_dispersions, const block *b,
                               const float *counts, float *no_gradient)
{
    (void)no_dispersions, (void)no_gradient;
    weigh_deltas(m, b, counts);
}

static const expert_family softmax_family = {
    .about = {.name = "softmax", .n_variables = 1, .has_labels = 1},
    .add_densities = add_softmax_densities,
    .set_losses = set_softmax_losses,
    .set_deltas = set_softmax_deltas,
};
