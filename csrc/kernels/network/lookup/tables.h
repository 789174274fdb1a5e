/* The net inputs of a turned first layer: tables are made from its weights, and then read.
 *
 * The bins of a number at the place b + f are (1, ..., 1, f, 0, ..., 0), less their shares. So
 * with C_b the sum of the first b rows of weights, less that of all the rows times their shares,
 * the number adds (1 - f) C_b + f C_(b+1). */
#ifndef FC_LOOKUP_TABLES_H
#define FC_LOOKUP_TABLES_H

#include "span.h"

FC_INLINE float input_scale(const fc_network *net, const float *parameters, int32_t input)
{
    return net->scales < net->n_parameters ? parameters[net->scales + (size_t)input] : 1;
}

static void tabulate_plain(const fc_network *net, const fc_lookup *l, const float *parameters,
                           float *table)
{
    const size_t n = count_plain(l) - 1, stride = net->layers->stride, step = sums_step(net);
    for (size_t e = 0; e < n; e++) {
        const float *weights = parameters + (size_t)l->inputs[e] * stride;
        const vf scale = vf_set(input_scale(net, parameters, l->inputs[e]));
        for (size_t j = 0; j < stride; j += VF_LANES)
            vf_store(table + e * step + j, vf_mul(scale, vf_load(weights + j)));
    }
    copy_floats(parameters + net->layers->biases, stride, table + n * step);
}

/* `weights` and `table` start at the slice. */
FC_INLINE void tabulate_slice(const size_t vectors, const fc_network *net, const fc_lookup *l,
                              const fc_lookup_column *column, const float *parameters,
                              const float *weights, float *table, size_t step)
{
    const int32_t *inputs = l->inputs + column->first;
    const size_t size = column->size, stride = net->layers->stride;
    const int accumulates = !is_category(l, column);
    vf sum[SLICE];
    EACH_VECTOR sum[j] = vf_zero();
    for (size_t e = 0; e < size; e++) {
        if (inputs[e] < 0) continue;
        const float *w = weights + (size_t)inputs[e] * stride;
        const float scale = input_scale(net, parameters, inputs[e]);
        const vf share = vf_set(l->shares[column->first + e] * scale);
        EACH_VECTOR sum[j] = vf_fnma(share, vf_load(w + j * VF_LANES), sum[j]);
    }
    for (size_t e = 0; e < size; e++, table += step) {
        const int is_read = inputs[e] >= 0;
        const float *w = weights + (is_read ? (size_t)inputs[e] * stride : 0);
        const vf scale = vf_set(is_read ? input_scale(net, parameters, inputs[e]) : 0);
        EACH_VECTOR {
            const vf with = vf_fma(scale, vf_load(w + j * VF_LANES), sum[j]);
            vf_store(table + j * VF_LANES, accumulates ? sum[j] : with);
            if (accumulates) sum[j] = with;
        }
    }
    EACH_VECTOR vf_store(table + j * VF_LANES, sum[j]);
    EACH_VECTOR vf_store(table + step + j * VF_LANES, vf_zero());
}

FC_NOINLINE void tabulate_column(const fc_network *net, const fc_lookup *l,
                                 const fc_lookup_column *column, const float *parameters,
                                 slice part, float *table, size_t step)
{
#define TABULATE(n) \
    tabulate_slice(n, net, l, column, parameters, parameters + part.first, table, step)
    WITH_VECTORS(part.vectors, TABULATE)
#undef TABULATE
}

/* Columns of one kind, and the slice of their entries. */
typedef struct {
    const fc_lookup_column *first, *end;
    const float *table;
    size_t step;
} column_group;

/* The end of the group that starts at `first`. */
static const fc_lookup_column *end_of_group(const fc_lookup *l, const fc_lookup_column *first,
                                            slice part)
{
    const size_t last_entry = first->first + GROUP_FLOATS / (part.vectors * VF_LANES);
    const fc_lookup_column *end = first + 1;
    while (end < l->columns + l->n_columns && is_category(l, end) == is_category(l, first) &&
           end->first + end->size + 2 <= last_entry)
        end++;
    return end;
}

