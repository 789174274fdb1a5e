/* The gains of a node's candidate splits, with a column in each lane.
 *
 * With a = H + l2, a set of rows is worth G^2 / a, summed over the outputs, and a split gains
 * what its two sides are worth beyond their parent.
 *
 * Nothing here is fused. Two splits that part the rows alike then tie exactly, whichever side is
 * which, and every instruction set takes the same one. */
#ifndef FC_BOOSTING_GAINS_H
#define FC_BOOSTING_GAINS_H

#include "../elementary.h"

/* The parent is taken to be worth this much more, so that rounding is never a gain. */
#define PARENT_MARGIN 1.000002f

/* The bins set apart sum to `upto` less `below`, which are places in a histogram. */
typedef struct {
    const int32_t *upto, *below, *total;
} candidate_sums;

typedef struct {
    vf apart, rest;
} two_sides;

FC_INLINE vf word_at(const int32_t *sums, size_t word)
{
    return vi_to_floats(vi_load(sums + word * FC_TILE_WIDTH));
}

FC_INLINE two_sides sums_by_side(candidate_sums c, size_t word)
{
    const size_t at = word * FC_TILE_WIDTH;
    vi apart = vi_load(c.upto + at);
    if (c.below) apart = vi_sub(apart, vi_load(c.below + at));
    return (two_sides){vi_to_floats(apart), vi_to_floats(vi_sub(vi_load(c.total + at), apart))};
}

/* Over a common denominator, since the division takes longer than all the rest. */
FC_INLINE vf worth_of_sides(candidate_sums c, size_t output, vf l2)
{
    two_sides h = sums_by_side(c, 2 * output), g = sums_by_side(c, 2 * output + 1);
    vf a = vf_add(h.apart, l2), b = vf_add(h.rest, l2);
    vf apart = vf_mul(vf_mul(g.apart, g.apart), b), rest = vf_mul(vf_mul(g.rest, g.rest), a);
    return vf_div(vf_add(apart, rest), vf_mul(a, b));
}

/* The worth -v (2 G + a v) of the best value v within the rule's bounds. */
FC_INLINE vf bounded_worth(const fc_gain_rule *rule, vf g, vf h, vf *value)
{
    vf a = vf_add(h, vf_set(rule->l2));
    *value = vf_min(vf_set(rule->upper), vf_max(vf_set(rule->lower), vf_div(vf_negate(g), a)));
    return vf_mul(vf_negate(*value), vf_add(vf_mul(a, *value), vf_add(g, g)));
}

/* `floor` where the values of the sides are in the wrong order. */
FC_INLINE vf monotone_worth(const fc_gain_rule *rule, candidate_sums c, vf signs, vf floor)
{
    two_sides h = sums_by_side(c, 0), g = sums_by_side(c, 1), value;
    vf worth = bounded_worth(rule, g.apart, h.apart, &value.apart);
    worth = vf_add(worth, bounded_worth(rule, g.rest, h.rest, &value.rest));
    return vf_if_greater(vf_mul(signs, value.apart), vf_mul(signs, value.rest), floor, worth);
}

FC_INLINE vf worth_of_parent(const fc_gain_rule *rule, const int32_t *total)
{
    vf worth = vf_zero(), value;
    for (size_t k = 0; k < rule->n_outputs; k++) {
        vf h = word_at(total, 2 * k), g = word_at(total, 2 * k + 1);
        worth = vf_add(worth, rule->signs ? bounded_worth(rule, g, h, &value)
                                          : vf_div(vf_mul(g, g), vf_add(h, vf_set(rule->l2))));
    }
    return vf_add(vf_mul(vf_abs(worth), vf_set(PARENT_MARGIN - 1)), worth);
}

/* `floor` where a side has too few rows. */
FC_INLINE vf if_enough_rows(const fc_gain_rule *rule, candidate_sums c, size_t word, vf worth,
                            vf floor)
{
    two_sides n = sums_by_side(c, word);
    return vf_if_greater(vf_set(rule->min_count), vf_min(n.apart, n.rest), floor, worth);
}

