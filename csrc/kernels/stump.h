/* Decision stumps, and the weights that boosting gives their rows. */
#ifndef FC_STUMP_H
#define FC_STUMP_H

#include <math.h>
#include <string.h>

#include "elementary.h"

/* Rounding can take a difference of sums below 0. */
FC_INLINE double remainder_of(double whole, double part) { return whole > part ? whole - part : 0; }

FC_INLINE double gini_score(const double *left, const double *totals, size_t n_classes)
{
    double l_sum = 0, r_sum = 0, l_squares = 0, r_squares = 0;
    for (size_t k = 0; k < n_classes; k++) {
        double l = left[k], r = remainder_of(totals[k], l);
        l_sum += l, l_squares += l * l;
        r_sum += r, r_squares += r * r;
    }
    return (l_sum > 0 ? l_squares / l_sum : 0) + (r_sum > 0 ? r_squares / r_sum : 0);
}

FC_INLINE double majority_score(const double *left, const double *totals, size_t n_classes)
{
    double l_most = 0, r_most = 0;
    for (size_t k = 0; k < n_classes; k++) {
        double l = left[k], r = totals[k] - l;
        l_most = l > l_most ? l : l_most;
        r_most = r > r_most ? r : r_most;
    }
    return l_most + r_most;
}

FC_INLINE void try_split(const fc_split_task *task, const double *left, size_t feature, size_t cut,
                         fc_split *best)
{
    double score = task->by_gini ? gini_score(left, task->totals, task->n_classes)
                                 : majority_score(left, task->totals, task->n_classes);
    if (score > best->score + task->tolerance) *best = (fc_split){score, feature, cut};
}

/* histograms: classes x group x bins. Several features at once share the loads of the label
 * and the weight, and hide the wait when consecutive rows fall in one bin. */
FC_INLINE void fill_histograms(const fc_split_task *task, const uint8_t *codes, size_t n_features,
                               double *histograms)
{
    const size_t n = task->n_rows;
    const int32_t *labels = task->labels;
    const double *weights = task->weights;
    const uint8_t *columns[FC_BINNED_GROUP];
    for (size_t j = 0; j < FC_BINNED_GROUP; j++)
        columns[j] = codes + min_size(j, n_features - 1) * n;
    memset(histograms, 0, task->n_classes * FC_CLASS_STRIDE * sizeof *histograms);
    for (size_t i = 0; i < n; i++) {
        double *own = histograms + (size_t)labels[i] * FC_CLASS_STRIDE, weight = weights[i];
        size_t bins[FC_BINNED_GROUP];
        UNROLLED for (size_t j = 0; j < FC_BINNED_GROUP; j++) bins[j] = columns[j][i];
        UNROLLED for (size_t j = 0; j < FC_BINNED_GROUP; j++)
            (own + j * FC_MAX_BINS)[bins[j]] += weight;
    }
}

static void search_binned(const fc_split_task *task, const uint8_t *codes, const uint8_t *n_cuts,
                          size_t n_features, double *work, fc_split *best)
{
    const size_t n_classes = task->n_classes;
    double *left = work, *histograms = work + n_classes;
    for (size_t f = 0; f < n_features; f++) {
        size_t j = f % FC_BINNED_GROUP;
        if (j == 0) fill_histograms(task, codes + f * task->n_rows, n_features - f, histograms);
        memset(left, 0, n_classes * sizeof *left);
        for (size_t cut = 0; cut < n_cuts[f]; cut++) {
            for (size_t k = 0; k < n_classes; k++)
                left[k] += histograms[k * FC_CLASS_STRIDE + j * FC_MAX_BINS + cut];
            try_split(task, left, f, cut, best);
        }
    }
}

/* Adds the weight of the rows that a feature's n entries leave out. */
static void add_unlisted(const fc_split_task *task, const int32_t *rows, size_t n, double *listed,
                         double *left)
{
    memset(listed, 0, task->n_classes * sizeof *listed);
    for (size_t e = 0; e < n; e++)
        if ((size_t)rows[e] < task->n_rows) listed[task->labels[rows[e]]] += task->weights[rows[e]];
    for (size_t k = 0; k < task->n_classes; k++)
        left[k] += remainder_of(task->totals[k], listed[k]);
}

