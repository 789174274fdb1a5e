/* A node's histogram for one tile. Rows are tallied column by column, where a cell is one
 * addition, and then turned so that the search has a column in each lane. */
#ifndef FC_BOOSTING_HISTOGRAMS_H
#define FC_BOOSTING_HISTOGRAMS_H

#include <string.h>

#define COLUMNS_AT_ONCE 4

/* A sum of h is never negative and never overflows. So where it is the low half of a 64-bit
 * integer nothing is carried into g, and one plain addition serves for the pair. */
FC_INLINE int is_first_word_low(void)
{
    const uint64_t one = 1;
    uint32_t first;
    memcpy(&first, &one, sizeof first);
    return first == 1;
}

typedef union {
    int32_t words[8];
    uint64_t pair;
} narrow_cell;

FC_INLINE narrow_cell load_cell(const int32_t *words, const size_t size)
{
    narrow_cell cell;
    memcpy(&cell, words, size * sizeof *words);
    return cell;
}

/* A cell of whole vectors is added as such. Left to itself, GCC may copy it in halves and then
 * read it whole, which stalls for ten times as long as the sum takes. */
FC_INLINE void add_cell(int32_t *tally, const int32_t *words, narrow_cell cell, const size_t size)
{
    if (size % VF_LANES == 0) {
        for (size_t k = 0; k < size; k += VF_LANES)
            vi_store(tally + k, vi_add(vi_load(tally + k), vi_load(words + k)));
        return;
    }
    narrow_cell sum = load_cell(tally, size);
    if (size == 2 && is_first_word_low())
        sum.pair += cell.pair;
    else
        for (size_t j = 0; j < size; j++) sum.words[j] += cell.words[j];
    memcpy(tally, &sum, size * sizeof *tally);
}

/* The bins are read first, or each would wait to learn that no store had changed it. */
FC_INLINE void tally_columns(const uint8_t *bins, const size_t n, const int32_t *words,
                             narrow_cell cell, const size_t size, int32_t *tallies,
                             const size_t stride)
{
    size_t places[COLUMNS_AT_ONCE];
    UNROLLED for (size_t j = 0; j < n; j++) places[j] = bins[j];
    UNROLLED for (size_t j = 0; j < n; j++)
        add_cell(tallies + j * stride + places[j] * size, words, cell, size);
}

FC_INLINE void tally_narrow(const uint8_t *bins, const size_t n_columns, const size_t stride,
                            const int32_t *cells, const size_t size, const uint16_t *rows,
                            size_t n, int32_t *tallies)
{
    for (size_t i = 0; i < n; i++) {
        const size_t row = rows[i], later = rows[i + FC_ROWS_AHEAD];
        prefetch(bins + later * n_columns);
        prefetch(cells + later * size);
        const int32_t *words = cells + row * size;
        const narrow_cell cell = load_cell(words, size); /* which no store can change */
        const uint8_t *own = bins + row * n_columns;
        size_t j = 0;
        for (; j + COLUMNS_AT_ONCE <= n_columns; j += COLUMNS_AT_ONCE)
            tally_columns(own + j, COLUMNS_AT_ONCE, words, cell, size, tallies + j * stride,
                          stride);
        for (; j < n_columns; j++)
            tally_columns(own + j, 1, words, cell, size, tallies + j * stride, stride);
    }
}

/* Most of a fit's time goes here, so each width has a loop with no test and no address to add. */
FC_INLINE void tally_pairs(const fc_tile t, const int32_t *cells, const uint16_t *rows, size_t n,
                           int32_t *tallies)
{
#define WIDTH(w) \
    case w: tally_narrow(t.bins, w, FC_PAIR_STRIDE, cells, 2, rows, n, tallies); break
    switch (t.n_columns) {
        WIDTH(1); WIDTH(2); WIDTH(3); WIDTH(4); WIDTH(5); WIDTH(6); WIDTH(7); WIDTH(8);
        WIDTH(9); WIDTH(10); WIDTH(11); WIDTH(12); WIDTH(13); WIDTH(14); WIDTH(15); WIDTH(16);
    }
#undef WIDTH
}

