/* Reading one row of inputs, however it is stored. */
#ifndef FC_ROWS_H
#define FC_ROWS_H

#include <string.h>

#include "../elementary.h"

#define PREFETCHED_BYTES 4096
#define CACHED_COLUMNS (1 << 17) /* whose weights for one unit fit in the second-level cache */

/* The rows of a block: list[0 ... n - 1], or without a list first ... first + n - 1. */
typedef struct {
    const int32_t *list;
    size_t first, n;
} row_range;

FC_INLINE size_t row_at(row_range rows, size_t i)
{
    return rows.list ? (size_t)rows.list[i] : rows.first + i;
}

typedef struct {
    const int32_t *columns;
    const float *values;
    size_t n;
} sparse_row;

FC_INLINE sparse_row sparse_row_at(const fc_inputs *inputs, size_t row)
{
    const int64_t *ends = inputs->row_starts + row;
    return (sparse_row){inputs->columns + ends[0], (const float *)inputs->values + ends[0],
                        (size_t)(ends[1] - ends[0])};
}

FC_INLINE void prefetch_sparse_row(sparse_row x)
{
    for (size_t i = 0; i < min_size(x.n, 256); i += 16) {
        prefetch(x.columns + i);
        prefetch(x.values + i);
    }
}

FC_INLINE const char *row_address(const fc_inputs *inputs, size_t row)
{
    return inputs->values + (ptrdiff_t)row * inputs->row_step;
}

FC_INLINE int is_packed(const fc_inputs *inputs)
{
    return inputs->column_step == sizeof(float) && !inputs->is_double && !inputs->features;
}

FC_NOINLINE void load_scattered_row(const fc_inputs *inputs, size_t row, size_t n, float *to)
{
    if (inputs->row_starts) {
        const float *values = (const float *)inputs->values;
        memset(to, 0, n * sizeof *to);
        for (int64_t at = inputs->row_starts[row]; at < inputs->row_starts[row + 1]; at++)
            to[inputs->columns[at]] += values[at];
        return;
    }
    const char *from = row_address(inputs, row);
    if (inputs->is_double && inputs->column_step == sizeof(double) && !inputs->features) {
        for (size_t j = 0; j < n; j++) to[j] = (float)((const double *)from)[j];
        return;
    }
    for (size_t j = 0; j < n; j++) {
        ptrdiff_t column = inputs->features ? inputs->features[j] : (ptrdiff_t)j;
        const char *value = from + column * inputs->column_step;
        to[j] = inputs->is_double ? (float)*(const double *)value : *(const float *)value;
    }
}

/* `to` has room for whole vectors, and the padding that was zero stays so. */
FC_INLINE void load_row(const fc_inputs *inputs, size_t row, size_t n, float *to)
{
    if (!is_packed(inputs)) {
        load_scattered_row(inputs, row, n, to);
        return;
    }
    const float *from = (const float *)row_address(inputs, row);
    size_t j = 0;
    if (n >= 32 * VF_LANES) { /* long enough to repay the call */
        j = n - n % VF_LANES;
        memcpy(to, from, j * sizeof *to);
    }
    for (; j + VF_LANES <= n; j += VF_LANES) vf_store(to + j, vf_load(from + j));
    if (j < n) vf_store(to + j, vf_load_first(from + j, n - j));
}

/* The bytes of a row that are worth asking for ahead; 0 unless its values are adjacent. The
 * CPU's own prefetcher takes over within a longer row. */
FC_INLINE size_t prefetched_bytes(const fc_inputs *inputs, size_t n)
{
    if (inputs->row_starts || inputs->features || inputs->column_step <= 0) return 0;
    if (inputs->column_step > (ptrdiff_t)sizeof(double)) return 0;
    /* A masked load waits for every cache line under its vector, used or not. */
    if (is_packed(inputs)) n = round_up(n, VF_LANES);
    return min_size(n * (size_t)inputs->column_step, PREFETCHED_BYTES);
}

/* Far enough ahead to hide the memory, but not so far as to crowd the cache. */
FC_INLINE size_t rows_ahead(size_t bytes) { return PREFETCHED_BYTES / max_size(bytes, 256); }

FC_INLINE void prefetch_row(const fc_inputs *inputs, size_t row, size_t bytes)
{
    if (bytes == 0) return;
    const char *from = row_address(inputs, row);
    for (size_t at = 0; at < bytes; at += 64) prefetch(from + at);
    prefetch(from + bytes - 1);
}

/* A row's inputs and its target. */
FC_INLINE void prefetch_example(const fc_inputs *inputs, const fc_targets *targets, size_t row,
                                size_t bytes, size_t n_targets)
{
    prefetch_row(inputs, row, bytes);
    if (targets->labels)
        prefetch(targets->labels + row);
    else
        prefetch(targets->values + row * n_targets);
}

/* The targets of the outputs numbered `outputs`, on rows with these labels. */
FC_INLINE vf label_targets(const fc_network *net, const fc_targets *targets, vf labels,
                           vf outputs)
{
    vf turns_on = net->n_targets == 1 ? vf_set(1) : outputs;
    return vf_if_equal(labels, turns_on, vf_set(targets->on), vf_set(targets->off));
}

#endif