static void search_sorted(const fc_split_task *task, const int32_t *rows, const uint8_t *may_cut,
                          const int64_t *starts, size_t n_features, double *work, fc_split *best)
{
    double *left = work, *listed = work + task->n_classes;
    for (size_t f = 0; f < n_features; f++) {
        size_t first = (size_t)starts[f], end = (size_t)starts[f + 1];
        memset(left, 0, task->n_classes * sizeof *left);
        for (size_t e = first; e < end; e++) {
            size_t row = (size_t)rows[e];
            if (row < task->n_rows) left[task->labels[row]] += task->weights[row];
            else add_unlisted(task, rows + first, end - first, listed, left);
            if (may_cut[e]) try_split(task, left, f, e, best);
        }
    }
}

#define LEAF_TILE 8 /* vectors of rows whose sums stay in registers while the stumps go by */

static void sum_leaves(const double *columns, size_t n_rows, const int32_t *features,
                       const double *thresholds, const double *leaves, size_t n_stumps,
                       size_t n_classes, double *scores)
{
    size_t i = 0;
    for (; i + LEAF_TILE * VD_LANES <= n_rows; i += LEAF_TILE * VD_LANES)
        for (size_t k = 0; k < n_classes; k++) {
            vd sums[LEAF_TILE];
            UNROLLED for (size_t v = 0; v < LEAF_TILE; v++) sums[v] = vd_zero();
            for (size_t t = 0; t < n_stumps; t++) {
                const double *x = columns + (size_t)features[t] * n_rows + i;
                const double *leaf = leaves + 2 * t * n_classes + k;
                vd threshold = vd_set(thresholds[t]);
                vd left = vd_set(leaf[0]), right = vd_set(leaf[n_classes]);
                UNROLLED for (size_t v = 0; v < LEAF_TILE; v++)
                    sums[v] = vd_add(sums[v], vd_if_greater(vd_load(x + v * VD_LANES), threshold,
                                                            right, left));
            }
            UNROLLED for (size_t v = 0; v < LEAF_TILE; v++)
                vd_store(scores + k * n_rows + i + v * VD_LANES, sums[v]);
        }
    for (; i < n_rows; i++)
        for (size_t k = 0; k < n_classes; k++) {
            double sum = 0;
            for (size_t t = 0; t < n_stumps; t++) {
                size_t side = columns[(size_t)features[t] * n_rows + i] > thresholds[t];
                sum += leaves[(2 * t + side) * n_classes + k];
            }
            scores[k * n_rows + i] = sum;
        }
}

/* logs += step x losses. Returns the largest. */
FC_INLINE double raise_logs(double *logs, const double *losses, double step, size_t n)
{
    vd peaks = vd_set(-INFINITY);
    size_t i = 0;
    for (; i + VD_LANES <= n; i += VD_LANES) {
        vd raised = vd_add(vd_load(logs + i), vd_mul(vd_set(step), vd_load(losses + i)));
        vd_store(logs + i, raised);
        peaks = vd_max(peaks, raised);
    }
    double peak = vd_largest(peaks);
    for (; i < n; i++) {
        logs[i] += step * losses[i];
        peak = logs[i] > peak ? logs[i] : peak;
    }
    return peak;
}

/* logs -= peak and powers = exp(logs). Returns the sum of the powers. */
FC_INLINE double exponentiate_logs(double *logs, double peak, size_t n, double *powers)
{
    vd sums = vd_zero();
    size_t i = 0;
    for (; i + VD_LANES <= n; i += VD_LANES) {
        vd lowered = vd_sub(vd_load(logs + i), vd_set(peak)), power = vd_exp_negative(lowered);
        vd_store(logs + i, lowered);
        vd_store(powers + i, power);
        sums = vd_add(sums, power);
    }
    vd lowered = vd_sub(vd_load_first(logs + i, n - i), vd_set(peak));
    vd_store_first(logs + i, lowered, n - i);
    vd_store_first(powers + i, vd_exp_negative(vd_min(vd_zero(), lowered)), n - i);
    return vd_sum(vd_add(sums, vd_load_first(powers + i, n - i)));
}

static void reweight(double *logs, const double *losses, double step, double least, size_t n,
                     double *shares)
{
    float_mode mode = flush_denormals();
    double scale = 1 / exponentiate_logs(logs, raise_logs(logs, losses, step, n), n, shares);
    for (size_t i = 0; i < n; i++) {
        double share = shares[i] * scale;
        shares[i] = share > least ? share : least;
    }
    set_float_mode(mode);
}

static const fc_stump_kernels stump_kernels = {
    .search_binned = search_binned,
    .search_sorted = search_sorted,
    .sum_leaves = sum_leaves,
    .reweight = reweight,
};

#endif
