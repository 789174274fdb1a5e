/* Decision trees of any depth: growing one on binned columns, and finding rows' leaves. */
#ifndef FC_API_TREE_H
#define FC_API_TREE_H

#include <stddef.h>
#include <stdint.h>

#include "binning.h"

#define FC_LEAF (-1)                        /* the feature of a node that has no split */
#define FC_SET_BYTES (FC_MAX_BINS / 8)      /* a set of codes, the lowest bit first */
#define FC_PREFIX_STRIDE (FC_MAX_BINS + 16) /* a vector may be read past the last bin */
#define FC_MAX_PENDING 33 /* the smaller child grows first, so log2(rows) nodes can wait */

/* A number goes right if it is above the threshold. A category does if it is in the level
 * set whose index stands in the threshold's place. */
typedef enum { FC_MISSING_LEFT, FC_MISSING_RIGHT, FC_LEVEL_SET } fc_split_kind;

/* The first two are for classes, and the others for numbers. */
typedef enum { FC_GINI, FC_ENTROPY, FC_VARIANCE, FC_DEVIANCE } fc_criterion;

/* What to grow. The tree's feature f is the table's column `columns[f]`. */
typedef struct {
    const uint8_t *codes;     /* columns x rows */
    const double *thresholds; /* column j has those from starts[j] to starts[j + 1] - 1 */
    const int64_t *starts;
    const uint8_t *is_category;
    const int32_t *columns;
    const double *targets; /* rows x outputs, for numbers */
    size_t n_rows, n_features, n_outputs; /* each class is an output */
    size_t max_depth, min_leaf, max_features;
    fc_criterion criterion;
    int is_random; /* whether each feature is tried at one random cut */
} fc_tree_task;

/* The tree so far. A split's right child follows its left one, which `children` names. For
 * a leaf it names a row of `values`, which the pure leaves of a class share. */
typedef struct {
    int32_t *features, *children;
    double *thresholds;
    uint8_t *kinds;
    uint8_t *level_sets; /* sets x FC_SET_BYTES */
    double *values;      /* rows x outputs */
    double *gains;       /* for each feature, the weighted impurity that its splits removed */
    size_t n_nodes, n_sets, n_values, max_sets, max_values;
} fc_growing_tree;

/* A training row. Its weight is positive, and at most 1. */
typedef struct {
    int32_t row, label;
    double weight;
} fc_sample;

/* A node, which holds the samples from `first` to `end` - 1. */
typedef struct {
    uint32_t first, end, depth, node;
} fc_node_span;

/* For a number, the bins up to `low` go left, and the node has no others below `high`. */
typedef struct {
    double loss;
    size_t feature, low, high;
    fc_split_kind kind;
    int saw_missing;
    uint8_t left[FC_SET_BYTES], right[FC_SET_BYTES];
} fc_tree_split;

/* The state of a growth. A bin's statistics are the weight of each class, or else the
 * weighted sum of each output and then the weight, so outputs + 1 at most. The caller fills
 * the samples, the order and the root, and zeroes all else. */
typedef struct {
    fc_sample *samples, *spare;  /* one of each for each sample */
    uint8_t *codes, *best_codes; /* likewise: the node's, of this feature and of the best */
    double *deviations;          /* samples x outputs, for numbers */
    double *histogram;           /* FC_MAX_BINS x statistics */
    double *prefixes;            /* statistics x FC_PREFIX_STRIDE */
    double *totals, *masses;     /* for each statistic */
    int32_t *present;            /* the statistics that the node has; one spare place */
    int32_t *pure_rows;          /* for each class, 1 + its row of the values */
    int32_t *order;              /* a permutation of the features */
    fc_node_span *constant_in;   /* for each feature, a node in which it had one value */
    uint32_t counts[FC_MAX_BINS];
    uint8_t occupied[FC_MAX_BINS];
    fc_node_span pending[FC_MAX_PENDING], open;
    size_t n_pending, n_present, n_tried;
    int is_open;
    double weight, impurity, tolerance; /* of the open node */
    fc_tree_split best;
    uint64_t random;
} fc_grower;

/* A node as it is walked. A leaf is its own child, with a threshold of infinity. */
typedef struct {
    double threshold;
    uint32_t child;
    uint32_t test; /* 4 x the feature + the kind */
} fc_node;

typedef struct {
    const fc_node *nodes;
    const uint8_t *level_sets; /* NULL if there are none */
    const int32_t *columns;    /* each feature's column of X, or NULL for its own number */
} fc_fitted_tree;

typedef struct {
    /* Grows until about `budget` values have been read, or the sets or the values are full.
     * Returns whether the tree is finished. There must be room for all its nodes. */
    int (*grow)(const fc_tree_task *task, fc_grower *grower, fc_growing_tree *tree, size_t budget);
    /* leaves[i] = the node at which row i of X, rows x columns, ends. */
    void (*find_leaves)(const fc_fitted_tree *tree, const double *X, size_t n_rows,
                        size_t n_columns, int has_missing, int32_t *leaves);
    /* sums[i] += values[value_rows[leaves[i]]], which are rows of `width` numbers. */
    void (*add_leaves)(const int32_t *leaves, size_t n_rows, const int32_t *value_rows,
                       const double *values, size_t width, double *sums);
} fc_tree_kernels;

#endif
