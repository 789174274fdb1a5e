/* Rows down a tree. Many go at once and none branches, so their loads overlap. */
#ifndef FC_TREE_WALK_H
#define FC_TREE_WALK_H

#include "split.h"

#define WALKERS 128  /* rows on their way at one time */
#define WALK_TILE 4  /* rows that step together */
#define WALK_STEPS 4 /* between looks for those that have arrived */

/* `is_plain` says, as a constant, that there is no missing value, level set or column map. */
FC_INLINE uint32_t step_down(const fc_fitted_tree *tree, uint32_t place, const double *row,
                             int is_plain)
{
    const fc_node *node = tree->nodes + place;
    const uint32_t feature = node->test / 4;
    if (is_plain) return node->child + (row[feature] > node->threshold);
    const double x = row[tree->columns ? (uint32_t)tree->columns[feature] : feature];
    if (node->test & FC_LEVEL_SET) {
        const uint8_t *set = tree->level_sets + (size_t)(int32_t)node->threshold * FC_SET_BYTES;
        size_t code = x >= 0 && x < FC_MISSING ? (size_t)(int)x : FC_MISSING;
        return node->child + (uint32_t)set_holds(set, code);
    }
    return node->child + ((x > node->threshold) | ((x != x) & node->test));
}

/* Takes a tile of rows some steps on from their places so far, which are in `leaves`. */
FC_INLINE void walk_tile(const fc_fitted_tree *tree, const double *X, size_t n_columns,
                         const uint32_t *rows, const int32_t *leaves, uint32_t *places,
                         int is_plain)
{
    const double *values[WALK_TILE];
    UNROLLED for (size_t j = 0; j < WALK_TILE; j++)
        places[j] = (uint32_t)leaves[rows[j]], values[j] = X + rows[j] * n_columns;
    UNROLLED for (size_t s = 0; s < WALK_STEPS; s++)
        UNROLLED for (size_t j = 0; j < WALK_TILE; j++)
            places[j] = step_down(tree, places[j], values[j], is_plain);
}

FC_INLINE void walk_rows(const fc_fitted_tree *given, const double *X, size_t n_rows,
                         size_t n_columns, int32_t *leaves, int is_plain)
{
    const fc_fitted_tree tree = *given;
    uint32_t walking[WALKERS + WALK_TILE], places[WALK_TILE];
    for (size_t next = 0, n = 0, n_left; n > 0 || next < n_rows; n = n_left) {
        for (; n < WALKERS && next < n_rows; next++)
            walking[n++] = (uint32_t)next, leaves[next] = 0;
        /* Copies of the last row fill its tile. */
        for (size_t j = 0; j < WALK_TILE; j++) walking[n + j] = walking[n - 1];
        n_left = 0;
        for (size_t i = 0; i < n; i += WALK_TILE) {
            walk_tile(&tree, X, n_columns, walking + i, leaves, places, is_plain);
            UNROLLED for (size_t j = 0; j < WALK_TILE; j++) {
                uint32_t row = walking[i + j];
                leaves[row] = (int32_t)places[j], walking[n_left] = row;
                n_left += (tree.nodes[places[j]].child != places[j]) & (i + j < n);
            }
        }
    }
}

static void find_tree_leaves(const fc_fitted_tree *tree, const double *X, size_t n_rows,
                             size_t n_columns, int has_missing, int32_t *leaves)
{
    if (has_missing || tree->level_sets || tree->columns)
        walk_rows(tree, X, n_rows, n_columns, leaves, 0);
    else walk_rows(tree, X, n_rows, n_columns, leaves, 1);
}

FC_INLINE void add_value_rows(const int32_t *leaves, size_t n_rows, const int32_t *value_rows,
                              const double *values, size_t width, double *sums)
{
    for (size_t i = 0; i < n_rows; i++, sums += width) {
        const double *own = values + (size_t)value_rows[leaves[i]] * width;
        size_t k = 0;
        for (; k + VD_LANES <= width; k += VD_LANES)
            vd_store(sums + k, vd_add(vd_load(sums + k), vd_load(own + k)));
        for (; k < width; k++) sums[k] += own[k];
    }
}

static void add_tree_leaves(const int32_t *leaves, size_t n_rows, const int32_t *value_rows,
                            const double *values, size_t width, double *sums)
{
    if (width == 1) add_value_rows(leaves, n_rows, value_rows, values, 1, sums);
    else if (width == 2) add_value_rows(leaves, n_rows, value_rows, values, 2, sums);
    else add_value_rows(leaves, n_rows, value_rows, values, width, sums);
}

#endif
