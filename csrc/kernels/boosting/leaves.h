/* The leaves that rows fall in, a vector of bytes at a time, and what goes in and out of them. */
#ifndef FC_BOOSTING_LEAVES_H
#define FC_BOOSTING_LEAVES_H

#include "row_lists.h"

#define WALKED_VECTORS 4 /* that share the loading of a test */
#define WALKED_ROWS (WALKED_VECTORS * VB_LANES)
#define BYTE_LEVELS 8    /* whose nodes a byte can number */
#define MOST_NODES (1 << BYTE_LEVELS)
#define FEW_ROWS 8       /* below which a row goes through all the trees before the next does */
#define PREDICTED_ROWS 1024 /* whose codes and scores stay in the cache from tree to tree */

/* The tests of the levels that vectors walk, from place 1 on. So the n nodes of a level
 * have the places n to 2 n - 1, unless the tree is symmetric. */
typedef struct {
    size_t n_levels;
    const uint8_t *columns[MOST_NODES];
    uint8_t lows[MOST_NODES], spans[MOST_NODES];
} top_levels;

FC_INLINE void lay_out_tests(const fc_boosted_trees *t, const uint8_t *codes, size_t stride,
                             top_levels *top)
{
    top->n_levels = min_size(t->depth, t->is_symmetric ? BYTE_LEVELS : VB_NODE_LEVELS);
    const size_t n_tests = t->is_symmetric ? top->n_levels : ((size_t)1 << top->n_levels) - 1;
    memset(top->lows, 0, 16); /* since a lookup reads as many */
    memset(top->spans, 0, 16);
    for (size_t i = 0; i < n_tests; i++) {
        const fc_test test = t->tests[i];
        top->columns[i + 1] = codes + (size_t)test.column * stride;
        top->lows[i + 1] = (uint8_t)test.low;
        top->spans[i + 1] = (uint8_t)(test.high - test.low);
    }
}

/* nodes = 2 nodes + whether the rows go right. */
FC_INLINE void descend_together(const top_levels *top, size_t test, size_t row, vb *nodes)
{
    const vb low = vb_set(top->lows[test]), span = vb_set(top->spans[test]);
    const uint8_t *column = top->columns[test] + row;
    UNROLLED for (size_t v = 0; v < WALKED_VECTORS; v++) {
        const vb offsets = vb_sub(vb_load(column + v * VB_LANES), low);
        nodes[v] = vb_count_at_most(vb_add(nodes[v], nodes[v]), offsets, span);
    }
}

/* Every row reads the column of each of the level's n nodes, and keeps that of its own. */
FC_INLINE void descend_by_node(const top_levels *top, size_t n, size_t row, vb *parents, vb *nodes)
{
    vb codes[WALKED_VECTORS], lefts[WALKED_VECTORS], parent = vb_set(0);
    UNROLLED for (size_t v = 0; v < WALKED_VECTORS; v++) {
        codes[v] = vb_set(0);
        lefts[v] = vb_add(parents[v], parents[v]);
    }
    for (size_t left = n; left < 2 * n; left += 2, parent = vb_add(parent, vb_set(1)))
        UNROLLED for (size_t v = 0; v < WALKED_VECTORS; v++) {
            const size_t at = row + v * VB_LANES;
            const vb own = vb_if_equal(nodes[v], lefts[v], vb_load(top->columns[left] + at),
                                       vb_load(top->columns[left + 1] + at));
            codes[v] = vb_if_equal(parents[v], parent, own, codes[v]);
        }
    UNROLLED for (size_t v = 0; v < WALKED_VECTORS; v++) {
        vb low = vb_set(0), span = low, places = vb_add(nodes[v], vb_set(n % 16));
        for (size_t first = n - n % 16; first < 2 * n; first += 16) {
            low = vb_add(low, vb_look_up(top->lows + first, places));
            span = vb_add(span, vb_look_up(top->spans + first, places));
            places = vb_sub(places, vb_set(16));
        }
        parents[v] = nodes[v];
        nodes[v] = vb_count_at_most(vb_add(nodes[v], nodes[v]), vb_sub(codes[v], low), span);
    }
}

/* Takes WALKED_ROWS rows through the top levels. Nodes are numbered within their level. */
FC_INLINE void walk_vectors(const top_levels *top, int is_symmetric, size_t row, uint16_t *leaves)
{
    vb parents[WALKED_VECTORS], nodes[WALKED_VECTORS];
    UNROLLED for (size_t v = 0; v < WALKED_VECTORS; v++) parents[v] = nodes[v] = vb_set(0);
    const size_t n_shared = is_symmetric ? top->n_levels : 1; /* levels that have one test */
    for (size_t level = 0; level < n_shared; level++) descend_together(top, level + 1, row, nodes);
    for (size_t level = n_shared; level < min_size(top->n_levels, VB_NODE_LEVELS); level++)
        descend_by_node(top, (size_t)1 << level, row, parents, nodes);
    UNROLLED for (size_t v = 0; v < WALKED_VECTORS; v++)
        vb_store_wide(leaves + row + v * VB_LANES, nodes[v]);
}

