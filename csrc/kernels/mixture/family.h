/* The seam between the mixtures' kernels and the distribution of the experts. */
#ifndef FC_MIXTURE_FAMILY_H
#define FC_MIXTURE_FAMILY_H

#include <math.h>

#include "../network/batch.h"
#include "linear.h"
#include "tree.h"

#define HALF_LOG_2_PI 0.9189385332046727

/* A function of a log dispersion, and its derivative. */
typedef struct {
    double value, slope;
} normaliser;

typedef struct {
    fc_family about; /* first, so that a pointer to it is one to the whole */

    /* For EM: adds one expert's log densities to `joint`. That and the scores
     * (outputs x FC_EM_BLOCK) start at the span's first row. */
    void (*add_densities)(const fc_responses *, const double *scores, size_t n_outputs,
                          const double *log_dispersions, fc_span, double *joint);

    /* For gradients: from the net outputs in an expert's block, fills its losses with -log p.
     * A family with a dispersion also leaves, in place of the first targets, each row's loss
     * at a perfect fit. Then `set_deltas` makes the output deltas those of the sum of
     * count * loss, and adds that sum's derivatives by the log dispersions to `gradient`. */
    void (*set_losses)(const fc_mixture *, const float *log_dispersions, row_range, block *);
    void (*set_deltas)(const fc_mixture *, const float *log_dispersions, const block *,
                       const float *counts, float *gradient);

    /* The rest is for glm.h, which makes the three above out of it. */
    void (*deviances)(const double *scores, const double *targets, size_t step, size_t n_rows,
                      fc_deviances);
    normaliser (*normalise)(double log_dispersion); /* if it has a dispersion */
    double steepest; /* the largest slope of a deviance that Adam is shown */
} expert_family;

FC_INLINE const expert_family *family_of(const fc_responses *responses)
{
    return (const expert_family *)responses->family;
}

/* out (outputs x FC_EM_BLOCK) = one expert's scores of a block, with the offsets. */
static void score_expert(const fc_linear *experts, size_t expert, const double *offsets,
                         fc_span rows, double *out)
{
    score_model(experts, expert, rows, out, FC_EM_BLOCK);
    for (size_t k = 0; offsets && k < experts->n_outputs; k++, out += FC_EM_BLOCK)
        for (size_t i = 0; i < rows.n; i += VD_LANES)
            vd_store(out + i, vd_add(vd_load(out + i), vd_load(offsets + rows.first + i)));
}

FC_INLINE float *output_deltas_of(const fc_mixture *m, const block *b)
{
    return deltas_of(m->expert, b, last_layer(m->expert)->first_output);
}

/* The network's own loss of the float32 targets, and its plain errors as the deltas. */
static void set_network_losses(const fc_mixture *m, row_range rows, block *b)
{
    for (size_t i = 0; i < rows.n; i++) load_target(m->expert, m->targets, row_at(rows, i), b, i);
    for (size_t i = 0; i < b->width; i++) b->weights[i] = (float)(i < rows.n);
    output_deltas(m->expert, m->targets, b);
}

/* Multiplies the output deltas by their rows' counts. */
static void weigh_deltas(const fc_mixture *m, const block *b, const float *counts)
{
    float *deltas = output_deltas_of(m, b);
    for (size_t k = 0; k < m->expert->n_targets; k++, deltas += b->step)
        for (size_t i = 0; i < b->width; i += VF_LANES)
            vf_store(deltas + i, vf_mul(vf_load(counts + i), vf_load(deltas + i)));
}

#endif
