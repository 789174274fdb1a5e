/* The search of a node that has far fewer rows than its columns have bins.
 *
 * Its gain changes only at the bins that its rows are in, so those edges are its candidates.
 * Comparing every row with every edge needs no gather, and keeps a column in each lane. */
#ifndef FC_BOOSTING_FEW_ROWS_H
#define FC_BOOSTING_FEW_ROWS_H

#include <string.h>

/* Edge 0 is the missing bin. Each row's bin is put into its place among the later ones. */
FC_INLINE void sort_edges(const float *bins, size_t n, float *edges)
{
    vf_store(edges, vf_zero());
    for (size_t i = 0; i < n; i++) {
        vf carried = vf_load(bins + i * FC_TILE_WIDTH);
        for (size_t j = 1; j <= i; j++) {
            const vf edge = vf_load(edges + j * FC_TILE_WIDTH);
            vf_store(edges + j * FC_TILE_WIDTH, vf_min(edge, carried));
            carried = vf_max(edge, carried);
        }
        vf_store(edges + (i + 1) * FC_TILE_WIDTH, carried);
    }
}

/* Two words of the cells, summed up to each of the n + 1 edges. */
FC_INLINE void sum_to_edges(const float *bins, const int32_t *pairs, size_t n, const float *edges,
                            int32_t *sums, size_t step)
{
    for (size_t e = 0; e <= n; e++, sums += step) {
        const vf edge = vf_load(edges + e * FC_TILE_WIDTH);
        vi first = vi_set(0), second = vi_set(0);
        for (size_t i = 0; i < n; i++) {
            const vf bin = vf_load(bins + i * FC_TILE_WIDTH);
            first = vi_add_if_at_most(first, vi_set(pairs[2 * i]), bin, edge);
            second = vi_add_if_at_most(second, vi_set(pairs[2 * i + 1]), bin, edge);
        }
        vi_store(sums, first);
        vi_store(sums + FC_TILE_WIDTH, second);
    }
}

static void cumulate_few_rows(const fc_tile *tile, const int32_t *cells, const uint32_t *rows,
                              size_t n, float *edges, int32_t *histogram)
{
    const fc_tile t = *tile;
    const size_t step = t.cell_size * FC_TILE_WIDTH;
    float bins[FC_FEW_ROWS * FC_TILE_WIDTH];
    int32_t pairs[FC_FEW_ROWS * 2];
    for (size_t i = 0; i < n; i++) {
        const uint8_t *own = t.bins + rows[i] * t.n_columns;
        for (size_t j = 0; j < FC_TILE_WIDTH; j++) bins[i * FC_TILE_WIDTH + j] = own[j];
    }
    for (size_t lane = 0; lane < t.n_columns; lane += VF_LANES)
        sort_edges(bins + lane, n, edges + lane);
    for (size_t word = 0; word < t.cell_size; word += 2) {
        int32_t *sums = histogram + step + word * FC_TILE_WIDTH;
        for (size_t i = 0; i < n; i++)
            memcpy(pairs + 2 * i, cells + rows[i] * t.cell_size + word, 2 * sizeof *pairs);
        for (size_t lane = 0; lane < t.n_columns; lane += VF_LANES)
            sum_to_edges(bins + lane, pairs, n, edges + lane, sums + lane, step);
    }
}

/* Doubles hold the differences of floats, and their sums, all but exactly. So two splits that
 * part the rows alike still tie, by whatever steps they are reached. */
static void add_gain_steps(const fc_tile *node, const float *edges, float *gains, double *steps)
{
    const size_t n_edges = node->n_bins, n_columns = node->n_columns;
    double last[FC_TILE_WIDTH] = {0}, rises[FC_TILE_WIDTH];
    int32_t places[FC_TILE_WIDTH];
    for (size_t e = 0; e < n_edges; e++, edges += FC_TILE_WIDTH, gains += FC_TILE_WIDTH) {
        for (int32_t j = 0; j < FC_TILE_WIDTH; j++) {
            rises[j] = gains[j] - last[j];
            last[j] = gains[j];
            places[j] = (int32_t)edges[j] * FC_TILE_WIDTH + j;
        }
        memset(gains, 0, FC_TILE_WIDTH * sizeof *gains);
        for (size_t j = 0; j < n_columns; j++) steps[places[j]] += rises[j];
    }
}

static void climb_gain_steps(const fc_tile *tile, double *restrict steps, float *restrict gains)
{
    const size_t n_bins = tile->n_bins;
    double heights[FC_TILE_WIDTH] = {0};
    for (size_t b = 0; b < n_bins; b++, steps += FC_TILE_WIDTH, gains += FC_TILE_WIDTH)
        for (size_t j = 0; j < FC_TILE_WIDTH; j++) {
            heights[j] += steps[j];
            steps[j] = 0;
            gains[j] += (float)heights[j];
        }
}

#endif