/* Takes n rows from their nodes at `level` to their leaves, one by one. */
FC_INLINE void walk_singly(const fc_boosted_trees *t, size_t level, const uint8_t *codes,
                           size_t stride, size_t n, uint16_t *leaves)
{
    for (; level < t->depth; level++) {
        const fc_test *tests = t->tests + (t->is_symmetric ? level : ((size_t)1 << level) - 1);
        const size_t step = !t->is_symmetric;
        for (size_t i = 0; i < n; i++) {
            const fc_test test = tests[step * leaves[i]];
            size_t side = goes_right(test, codes[(size_t)test.column * stride + i]);
            leaves[i] = (uint16_t)(2 * (size_t)leaves[i] + side);
        }
    }
}

static void find_boosted_leaves(const fc_boosted_trees *trees, const uint8_t *codes,
                                size_t stride, size_t n, uint16_t *leaves)
{
    const fc_boosted_trees t = *trees;
    if (n < WALKED_ROWS) {
        memset(leaves, 0, n * sizeof *leaves);
        walk_singly(&t, 0, codes, stride, n, leaves);
        return;
    }
    top_levels top;
    lay_out_tests(&t, codes, stride, &top);
    for (size_t next = 0; next < n; next += WALKED_ROWS) {
        const size_t i = min_size(next, n - WALKED_ROWS); /* the last rows may be walked twice */
        walk_vectors(&top, t.is_symmetric, i, leaves);
        walk_singly(&t, top.n_levels, codes + i, stride, WALKED_ROWS, leaves + i);
    }
}

static void sum_by_leaf(const fc_boosting_rows *rows, const uint16_t *leaves, double *sums)
{
    const fc_boosting_rows r = *rows;
    const size_t size = 2 * r.n_outputs + 1;
    for (size_t k = 0; k < r.n_outputs; k++) {
        const float *g = r.gradients + k * r.stride, *h = r.hessians + k * r.stride;
        const int is_last = k + 1 == r.n_outputs;
        for (size_t i = 0; i < r.n_rows; i++) {
            double *own = sums + leaves[i] * size + 2 * k;
            own[0] += g[i];
            own[1] += h[i];
            if (is_last) own[2] += r.weights[i];
        }
    }
}

static void add_leaf_values(const fc_boosted_trees *trees, const uint16_t *leaves, size_t n,
                            float *scores, size_t stride)
{
    const size_t size = (size_t)1 << trees->depth;
    for (size_t k = 0; k < trees->n_outputs; k++, scores += stride) {
        const float *values = trees->values + k * size;
        float_table table;
        prepare_table(&table, values, size);
        size_t i = 0;
        for (; i + 4 * VF_LANES <= n; i += 4 * VF_LANES) {
            vf found[4];
            vf_look_up(&table, leaves + i, found);
            UNROLLED for (size_t v = 0; v < 4; v++) {
                float *own = scores + i + v * VF_LANES;
                vf_store(own, vf_add(vf_load(own), found[v]));
            }
        }
        for (; i < n; i++) scores[i] += values[leaves[i]];
    }
}

/* The leaf stays in a register, so the walks of successive trees overlap. */
FC_INLINE void add_to_row(fc_boosted_trees t, const size_t n_outputs, const uint8_t *codes,
                          size_t code_stride, float *restrict scores, size_t score_stride)
{
    const size_t n_leaves = (size_t)1 << t.depth;
    for (size_t tree = 0; tree < t.n_trees; tree++, t.values += n_outputs * n_leaves) {
        size_t node = 1;
        if (t.is_symmetric) {
            for (size_t level = 0; level < t.depth; level++, t.tests++)
                node = 2 * node + goes_right(*t.tests, codes[(size_t)t.tests->column * code_stride]);
        } else {
            while (node < n_leaves) {
                const fc_test test = t.tests[node - 1];
                node = 2 * node + goes_right(test, codes[(size_t)test.column * code_stride]);
            }
            t.tests += n_leaves - 1;
        }
        for (size_t k = 0; k < n_outputs; k++)
            scores[k * score_stride] += t.values[k * n_leaves + node - n_leaves];
    }
}

static void add_boosted_trees(const fc_boosted_trees *trees, const uint8_t *codes,
                              size_t code_stride, size_t n, float *scores, size_t score_stride)
{
    const size_t n_leaves = (size_t)1 << trees->depth;
    if (n < FEW_ROWS) {
        for (size_t i = 0; i < n; i++)
            if (trees->n_outputs == 1) add_to_row(*trees, 1, codes + i, code_stride, scores + i, 0);
            else add_to_row(*trees, trees->n_outputs, codes + i, code_stride, scores + i, score_stride);
        return;
    }
    _Alignas(64) uint16_t leaves[2 * PREDICTED_ROWS];
    for (size_t first = 0, n_rows; first < n; first += n_rows) {
        /* A few last rows would be walked one by one, so they join those before them. */
        n_rows = n - first < 2 * PREDICTED_ROWS ? n - first : PREDICTED_ROWS;
        fc_boosted_trees t = *trees;
        for (size_t tree = 0; tree < t.n_trees; tree++) {
            find_boosted_leaves(&t, codes + first, code_stride, n_rows, leaves);
            add_leaf_values(&t, leaves, n_rows, scores + first, score_stride);
            t.tests += t.is_symmetric ? t.depth : n_leaves - 1;
            t.values += t.n_outputs * n_leaves;
        }
    }
}

#undef WALKED_VECTORS
#undef WALKED_ROWS
#undef BYTE_LEVELS
#undef MOST_NODES
#undef FEW_ROWS
#undef PREDICTED_ROWS

#endif