FC_INLINE void tally_wide(const fc_tile t, const int32_t *cells, const uint16_t *rows, size_t n,
                          int32_t *tallies)
{
    for (size_t i = 0; i < n; i++) {
        const uint8_t *bins = t.bins + rows[i] * t.n_columns;
        const int32_t *cell = cells + rows[i] * t.cell_size;
        for (size_t j = 0; j < t.n_columns; j++) {
            int32_t *tally = tallies + j * t.stride + bins[j] * t.cell_size;
            for (size_t k = 0; k < t.cell_size; k += VF_LANES)
                vi_store(tally + k, vi_add(vi_load(tally + k), vi_load(cell + k)));
        }
    }
}

static void tally_cells(const fc_tile *tile, const int32_t *cells, const uint16_t *rows, size_t n,
                        int32_t *tallies)
{
    const fc_tile t = *tile;
    if (t.cell_size == 2)
        tally_pairs(t, cells, rows, n, tallies);
    else if (t.cell_size == 4)
        tally_narrow(t.bins, t.n_columns, t.stride, cells, 4, rows, n, tallies);
    else if (t.cell_size == 8)
        tally_narrow(t.bins, t.n_columns, t.stride, cells, 8, rows, n, tallies);
    else
        tally_wide(t, cells, rows, n, tallies);
}

/* Moves a vector of each of some columns' tallies into `sums`. */
FC_INLINE void take_tallies(int32_t *tallies, size_t stride, vi sums[VF_LANES])
{
    UNROLLED for (size_t j = 0; j < VF_LANES; j++) {
        sums[j] = vi_add(sums[j], vi_load(tallies + j * stride));
        vi_store(tallies + j * stride, vi_set(0));
    }
}

/* One vector of columns. Word w of the tallies becomes word w + size of the histogram. */
FC_INLINE void cumulate_lanes(int32_t *tallies, const size_t stride, const size_t size,
                              size_t n_words, size_t n, size_t step, int32_t *histogram,
                              int32_t *parent)
{
    for (size_t w = 0; w < size; w++) vi_store(histogram + w * FC_TILE_WIDTH, vi_set(0));
    for (size_t first = 0; first < n_words; first += VF_LANES) {
        vi words[VF_LANES];
        UNROLLED for (size_t j = 0; j < VF_LANES; j++) words[j] = vi_set(0);
        for (size_t set = 0; set < n; set++)
            take_tallies(tallies + set * step + first, stride, words);
        vi_transpose(words);
        UNROLLED for (size_t j = 0; j < VF_LANES; j++) {
            const size_t before = (first + j) * FC_TILE_WIDTH, at = before + size * FC_TILE_WIDTH;
            const int is_at_hand = size == 2 && j >= 2;
            words[j] = vi_add(words[j], is_at_hand ? words[j - 2] : vi_load(histogram + before));
            vi_store(histogram + at, words[j]);
            if (parent) vi_store(parent + at, vi_sub(vi_load(parent + at), words[j]));
        }
    }
}

static void cumulate_tallies(const fc_tile *tile, int32_t *tallies, size_t n, size_t step,
                             int32_t *histogram, int32_t *parent)
{
    const fc_tile t = *tile;
    const size_t n_words = t.n_bins * t.cell_size;
    for (size_t j = 0; j < t.n_columns; j += VF_LANES) {
        int32_t *own = tallies + j * t.stride, *from = parent ? parent + j : NULL;
        if (t.cell_size == 2)
            cumulate_lanes(own, FC_PAIR_STRIDE, 2, n_words, n, step, histogram + j, from);
        else
            cumulate_lanes(own, t.stride, t.cell_size, n_words, n, step, histogram + j, from);
    }
}

#undef COLUMNS_AT_ONCE

#endif
