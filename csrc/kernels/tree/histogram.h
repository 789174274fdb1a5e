/* One feature's statistics in the open node.
 *
 * The histogram is all 0 between uses. Only the bins that were occupied are read and cleared,
 * so it sorts a node of a few samples in a few steps.
 *
 * `is_pair` says, as a constant, that a bin has two statistics. */
#ifndef FC_TREE_HISTOGRAM_H
#define FC_TREE_HISTOGRAM_H

#include "node.h"

/* The occupied bins, in the order in which they may be cut. */
typedef struct {
    uint8_t bins[FC_MAX_BINS];
    size_t n;
} bin_order;

FC_INLINE void fill_node_histogram(const fc_tree_task *task, fc_grower *g, const uint8_t *column,
                                   int of_classes, int is_pair)
{
    const fc_sample *samples = g->samples + g->open.first;
    const size_t n = count_samples(g->open), width = is_pair ? 2 : count_statistics(task);
    const double *deviations = g->deviations;
    double *histogram = g->histogram;
    uint8_t *codes = g->codes;
    for (size_t i = 0; i < n; i++) {
        fc_sample sample = samples[i];
        size_t code = column[sample.row];
        double *bin = histogram + code * width;
        codes[i] = (uint8_t)code, g->occupied[code] = 0xFF;
        if (of_classes) {
            bin[sample.label] += sample.weight;
            continue;
        }
        for (size_t k = 0; k + 1 < width; k++) bin[k] += deviations[i * (width - 1) + k];
        bin[width - 1] += sample.weight;
    }
    if (task->min_leaf > 1)
        for (size_t i = 0; i < n; i++) g->counts[codes[i]]++;
}

FC_INLINE void list_occupied(fc_grower *g, bin_order *order)
{
    size_t n = 0;
    for (size_t first = 0; first < FC_MAX_BINS; first += 64)
        for (uint64_t marks = marked_bytes(g->occupied + first); marks; marks &= marks - 1)
            order->bins[n++] = (uint8_t)(first + lowest_bit(marks));
    order->n = n;
    memset(g->occupied, 0, sizeof g->occupied);
}

/* prefixes[j][i] = statistic present[j] over the first i + 1 bins, per unit of the node's
 * weight. Two statistics at a time, since each sum waits on itself. */
FC_INLINE void sum_prefixes(const fc_tree_task *task, fc_grower *g, const bin_order *order,
                            int is_pair)
{
    const size_t width = is_pair ? 2 : count_statistics(task), n = order->n;
    const size_t n_present = is_pair ? 2 : g->n_present;
    const double *histogram = g->histogram, scale = 1 / g->weight;
    for (size_t j = 0; j < n_present; j += 2) {
        size_t next = min_size(j + 1, n_present - 1);
        size_t a = is_pair ? 0 : (size_t)g->present[j], b = is_pair ? 1 : (size_t)g->present[next];
        double *a_sums = g->prefixes + j * FC_PREFIX_STRIDE, a_sum = 0;
        double *b_sums = g->prefixes + next * FC_PREFIX_STRIDE, b_sum = 0;
        for (size_t i = 0; i < n; i++) {
            const double *bin = histogram + order->bins[i] * width;
            a_sum += bin[a], b_sum += bin[b];
            a_sums[i] = a_sum * scale, b_sums[i] = b_sum * scale;
        }
    }
}

FC_INLINE void clear_node_histogram(const fc_tree_task *task, fc_grower *g, const bin_order *order,
                                    int is_pair)
{
    const size_t width = count_statistics(task), n = order->n;
    double *histogram = g->histogram;
    if (is_pair)
        for (size_t i = 0; i < n; i++)
            memset(histogram + 2 * order->bins[i], 0, 2 * sizeof *histogram);
    else
        for (size_t j = 0; j < g->n_present; j++) {
            double *statistic = histogram + g->present[j];
            for (size_t i = 0; i < n; i++) statistic[order->bins[i] * width] = 0;
        }
    if (task->min_leaf > 1)
        for (size_t i = 0; i < n; i++) g->counts[order->bins[i]] = 0;
}

#endif