FC_INLINE vf worth_under_rule(const fc_gain_rule *rule, candidate_sums c, size_t lane, vf floor)
{
    vf worth = vf_zero();
    if (rule->signs)
        worth = monotone_worth(rule, c, vf_load(rule->signs + lane), floor);
    else
        for (size_t k = 0; k < rule->n_outputs; k++)
            worth = vf_add(worth, worth_of_sides(c, k, vf_set(rule->l2)));
    return if_enough_rows(rule, c, rule->count_word, worth, floor);
}

/* The plain case has one pair in a cell, and no signs. */
FC_INLINE void add_lane_gains(const fc_tile t, const fc_gain_rule rule, const int32_t *histogram,
                              const fc_scan scan, size_t first, size_t end, float *gains,
                              const int is_plain, const int counts_rows)
{
    const size_t step = (is_plain ? 2 : t.cell_size) * FC_TILE_WIDTH;
    for (size_t lane = 0; lane < t.n_columns; lane += VF_LANES) {
        const int32_t *sums = histogram + lane;
        int32_t total[2 * FC_TILE_WIDTH]; /* a copy, which the stores below cannot alias */
        candidate_sums c = {.total = sums + t.n_bins * step};
        const vf parent = worth_of_parent(&rule, c.total);
        if (is_plain) {
            vi_store(total, vi_load(c.total));
            vi_store(total + FC_TILE_WIDTH, vi_load(c.total + FC_TILE_WIDTH));
            c.total = total;
        }
        for (size_t b = first; b < end; b++) {
            float *gain = gains + (b - first) * FC_TILE_WIDTH + lane;
            c.upto = sums + (b + 1) * step;
            c.below = scan == FC_UP_TO ? NULL : sums + (scan == FC_SINGLE_BIN ? b : 1) * step;
            vf worth = is_plain ? worth_of_sides(c, 0, vf_set(rule.l2))
                                : worth_under_rule(&rule, c, lane, parent);
            if (is_plain && counts_rows) worth = if_enough_rows(&rule, c, 0, worth, parent);
            vf_store(gain, vf_add(vf_load(gain), vf_max(vf_zero(), vf_sub(worth, parent))));
        }
    }
}

static void add_gains(const fc_tile *tile, const fc_gain_rule *rule, const int32_t *histogram,
                      fc_scan scan, size_t first, size_t end, float *gains)
{
    /* A side with no rows needs no test, since the other is worth just the parent. */
    const int counts_rows = rule->min_count > 1;
    if (tile->cell_size > 2 || rule->signs)
        add_lane_gains(*tile, *rule, histogram, scan, first, end, gains, 0, 1);
    else if (scan != FC_UP_TO)
        add_lane_gains(*tile, *rule, histogram, scan, first, end, gains, 1, counts_rows);
    else if (counts_rows)
        add_lane_gains(*tile, *rule, histogram, FC_UP_TO, first, end, gains, 1, 1);
    else
        add_lane_gains(*tile, *rule, histogram, FC_UP_TO, first, end, gains, 1, 0);
}

static void take_best_gains(const fc_tile *tile, float *gains, float *best, float *candidates)
{
    const size_t n_bins = tile->n_bins;
    for (size_t lane = 0; lane < tile->n_columns; lane += VF_LANES) {
        vf top = vf_zero(), found = vf_zero(), candidate = vf_zero();
        for (size_t b = 0; b < n_bins; b++, candidate = vf_add(candidate, vf_set(1))) {
            vf gain = vf_load(gains + b * FC_TILE_WIDTH + lane);
            found = vf_if_greater(gain, top, candidate, found);
            top = vf_max(top, gain);
            vf_store(gains + b * FC_TILE_WIDTH + lane, vf_zero());
        }
        vf_store(best + lane, top);
        vf_store(candidates + lane, found);
    }
}

#undef PARENT_MARGIN

#endif
