/* Gaussian experts. The targets have a variable for each output, and the dispersion is sigma.
 * The float32 targets, and those of gaussian_statistics, have had their offsets taken off. */
#include "../family.h"

static void add_gaussian_densities(const fc_responses *responses, const double *means,
                                   size_t n_outputs, const double *log_stds, fc_span rows,
                                   double *joint)
{
    const double *targets = responses->targets + rows.first;
    for (size_t k = 0; k < n_outputs; k++, means += FC_EM_BLOCK, targets += rows.step) {
        const vd scale = vd_set(exp(-log_stds[k]) / SQRT_2);
        const vd constant = vd_set(log_stds[k] + HALF_LOG_2_PI);
        for (size_t i = 0; i < rows.n; i += VD_LANES) {
            vd r = vd_mul(vd_sub(vd_load(targets + i), vd_load(means + i)), scale);
            vd_store(joint + i, vd_sub(vd_load(joint + i), vd_fma(r, r, constant)));
        }
    }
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

static void set_gaussian_losses(const fc_mixture *m, const float *log_stds, row_range rows,
                                block *b)
{
    set_network_losses(m, rows, b);
    const float *errors = output_deltas_of(m, b);
    for (size_t k = 0; k < m->expert->n_targets; k++, errors += b->step) {
        const vf scale = vf_set(expf(-log_stds[k]) / (float)SQRT_2);
        const vf constant = vf_set(log_stds[k] + (float)HALF_LOG_2_PI);
        for (size_t i = 0; i < b->width; i += VF_LANES) {
            vf r = vf_mul(vf_load(errors + i), scale);
            vf before = k ? vf_load(b->losses + i) : vf_zero();
            vf_store(b->losses + i, vf_add(before, vf_fma(r, r, constant)));
            vf_store(b->targets + i, vf_add(constant, k ? vf_load(b->targets + i) : vf_zero()));
        }
    }
}

/* The derivative by log sigma is count (1 - r^2). */
static void set_gaussian_deltas(const fc_mixture *m, const float *log_stds, const block *b,
                                const float *counts, float *gradient)
{
    float *deltas = output_deltas_of(m, b);
    for (size_t k = 0; k < m->expert->n_targets; k++, deltas += b->step) {
        const vf precision = vf_set(expf(-2 * log_stds[k]));
        vf by_log_std = vf_zero();
        for (size_t i = 0; i < b->width; i += VF_LANES) {
            vf count = vf_load(counts + i), error = vf_load(deltas + i);
            vf delta = vf_mul(vf_mul(count, precision), error);
            by_log_std = vf_add(by_log_std, vf_fnma(delta, error, count));
            vf_store(deltas + i, delta);
        }
        gradient[k] += vf_sum(by_log_std);
    }
}

static const expert_family gaussian_family = {
    .about = {.name = "gaussian", .has_dispersion = 1},
    .add_densities = add_gaussian_densities,
    .set_losses = set_gaussian_losses,
    .set_deltas = set_gaussian_deltas,
};
