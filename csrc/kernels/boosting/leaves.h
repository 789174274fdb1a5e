/* The leaves that rows fall in, a vector of bytes at a time, and what goes in and out of them. */
#ifndef FC_BOOSTING_LEAVES_H
#define FC_BOOSTING_LEAVES_H

#include "row_lists.h"

#define WALKED_VECTORS 4 /* that share the loading of a test */
#define WALKED_ROWS (WALKED_VECTORS * VB_LANES)
#define BYTE_LEVELS 8    /* whose nodes a byte can number */
#define FEW_ROWS 8       /* below which a row goes through all the trees before the next does */
#define PREDICTED_ROWS 1024 /* whose codes and scores stay in the cache from tree to tree */

/* next = 2 nodes + whether the rows go right. */
FC_INLINE void descend(fc_test test, const uint8_t *codes, size_t stride, const vb *nodes, vb *next)
{
    const uint8_t *column = codes + (size_t)test.column * stride;
    const vb low = vb_set((uint8_t)test.low), span = vb_set((uint8_t)(test.high - test.low));
    UNROLLED for (size_t v = 0; v < WALKED_VECTORS; v++) {
        vb offsets = vb_sub(vb_load(column + v * VB_LANES), low);
        next[v] = vb_count_at_most(vb_add(nodes[v], nodes[v]), offsets, span);
    }
}

/* Every row takes the test of every node of the level, and keeps the result of its own. */
FC_INLINE void descend_by_node(const fc_test *tests, size_t n_nodes, const uint8_t *codes,
                               size_t stride, vb *nodes)
{
    vb kept[WALKED_VECTORS], next[WALKED_VECTORS];
    descend(tests[0], codes, stride, nodes, kept);
    for (size_t node = 1; node < n_nodes; node++) {
        descend(tests[node], codes, stride, nodes, next);
        UNROLLED for (size_t v = 0; v < WALKED_VECTORS; v++)
            kept[v] = vb_if_equal(nodes[v], vb_set((uint8_t)node), next[v], kept[v]);
    }
    UNROLLED for (size_t v = 0; v < WALKED_VECTORS; v++) nodes[v] = kept[v];
}

/* Takes WALKED_ROWS rows down as many levels as vectors are worth it, and returns how many. */
FC_INLINE size_t walk_vectors(const fc_boosted_trees *t, const uint8_t *codes, size_t stride,
                              uint16_t *leaves)
{
    vb nodes[WALKED_VECTORS];
    UNROLLED for (size_t v = 0; v < WALKED_VECTORS; v++) nodes[v] = vb_set(0);
    size_t level = 0;
    if (t->is_symmetric)
        for (; level < min_size(t->depth, BYTE_LEVELS); level++)
            descend(t->tests[level], codes, stride, nodes, nodes);
    else
        for (size_t n = 1; level < t->depth && n <= VB_LANES; level++, n *= 2)
            descend_by_node(t->tests + n - 1, n, codes, stride, nodes);
    UNROLLED for (size_t v = 0; v < WALKED_VECTORS; v++)
        vb_store_wide(leaves + v * VB_LANES, nodes[v]);
    return level;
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
    for (size_t next = 0; next < n; next += WALKED_ROWS) {
        const size_t i = min_size(next, n - WALKED_ROWS); /* the last rows may be walked twice */
        size_t level = walk_vectors(&t, codes + i, stride, leaves + i);
        walk_singly(&t, level, codes + i, stride, WALKED_ROWS, leaves + i);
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
        size_t i = 0;
        for (; i + VF_LANES <= n; i += VF_LANES)
            vf_store(scores + i, vf_add(vf_load(scores + i), vf_look_up(values, size, leaves + i)));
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
    uint16_t leaves[2 * PREDICTED_ROWS];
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
#undef FEW_ROWS
#undef PREDICTED_ROWS

#endif
