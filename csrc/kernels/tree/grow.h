/* Growing a tree depth first, in steps between which it can stop: open a node, try one
 * feature, close the node. */
#ifndef FC_TREE_GROW_H
#define FC_TREE_GROW_H

#include "random_split.h"
#include "split.h"

#define STEP_COST 32 /* what a step takes besides its samples, counted in samples */

static void close_as_leaf(const fc_tree_task *task, fc_grower *g, fc_growing_tree *tree)
{
    const size_t node = g->open.node;
    tree->features[node] = FC_LEAF, tree->kinds[node] = FC_MISSING_LEFT;
    tree->thresholds[node] = 0, tree->children[node] = (int32_t)store_leaf_values(task, g, tree);
    g->is_open = 0;
}

static void open_next_node(const fc_tree_task *task, fc_grower *g, fc_growing_tree *tree)
{
    g->open = g->pending[--g->n_pending];
    g->is_open = 1, g->n_tried = 0, g->best.loss = INFINITY;
    int is_mixed = has_classes(task) ? summarise_classes(task, g) : summarise_numbers(task, g);
    int is_large = count_samples(g->open) / 2 >= task->min_leaf;
    if (!is_mixed || !is_large || g->open.depth >= task->max_depth) close_as_leaf(task, g, tree);
}

/* The search goes past max_features until it has a split, and ends at one that is perfect. */
FC_INLINE int has_searched(const fc_tree_task *task, const fc_grower *g)
{
    if (g->best.loss <= g->tolerance && task->criterion != FC_DEVIANCE) return 1;
    return g->n_tried >= (g->best.loss < INFINITY ? task->max_features : task->n_features);
}

FC_INLINE void search_feature(const fc_tree_task *task, fc_grower *g, size_t feature, int is_pair)
{
    const size_t column = (size_t)task->columns[feature];
    const uint8_t *codes = task->codes + column * task->n_rows;
    const double loss_before = g->best.loss;
    bin_order order;
    if (has_classes(task)) fill_node_histogram(task, g, codes, 1, is_pair);
    else fill_node_histogram(task, g, codes, 0, is_pair);
    list_occupied(g, &order);
    if (order.n < 2) g->constant_in[feature] = g->open;
    else if (task->is_random && task->is_category[column]) try_random_levels(task, g, &order);
    else if (task->is_random) try_random_threshold(task, g, &order);
    else if (task->is_category[column]) search_levels(task, g, column, &order);
    else search_numbers(task, g, &order, is_pair);
    clear_node_histogram(task, g, &order, is_pair);
    if (g->best.loss < loss_before) {
        uint8_t *kept = g->codes;
        g->codes = g->best_codes, g->best_codes = kept, g->best.feature = feature;
    }
}

/* Features are drawn even if all are tried, so that ties fall differently in each tree. */
static void try_next_feature(const fc_tree_task *task, fc_grower *g)
{
    size_t drawn = g->n_tried + draw_below(g, task->n_features - g->n_tried);
    int32_t feature = g->order[drawn];
    g->order[drawn] = g->order[g->n_tried], g->order[g->n_tried++] = feature;
    fc_node_span constant = g->constant_in[feature];
    if (constant.first <= g->open.first && g->open.end <= constant.end) return;
    if (count_statistics(task) == 2) search_feature(task, g, (size_t)feature, 1);
    else search_feature(task, g, (size_t)feature, 0);
}

/* Moves the left child's samples to the front, and returns their number. Both children keep
 * their rows in order, so that they read each column forwards. */
FC_INLINE size_t partition_samples(fc_grower *g, int by_levels, double *left_weight)
{
    fc_sample *samples = g->samples + g->open.first, *spare = g->spare;
    const uint8_t *codes = g->best_codes;
    /* Adding 1 wraps the missing values' code round to the lowest. */
    const size_t shift = g->best.kind == FC_MISSING_LEFT, low = g->best.low + shift;
    const size_t n = count_samples(g->open);
    size_t n_left = 0;
    for (size_t i = 0; i < n; i++) {
        size_t goes_left = by_levels ? (size_t)set_holds(g->best.left, codes[i])
                                     : (uint8_t)(codes[i] + shift) <= low;
        memcpy(spare + (i - n_left), samples + i, sizeof *samples);
        memmove(samples + n_left, samples + i, sizeof *samples);
        n_left += goes_left;
    }
    memcpy(samples + n_left, spare, (n - n_left) * sizeof *samples);
    double sums[2] = {0, 0};
    for (size_t i = 0; i + 1 < n_left; i += 2)
        sums[0] += samples[i].weight, sums[1] += samples[i + 1].weight;
    *left_weight = sums[0] + sums[1] + (n_left % 2 ? samples[n_left - 1].weight : 0);
    return n_left;
}

