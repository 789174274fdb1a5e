/* What a node's samples add up to: its weight, its impurity and its value as a leaf. */
#ifndef FC_TREE_NODE_H
#define FC_TREE_NODE_H

#include <float.h>
#include <math.h>
#include <string.h>

/* Losses this close, as a share of the node's, are tied: only rounding parts them. */
#define TIED_LOSSES 1e-11

FC_INLINE int has_classes(const fc_tree_task *task) { return task->criterion <= FC_ENTROPY; }
FC_INLINE size_t count_samples(fc_node_span span) { return span.end - span.first; }

FC_INLINE size_t count_statistics(const fc_tree_task *task)
{
    return task->n_outputs + !has_classes(task);
}

/* In registers, since a run of samples of one class would wait on each other in memory. */
static void weigh_two_classes(fc_grower *g, const fc_sample *samples, size_t n)
{
    double zeros = 0, ones = 0;
    for (size_t i = 0; i < n; i++) {
        double of_ones = samples[i].weight * samples[i].label;
        ones += of_ones, zeros += samples[i].weight - of_ones;
    }
    g->totals[0] = zeros, g->totals[1] = ones;
    g->present[0] = zeros == 0, g->present[1] = 1;
    g->n_present = (size_t)(zeros > 0) + (size_t)(ones > 0);
}

/* Lists the classes that are present, so that a small node pays for no others. */
static void weigh_many_classes(fc_grower *g, const fc_sample *samples, size_t n)
{
    double *totals = g->totals;
    int32_t *present = g->present;
    size_t n_present = 0;
    for (size_t j = 0; j < g->n_present; j++) totals[present[j]] = 0;
    for (size_t i = 0; i < n; i++) {
        double before = totals[samples[i].label];
        present[n_present] = samples[i].label;
        n_present += !(before > 0);
        totals[samples[i].label] = before + samples[i].weight;
    }
    g->n_present = n_present;
}

/* Half of Gini's impurity is the sum of p_j p_k over j < k, which has no cancellation.
 * Returns whether the node is mixed by more than rounding. */
static int summarise_classes(const fc_tree_task *task, fc_grower *g)
{
    const fc_sample *samples = g->samples + g->open.first;
    if (task->n_outputs == 2) weigh_two_classes(g, samples, count_samples(g->open));
    else weigh_many_classes(g, samples, count_samples(g->open));
    g->weight = 0;
    for (size_t j = 0; j < g->n_present; j++) g->weight += g->totals[g->present[j]];
    if (g->n_present == 1) return 0;
    double pairs = 0, before = 0, entropy = 0;
    for (size_t j = 0; j < g->n_present; j++) {
        double share = g->masses[j] = g->totals[g->present[j]] / g->weight;
        pairs += share * before, before += share;
        if (task->criterion == FC_ENTROPY && share > 0) entropy -= share * log(share);
    }
    g->impurity = task->criterion == FC_GINI ? pairs : entropy;
    g->tolerance = TIED_LOSSES * g->impurity;
    return pairs > DBL_EPSILON;
}

/* Sets one output's mean and its weighted deviations, and returns its variance. Sums about
 * the mean keep their precision however far that is from 0. */
static double centre_output(const fc_tree_task *task, fc_grower *g, size_t k)
{
    const fc_sample *samples = g->samples + g->open.first;
    const size_t n = count_samples(g->open), step = task->n_outputs;
    const double *targets = task->targets + k;
    double *deviations = g->deviations + k;
    /* About the first target, so that equal ones have exactly that mean. */
    double first = targets[(size_t)samples[0].row * step], sum = 0, weight = 0, variance = 0;
    for (size_t i = 0; i < n; i++) {
        deviations[i * step] = targets[(size_t)samples[i].row * step];
        sum += samples[i].weight * (deviations[i * step] - first), weight += samples[i].weight;
    }
    double mean = first + sum / weight, centre = task->criterion == FC_DEVIANCE ? 0 : mean;
    for (size_t i = 0; i < n; i++) {
        double target = deviations[i * step];
        variance += samples[i].weight * (target - mean) * (target - mean);
        deviations[i * step] = samples[i].weight * (target - centre);
    }
    g->totals[k] = mean, g->weight = weight;
    return variance / weight;
}

/* Poisson's deviance lacks the terms that no split changes. Returns whether targets differ. */
static int summarise_numbers(const fc_tree_task *task, fc_grower *g)
{
    double variance = 0, deviance = 0, means = 0;
    for (size_t k = 0; k < task->n_outputs; k++) {
        variance += g->masses[k] = centre_output(task, g, k);
        double mean = g->totals[k];
        if (task->criterion == FC_DEVIANCE && mean > 0) deviance -= mean * log(mean), means += mean;
    }
    g->n_present = task->n_outputs + 1;
    for (size_t j = 0; j < g->n_present; j++) g->present[j] = (int32_t)j;
    g->impurity = task->criterion == FC_VARIANCE ? variance : deviance;
    g->tolerance = TIED_LOSSES * (task->criterion == FC_VARIANCE ? variance : means);
    return variance > 0;
}

/* Returns the row of the values that holds the open node's class shares or means. */
static size_t store_leaf_values(const fc_tree_task *task, fc_grower *g, fc_growing_tree *tree)
{
    double *values = tree->values + tree->n_values * task->n_outputs;
    if (!has_classes(task)) {
        for (size_t k = 0; k < task->n_outputs; k++) values[k] = g->totals[k];
        return tree->n_values++;
    }
    if (g->n_present == 1) {
        int32_t *shared = g->pure_rows + g->present[0];
        if (*shared > 0) return (size_t)*shared - 1;
        *shared = (int32_t)tree->n_values + 1;
    }
    for (size_t k = 0; k < task->n_outputs; k++) values[k] = g->totals[k] / g->weight;
    return tree->n_values++;
}

#endif
