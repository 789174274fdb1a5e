/* The search of one feature for a better split of the open node. */
#ifndef FC_TREE_SPLIT_H
#define FC_TREE_SPLIT_H

#include "criteria.h"
#include "histogram.h"

#define NO_CUT FC_MAX_BINS
#define ANY_CUT FC_MAX_BINS
#define MAX_LEVEL_ORDERS 8 /* the classes or outputs by which levels are put in order */
#define FEW_LEVELS 32      /* up to which a column's sets are judged as thresholds are */
#define HANDICAP 0.4       /* of the chance gain */

FC_INLINE vd impurity_after(const fc_tree_task *task, const fc_grower *g, size_t cut, size_t n_bins,
                            int is_pair)
{
    const double *left = g->prefixes + cut, *all = g->prefixes + n_bins - 1;
    const size_t n = is_pair ? 2 : g->n_present;
    if (task->criterion == FC_GINI) return gini_after(left, all, n);
    if (task->criterion == FC_VARIANCE) return variance_after(left, all, n - 1, g->impurity);
    if (task->criterion == FC_ENTROPY) return entropy_after(left, all, n);
    return deviance_after(left, all, n - 1);
}

/* Narrows the cuts first ... end - 1 to those that leave enough samples on each side. */
static void spare_leaves(const fc_tree_task *task, const fc_grower *g, const bin_order *order,
                         size_t *first, size_t *end)
{
    size_t n_left = g->counts[order->bins[*first]], n_right = g->counts[order->bins[*end]];
    while (n_left < task->min_leaf && *first < *end) n_left += g->counts[order->bins[++*first]];
    while (n_right < task->min_leaf && *first < *end) n_right += g->counts[order->bins[--*end]];
}

/* Returns the place of the last bin to go left, if a cut beats the best split, whose loss it
 * then lowers. The first of tied cuts is taken. Unless `only` is ANY_CUT, no other is tried. */
FC_INLINE size_t search_order(const fc_tree_task *task, fc_grower *g, const bin_order *order,
                              size_t only, int is_pair)
{
    double scores[FC_PREFIX_STRIDE];
    size_t first = 0, end = order->n - 1;
    if (task->min_leaf > 1) spare_leaves(task, g, order, &first, &end);
    if (only != ANY_CUT) {
        if (only < first || only >= end) return NO_CUT;
        first = only, end = only + 1;
    }
    sum_prefixes(task, g, order, is_pair);
    vd peaks = vd_set(-INFINITY);
    for (size_t cut = first; cut < end; cut += VD_LANES) {
        vd score = vd_sub(vd_zero(), impurity_after(task, g, cut, order->n, is_pair));
        vd n_left = vd_set((double)(int)(end - cut));
        score = vd_if_greater(n_left, vd_count(), score, vd_set(-INFINITY));
        vd_store(scores + cut, score);
        peaks = vd_max(score, peaks);
    }
    double least = -vd_largest(peaks);
    if (!(least + g->tolerance < g->best.loss)) return NO_CUT;
    while (first + 1 < end && -scores[first] > least + g->tolerance) first++;
    g->best.loss = least;
    return first;
}

/* Missing values and categories are rarer, so they share one copy of the search. */
FC_NOINLINE size_t search_other_order(const fc_tree_task *task, fc_grower *g,
                                      const bin_order *order, size_t only)
{
    return search_order(task, g, order, only, 0);
}

FC_INLINE void note_threshold(fc_grower *g, const bin_order *order, size_t cut, fc_split_kind kind,
                              int saw_missing)
{
    g->best.low = order->bins[cut], g->best.high = order->bins[cut + 1];
    g->best.kind = kind, g->best.saw_missing = saw_missing;
}

static bin_order with_missing_first(const bin_order *order)
{
    bin_order turned;
    turned.n = order->n, turned.bins[0] = FC_MISSING;
    memcpy(turned.bins + 1, order->bins, order->n - 1);
    return turned;
}

/* The missing values are the last bin, so they go right. Then they are tried as the first. */
FC_INLINE void search_numbers(const fc_tree_task *task, fc_grower *g, const bin_order *order,
                              int is_pair)
{
    const int saw_missing = order->bins[order->n - 1] == FC_MISSING;
    size_t cut = search_order(task, g, order, ANY_CUT, is_pair);
    if (cut != NO_CUT) note_threshold(g, order, cut, FC_MISSING_RIGHT, saw_missing);
    if (!saw_missing) return;
    const bin_order turned = with_missing_first(order);
    cut = search_other_order(task, g, &turned, ANY_CUT);
    if (cut == 0) note_threshold(g, order, order->n - 2, FC_MISSING_RIGHT, 1); /* its mirror */
    else if (cut != NO_CUT) note_threshold(g, &turned, cut, FC_MISSING_LEFT, 1);
}

