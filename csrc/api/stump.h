/* Decision stumps, and the weights that boosting gives their rows. */
#ifndef FC_API_STUMP_H
#define FC_API_STUMP_H

#include <stddef.h>
#include <stdint.h>

#include "binning.h"

#define FC_BINNED_GROUP 4 /* features that share one pass over the rows */
/* One class's histograms of a group, padded so that the classes fall in different cache sets. */
#define FC_CLASS_STRIDE (FC_BINNED_GROUP * FC_MAX_BINS + 8)

/* Weighted rows. A split's score is the weight that it gets right: under Gini's criterion
 * when each leaf guesses by its class shares, and otherwise when it names its heaviest. */
typedef struct {
    const int32_t *labels;
    const double *weights;
    const double *totals; /* the weight of each class */
    size_t n_rows, n_classes;
    int by_gini;
    double tolerance; /* a later split must score this much more than an earlier one */
} fc_split_task;

/* The rows up to and including bin or entry `cut` go left. */
typedef struct {
    double score;
    size_t feature, cut;
} fc_split;

typedef struct {
    /* Both searches replace `best` with any split that beats it.
     * codes: features x rows. `work` holds (FC_CLASS_STRIDE + 1) x n_classes numbers. */
    void (*search_binned)(const fc_split_task *task, const uint8_t *codes, const uint8_t *n_cuts,
                          size_t n_features, double *work, fc_split *best);
    /* Entries starts[f] ... starts[f + 1] - 1 list rows in the order of feature f, and a cut
     * may follow those that `may_cut` marks. The row n_rows stands for all that are not
     * listed: a sparse column's zeros. `work` holds 2 x n_classes numbers. */
    void (*search_sorted)(const fc_split_task *task, const int32_t *rows, const uint8_t *may_cut,
                          const int64_t *starts, size_t n_features, double *work, fc_split *best);
    /* scores (classes x rows) = the sum, in order, of the leaves (stumps x 2 x classes) that
     * the rows of `columns` (features x rows) fall in. */
    void (*sum_leaves)(const double *columns, size_t n_rows, const int32_t *features,
                       const double *thresholds, const double *leaves, size_t n_stumps,
                       size_t n_classes, double *scores);
    /* logs += step x losses, less their largest; shares = softmax(logs), but at least `least`. */
    void (*reweight)(double *logs, const double *losses, double step, double least, size_t n,
                     double *shares);
} fc_stump_kernels;

#endif