/* The edge of a bin that is nearest to halfway across those that the node leaves empty, since
 * the edges are clear of the values of all rows. No number is above FLT_MAX, so that threshold
 * parts all of them from the missing values. */
static double threshold_between(const fc_tree_task *task, const fc_tree_split *split)
{
    const int64_t *starts = task->starts + task->columns[split->feature];
    if (split->high > (size_t)(starts[1] - starts[0])) return FLT_MAX;
    const double *own = task->thresholds + starts[0];
    size_t low = split->low, high = (size_t)split->high - 1;
    const double middle = (own[low] + own[high]) / 2;
    while (low + 1 < high) {
        size_t half = (low + high) / 2;
        if (own[half] <= middle) low = half;
        else high = half;
    }
    return middle - own[low] < own[high] - middle ? own[low] : own[high];
}

/* Levels that the node did not see go the way of the missing values. */
static double store_level_set(const fc_tree_split *split, int missing_right, fc_growing_tree *tree)
{
    uint8_t *set = tree->level_sets + tree->n_sets * FC_SET_BYTES;
    for (size_t b = 0; b < FC_SET_BYTES; b++)
        set[b] = missing_right ? (uint8_t)~split->left[b] : split->right[b];
    return (double)tree->n_sets++;
}

/* Where training met no missing values, they go to the heavier child. */
static void store_split(const fc_tree_task *task, const fc_grower *g, double left_weight,
                        fc_growing_tree *tree)
{
    const fc_tree_split *split = &g->best;
    const size_t node = g->open.node;
    int missing_right = 2 * left_weight < g->weight * (1 + TIED_LOSSES);
    if (split->kind == FC_LEVEL_SET) {
        if (split->saw_missing) missing_right = set_holds(split->right, FC_MISSING);
        tree->thresholds[node] = store_level_set(split, missing_right, tree);
        tree->kinds[node] = FC_LEVEL_SET;
    } else {
        if (split->saw_missing) missing_right = split->kind == FC_MISSING_RIGHT;
        tree->thresholds[node] = threshold_between(task, split);
        tree->kinds[node] = missing_right ? FC_MISSING_RIGHT : FC_MISSING_LEFT;
    }
    tree->features[node] = (int32_t)split->feature, tree->children[node] = (int32_t)tree->n_nodes;
    double gain = g->impurity - split->loss;
    tree->gains[split->feature] += gain > g->tolerance ? gain * g->weight : 0;
}

static void close_as_split(const fc_tree_task *task, fc_grower *g, fc_growing_tree *tree)
{
    double left_weight;
    size_t n_left = g->best.kind == FC_LEVEL_SET ? partition_samples(g, 1, &left_weight)
                                                 : partition_samples(g, 0, &left_weight);
    store_split(task, g, left_weight, tree);
    const uint32_t middle = g->open.first + (uint32_t)n_left, child = (uint32_t)tree->n_nodes;
    const fc_node_span left = {g->open.first, middle, g->open.depth + 1, child};
    const fc_node_span right = {middle, g->open.end, g->open.depth + 1, child + 1};
    const size_t left_is_smaller = count_samples(left) <= count_samples(right);
    g->pending[g->n_pending + left_is_smaller] = left;
    g->pending[g->n_pending + 1 - left_is_smaller] = right;
    g->n_pending += 2, tree->n_nodes += 2, g->is_open = 0;
}

static int grow_deep_tree(const fc_tree_task *task, fc_grower *g, fc_growing_tree *tree,
                          size_t budget)
{
    float_mode mode = flush_denormals();
    for (size_t spent = 0; spent < budget && (g->is_open || g->n_pending > 0);) {
        if (tree->n_sets == tree->max_sets || tree->n_values == tree->max_values) break;
        if (!g->is_open) open_next_node(task, g, tree);
        else if (!has_searched(task, g)) try_next_feature(task, g);
        else if (g->best.loss < INFINITY) close_as_split(task, g, tree);
        else close_as_leaf(task, g, tree);
        size_t n = count_samples(g->open);
        spent += STEP_COST + n + (has_classes(task) ? min_size(n, FC_MAX_BINS) : n) * g->n_present;
    }
    set_float_mode(mode);
    return !g->is_open && g->n_pending == 0;
}

#endif