FC_INLINE void add_slice(const size_t vectors, const int interpolates, column_group g, span s,
                         float *sums)
{
    for (size_t i = 0; i < s.n_rows; i++, sums += s.sums_step) {
        vf sum[SLICE] = {0};
        EACH_VECTOR sum[j] = vf_load(sums + j * VF_LANES);
        for (const fc_lookup_column *column = g.first; column < g.end; column++) {
            const size_t at = column->column * s.column_step + i;
            const size_t entry = column->first - g.first->first + (size_t)s.entries[at];
            const float *low = g.table + entry * g.step, *high = low + g.step;
            if (interpolates) {
                const vf f = vf_set(s.fractions[at]), rest = vf_sub(vf_set(1), f);
                EACH_VECTOR sum[j] = vf_fma(rest, vf_load(low + j * VF_LANES), sum[j]);
                EACH_VECTOR sum[j] = vf_fma(f, vf_load(high + j * VF_LANES), sum[j]);
            } else {
                EACH_VECTOR sum[j] = vf_add(sum[j], vf_load(low + j * VF_LANES));
            }
        }
        EACH_VECTOR vf_store(sums + j * VF_LANES, sum[j]);
    }
}

FC_NOINLINE void add_group(const fc_lookup *l, column_group g, slice part, const span *s)
{
#define ADD(n)                                            \
    if (is_category(l, g.first))                          \
        add_slice(n, 0, g, *s, s->sums + part.first);     \
    else                                                  \
        add_slice(n, 1, g, *s, s->sums + part.first)
    WITH_VECTORS(part.vectors, ADD)
#undef ADD
}

/* Sets the span's sums to the product of some plain entries, or adds that to them. */
static void multiply_plain(const fc_network *net, const float *table, size_t first, size_t end,
                           int adds, const span *s)
{
    multiply(&(product){
        .m = s->n_rows, .n = net->layers->stride, .k = end - first,
        .a = s->plain + first, .a_row_step = s->plain_step, .a_column_step = 1,
        .b = table + first * s->sums_step, .b_step = s->sums_step,
        .c = s->sums, .c_step = s->sums_step, .start = adds ? s->sums : NULL,
    });
}

/* While the weights change, a group's table is made just before it is read, and never leaves
 * the first cache. */
static void sums_from_weights(const fc_network *net, const fc_lookup *l, const float *parameters,
                              const span *s)
{
    tabulate_plain(net, l, parameters, s->plain_table);
    multiply_plain(net, s->plain_table, 0, count_plain(l), 0, s);
    EACH_SLICE(part) {
        column_group g = {.end = l->columns, .table = s->table, .step = part.vectors * VF_LANES};
        while ((g.first = g.end) < l->columns + l->n_columns) {
            g.end = end_of_group(l, g.first, part);
            for (const fc_lookup_column *column = g.first; column < g.end; column++)
                tabulate_column(net, l, column, parameters, part,
                                s->table + (column->first - g.first->first) * g.step, g.step);
            add_group(l, g, part, s);
        }
    }
}

/* A whole table is followed by a flag for each plain entry that has a weight other than 0. A
 * member of a committee has none for the means and the jumps of the other folds. */
static void tabulate_turned(const fc_network *net, const fc_lookup *l, const float *parameters,
                            float *table)
{
    const size_t step = sums_step(net), n_plain = count_plain(l);
    float *is_used = table + l->n_entries * step;
    tabulate_plain(net, l, parameters, table);
    for (size_t e = 0; e < n_plain; e++) {
        int any = e == n_plain - 1;
        for (size_t j = 0; j < step; j++) any |= table[e * step + j] != 0;
        is_used[e] = (float)any;
    }
    for (const fc_lookup_column *c = l->columns; c < l->columns + l->n_columns; c++) {
        float *own = table + c->first * step;
        EACH_SLICE(part) tabulate_column(net, l, c, parameters, part, own + part.first, step);
    }
}

static void sums_from_table(const fc_network *net, const fc_lookup *l, const float *table,
                            const span *s)
{
    const float *is_used = table + l->n_entries * s->sums_step;
    int adds = 0;
    for (size_t first = 0, end; first < count_plain(l); first = end + 1) {
        for (end = first; end < count_plain(l) && is_used[end];) end++;
        if (end > first) multiply_plain(net, table, first, end, adds++, s);
    }
    EACH_SLICE(part) {
        column_group g = {.end = l->columns, .step = s->sums_step};
        while ((g.first = g.end) < l->columns + l->n_columns) {
            g.end = end_of_group(l, g.first, part);
            g.table = table + g.first->first * g.step + part.first;
            add_group(l, g, part, s);
        }
    }
}

#endif
