/* All that a generalised linear model needs, made from its deviance.
 *
 * With d half the deviance and s the log dispersion, log p = c + n(s) - exp(-2 s) d. The
 * targets have GLM_VARIABLES variables: two that the deviance reads, and then the row's
 * constant c. Even in gradient training d is found in float64, as large counts need. */
#ifndef FC_MIXTURE_GLM_H
#define FC_MIXTURE_GLM_H

#include "family.h"

#define GLM_VARIABLES 3
/* The rows whose deviances are on the stack at once. */
#define GLM_ROWS 64
/* What float32 can sum, and what Adam can square. */
#define LARGEST_LOSS 1e30
#define LARGEST_SLOPE 1e15

typedef struct {
    double values[GLM_ROWS], slopes[GLM_ROWS], curvatures[GLM_ROWS];
} few_deviances;

/* Saturates where a few products of the result are still finite. */
FC_INLINE vd vd_exp(vd x) { return vd_exp_negative(vd_min(vd_set(300), x)); }

FC_INLINE void store_deviance(fc_deviances out, size_t i, vd value, vd slope, vd curvature)
{
    vd_store(out.values + i, value);
    vd_store(out.slopes + i, slope);
    vd_store(out.curvatures + i, curvature);
}

static void glm_deviances(const fc_responses *responses, const double *scores, fc_span rows,
                          fc_deviances out)
{
    float_mode mode = flush_denormals();
    const size_t at = rows.first;
    out = (fc_deviances){out.values + at, out.slopes + at, out.curvatures + at};
    family_of(responses)->deviances(scores + at, responses->targets + at, rows.step, rows.n, out);
    set_float_mode(mode);
}

static void add_glm_densities(const fc_responses *responses, const double *scores,
                              size_t n_outputs, const double *log_dispersion, fc_span rows,
                              double *joint)
{
    (void)n_outputs;
    const expert_family *family = family_of(responses);
    const vd precision = vd_set(family->normalise ? exp(-2 * *log_dispersion) : 1);
    const vd shift = vd_set(family->normalise ? family->normalise(*log_dispersion).value : 0);
    few_deviances d;
    for (size_t done = 0; done < rows.n; done += GLM_ROWS, joint += GLM_ROWS) {
        const size_t n = min_size(GLM_ROWS, rows.n - done);
        const double *targets = responses->targets + rows.first + done;
        family->deviances(scores + done, targets, rows.step, n,
                          (fc_deviances){d.values, d.slopes, d.curvatures});
        for (size_t i = 0; i < n; i += VD_LANES) {
            vd constant = vd_add(shift, vd_load(targets + 2 * rows.step + i));
            vd density = vd_fnma(precision, vd_load(d.values + i), constant);
            vd_store(joint + i, vd_add(vd_load(joint + i), density));
        }
    }
}

static void glm_statistics(const fc_linear *experts, const fc_responses *responses,
                           const double *counts, fc_span rows, fc_statistics sums, double *work)
{
    float_mode mode = flush_denormals();
    const size_t p = experts->n_inputs;
    const fc_deviances d = {work + FC_EM_BLOCK, work + 2 * FC_EM_BLOCK, work + 3 * FC_EM_BLOCK};
    for (size_t done = 0; done < rows.n; done += FC_EM_BLOCK)
        for (size_t e = 0; e < experts->n_models; e++) {
            fc_span part = span_block(rows, done);
            const double *own = counts + e * rows.step + part.first;
            score_expert(experts, e, responses->offsets, part, work);
            family_of(responses)->deviances(work, responses->targets + part.first, rows.step,
                                            part.n, d);
            vd sum = vd_zero();
            for (size_t i = 0; i < part.n; i += VD_LANES) {
                vd count = vd_load(own + i);
                sum = vd_fma(count, vd_load(d.values + i), sum);
                vd_store(d.slopes + i, vd_fnma(count, vd_load(d.slopes + i), vd_zero()));
                vd_store(d.curvatures + i, vd_mul(count, vd_load(d.curvatures + i)));
            }
            sums.values[e] += vd_sum(sum);
            if (!sums.gradients) continue;
            add_dots(d.slopes, 1, experts, part, 0, sums.gradients + e * p);
            add_moments(experts, part, d.curvatures, sums.moments + e * p * p,
                        work + 4 * FC_EM_BLOCK);
        }
    set_float_mode(mode);
}

/* A NaN comes through. */
FC_INLINE double within(double x, double limit)
{
    return x > limit ? limit : x < -limit ? -limit : x;
}

static void set_glm_losses(const fc_mixture *m, const float *log_dispersion, row_range rows,
                           block *b)
{
    const fc_responses *r = &m->responses;
    const expert_family *family = family_of(r);
    const double precision = family->normalise ? exp(-2.0 * *log_dispersion) : 1;
    const double shift = family->normalise ? family->normalise(*log_dispersion).value : 0;
    const float *outputs = outputs_of(b, last_layer(m->expert)->first_output);
    float *deltas = output_deltas_of(m, b);
    double scores[GLM_ROWS], targets[GLM_VARIABLES * GLM_ROWS];
    few_deviances d;
    for (size_t done = 0; done < b->width; done += GLM_ROWS) {
        const size_t n = min_size(GLM_ROWS, b->width - done);
        for (size_t i = 0; i < n; i++) { /* the padding, whose count is 0, repeats a row */
            const size_t place = min_size(done + i, rows.n - 1), row = row_at(rows, place);
            scores[i] = outputs[place] + (r->offsets ? r->offsets[row] : 0.0);
            for (size_t v = 0; v < GLM_VARIABLES; v++)
                targets[v * GLM_ROWS + i] = r->targets[v * r->step + row];
        }
        family->deviances(scores, targets, GLM_ROWS, n,
                          (fc_deviances){d.values, d.slopes, d.curvatures});
        for (size_t i = 0; i < n; i++) {
            const double least = -shift - targets[2 * GLM_ROWS + i];
            const double slope = precision * within(d.slopes[i], family->steepest);
            b->losses[done + i] = (float)(least + within(precision * d.values[i], LARGEST_LOSS));
            b->targets[done + i] = (float)least;
            deltas[done + i] = (float)within(slope, LARGEST_SLOPE);
        }
    }
}

/* The derivative by s is -count (2 exp(-2 s) d + n'(s)). */
static void set_glm_deltas(const fc_mixture *m, const float *log_dispersion, const block *b,
                           const float *counts, float *gradient)
{
    const expert_family *family = family_of(&m->responses);
    weigh_deltas(m, b, counts);
    if (!family->normalise) return;
    const vf slope = vf_set((float)family->normalise(*log_dispersion).slope);
    const vf most = vf_set((float)(exp(-2.0 * *log_dispersion) * family->steepest));
    vf sum = vf_zero();
    for (size_t i = 0; i < b->width; i += VF_LANES) {
        vf misfit = vf_min(most, vf_sub(vf_load(b->losses + i), vf_load(b->targets + i)));
        sum = vf_fma(vf_load(counts + i), vf_fma(vf_set(2), misfit, slope), sum);
    }
    *gradient -= vf_sum(sum);
}

/* The start of a GLM's expert_family. */
#define GLM_FAMILY(family_name, dispersed)                                                     \
    .about = {family_name, GLM_VARIABLES, .has_dispersion = dispersed, .is_glm = 1},           \
    .add_densities = add_glm_densities, .set_losses = set_glm_losses, .set_deltas = set_glm_deltas

#endif