/* By the mean of statistic present[j], which for two classes or one output puts the best
 * partition among the cuts (Fisher 1958). Shell's sort, with ties in the order of the codes. */
static void order_levels(const fc_tree_task *task, const fc_grower *g, size_t j, bin_order *order)
{
    static const size_t STEPS[] = {57, 23, 10, 4, 1};
    double means[FC_MAX_BINS];
    uint8_t *bins = order->bins;
    for (size_t i = 0; i < order->n; i++) {
        const double *bin = g->histogram + bins[i] * count_statistics(task);
        double weight = 0;
        for (size_t k = has_classes(task) ? 0 : task->n_outputs; k < g->n_present; k++)
            weight += bin[g->present[k]];
        means[bins[i]] = bin[g->present[j]] / weight;
    }
    for (size_t s = 0; s < sizeof STEPS / sizeof *STEPS; s++)
        for (size_t step = STEPS[s], i = step; i < order->n; i++) {
            size_t place = i;
            uint8_t moved = bins[i];
            for (; place >= step; place -= step) {
                uint8_t other = bins[place - step];
                if (means[other] == means[moved] ? other < moved : means[other] < means[moved])
                    break;
                bins[place] = other;
            }
            bins[place] = moved;
        }
}

/* The class of the next most weight after number `last`, or the output of the next most
 * variance. With `last` = n, the first of them. */
static size_t next_heaviest(const double *masses, size_t n, size_t last)
{
    size_t next = n;
    for (size_t j = 0; j < n; j++) {
        int is_later = last == n || masses[j] < masses[last]
                       || (masses[j] == masses[last] && j > last);
        if (is_later && (next == n || masses[j] > masses[next])) next = j;
    }
    return next;
}

FC_INLINE int set_holds(const uint8_t *set, size_t code) { return set[code / 8] >> code % 8 & 1; }

static void note_levels(fc_tree_split *best, const bin_order *order, size_t cut)
{
    memset(best->left, 0, FC_SET_BYTES), memset(best->right, 0, FC_SET_BYTES);
    for (size_t i = 0; i < order->n; i++)
        (i <= cut ? best->left : best->right)[order->bins[i] / 8] |=
            (uint8_t)(1u << order->bins[i] % 8);
    best->kind = FC_LEVEL_SET;
    best->saw_missing = set_holds(best->left, FC_MISSING) | set_holds(best->right, FC_MISSING);
}

/* Parting all of k levels that mean nothing removes (k - 1) / (n - 1) of the impurity of n
 * samples, as in the adjusted R squared. A threshold is worth about one such share. */
static double chance_gain(const fc_tree_task *task, const fc_grower *g, size_t n_levels)
{
    double impurity = g->impurity;
    if (task->criterion == FC_DEVIANCE) { /* which is about variance / (2 mean) */
        impurity = 0;
        for (size_t k = 0; k < task->n_outputs; k++)
            if (g->totals[k] > 0) impurity += g->masses[k] / (2 * g->totals[k]);
    }
    return impurity * (double)(n_levels - 2) / (double)(count_samples(g->open) - 1);
}

/* Of many levels, some set always fits by chance, so it must beat the other features by a margin.
 * The best set gets 2 / pi of the chance gain. The margin is less, so that such sets still win
 * where nothing else gains: their children may then find an interaction. */
static void search_levels(const fc_tree_task *task, fc_grower *g, size_t column, bin_order *order)
{
    const int has_many = task->starts[column + 1] - task->starts[column] >= FEW_LEVELS;
    const double handicap = has_many ? HANDICAP * chance_gain(task, g, order->n) : 0;
    const size_t n = has_classes(task) ? g->n_present : task->n_outputs;
    const size_t n_orders = g->n_present == 2 ? 1 : min_size(n, MAX_LEVEL_ORDERS);
    for (size_t t = 0, j = n; t < n_orders && (j = next_heaviest(g->masses, n, j)) < n; t++) {
        order_levels(task, g, j, order);
        const double to_beat = g->best.loss;
        g->best.loss -= handicap;
        size_t cut = search_other_order(task, g, order, ANY_CUT);
        g->best.loss = cut == NO_CUT ? to_beat : g->best.loss + handicap;
        if (cut != NO_CUT) note_levels(&g->best, order, cut);
    }
}

#endif
