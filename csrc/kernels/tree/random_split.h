/* One split of a feature, drawn at random, as in extremely randomised trees (Geurts, Ernst and
 * Wehenkel 2006). It is kept if it beats the best so far. */
#ifndef FC_TREE_RANDOM_SPLIT_H
#define FC_TREE_RANDOM_SPLIT_H

#include "../random.h"
#include "split.h"

FC_INLINE size_t draw_below(fc_grower *g, size_t n)
{
    const uint32_t bits = (uint32_t)(next_random(&g->random) >> 32);
    return below((uint32_t)n, bits, &g->random);
}

/* Every edge of a bin between the node's least and greatest values is as likely. Missing values
 * take either side, and one more edge, above all the values, sets them apart. */
static void try_random_threshold(const fc_tree_task *task, fc_grower *g, const bin_order *order)
{
    const int saw_missing = order->bins[order->n - 1] == FC_MISSING;
    const size_t lowest = order->bins[0], highest = order->bins[order->n - 1 - saw_missing];
    const size_t edge = lowest + draw_below(g, highest - lowest + saw_missing);
    size_t cut = 0;
    while (order->bins[cut + 1] <= edge) cut++;
    fc_split_kind kind = FC_MISSING_RIGHT;
    if (saw_missing && edge < highest && draw_below(g, 2)) {
        const bin_order turned = with_missing_first(order);
        kind = FC_MISSING_LEFT, cut = search_other_order(task, g, &turned, cut + 1);
    } else {
        cut = search_other_order(task, g, order, cut);
    }
    if (cut == NO_CUT) return;
    g->best.low = edge, g->best.high = edge < highest ? edge + 1 : FC_MISSING;
    g->best.kind = kind, g->best.saw_missing = saw_missing;
}

/* The levels are shuffled, and then cut anywhere. */
static void try_random_levels(const fc_tree_task *task, fc_grower *g, bin_order *order)
{
    for (size_t i = order->n - 1; i > 0; i--) {
        const size_t other = draw_below(g, i + 1);
        const uint8_t moved = order->bins[other];
        order->bins[other] = order->bins[i], order->bins[i] = moved;
    }
    const size_t cut = search_other_order(task, g, order, draw_below(g, order->n - 1));
    if (cut != NO_CUT) note_levels(&g->best, order, cut);
}

#endif
