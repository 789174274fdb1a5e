/* Putting each member's own row into its lane. */
#ifndef FC_LANE_ROWS_H
#define FC_LANE_ROWS_H

#include "rows.h"

#define MAX_LANES (FC_LANE_GROUPS * VF_LANES)

/* Where the members get their rows. */
typedef struct {
    const fc_inputs *inputs[MAX_LANES];
    const int32_t *orders[MAX_LANES];
    int share_packed_rows;
    float *spare; /* for four rows of any other layout */
} lane_sources;

/* An example is its features and then its label or its targets, each for all the members. */
FC_INLINE size_t lane_example_size(const fc_network *net, size_t width)
{
    return round_up(round_up(net->n_features * width, 16) + net->n_targets * width, 16);
}

FC_INLINE float *lane_targets(const fc_network *net, float *example, const size_t width)
{
    return example + round_up(net->n_features * width, 16);
}

/* to (n x width) gets four rows of n in its first four columns. */
FC_INLINE void interleave_four(const float *const rows[4], size_t n, float *to, const size_t width)
{
    if (n < 4) {
        for (size_t j = 0; j < n; j++)
            UNROLLED for (size_t i = 0; i < 4; i++) to[j * width + i] = rows[i][j];
        return;
    }
    for (size_t j = 0; j + 4 < n; j += 4) transpose_four(rows, j, to + j * width, width);
    transpose_four(rows, n - 4, to + (n - 4) * width, width);
}

FC_NOINLINE void interleave_scattered(const fc_network *net, const lane_sources *s, size_t first,
                                      size_t at, float *to, size_t width)
{
    const float *rows[4];
    for (size_t i = 0; i < 4; i++) {
        float *row = s->spare + i * net->layers->stride;
        load_row(s->inputs[first + i], (size_t)s->orders[first + i][at], net->n_features, row);
        rows[i] = row;
    }
    interleave_four(rows, net->n_features, to, width);
}

/* Fills `example` with every member's row of step `at`. */
FC_INLINE void load_lanes(const fc_network *net, const fc_targets targets, const lane_sources *s,
                          size_t at, float *example, const size_t width)
{
    const fc_inputs shared = *s->inputs[0]; /* a copy that the stores below cannot alias */
    const size_t n_features = net->n_features, n_targets = net->n_targets;
    float *t = lane_targets(net, example, width);
    for (size_t first = 0; first < width; first += 4) {
        size_t order[4];
        const float *rows[4];
#define EACH_ROW UNROLLED for (size_t i = 0; i < 4; i++)
        EACH_ROW order[i] = (size_t)s->orders[first + i][at];
        if (targets.labels) {
            EACH_ROW t[first + i] = (float)targets.labels[order[i]];
        } else {
            EACH_ROW rows[i] = targets.values + order[i] * n_targets;
            interleave_four(rows, n_targets, t + first, width);
        }
        if (s->share_packed_rows) {
            EACH_ROW rows[i] = (const float *)row_address(&shared, order[i]);
            interleave_four(rows, n_features, example + first, width);
        } else {
            interleave_scattered(net, s, first, at, example + first, width);
        }
#undef EACH_ROW
    }
}

/* Asks the cache for the rows of step `at`. */
FC_INLINE void prefetch_lanes(const fc_network *net, const fc_targets *targets,
                              const lane_sources *s, size_t at, const size_t width)
{
    const fc_inputs inputs = *s->inputs[0];
    const size_t bytes = prefetched_bytes(&inputs, net->n_features);
    for (size_t i = 0; i < width; i++)
        prefetch_example(&inputs, targets, (size_t)s->orders[i][at], bytes, net->n_targets);
}

#endif
