/* The gradient of a turned first layer, for its inputs before their scales.
 *
 * That of bin b is the sum of the deltas of the rows in later bins, and of f times those of its
 * own rows, less its share of all the deltas. The rows are listed by bin, so that these sums
 * stay in registers and each weight's gradient is written once. */
#ifndef FC_LOOKUP_GRADIENT_H
#define FC_LOOKUP_GRADIENT_H

#include "span.h"

static void list_rows(const fc_lookup_column *column, const span *s)
{
    const int32_t *entries = s->entries + column->column * s->column_step;
    int32_t *restrict heads = s->heads, *restrict links = s->links;
    for (size_t e = 0; e < column->size + 2; e++) heads[e] = -1;
    for (int32_t i = (int32_t)s->n_rows; i-- > 0;) {
        links[i] = heads[entries[i]];
        heads[entries[i]] = i;
    }
}

FC_INLINE void add_listed(const size_t vectors, const span *s, const float *deltas, size_t entry,
                          vf *sum)
{
    for (int32_t i = s->heads[entry]; i >= 0; i = s->links[i]) {
        const float *row = deltas + (size_t)i * s->sums_step;
        EACH_VECTOR sum[j] = vf_add(sum[j], vf_load(row + j * VF_LANES));
    }
}

FC_INLINE void store_sums(const size_t vectors, const vf *sum, int adds, float *to)
{
    if (adds) {
        EACH_VECTOR vf_store(to + j * VF_LANES, vf_add(sum[j], vf_load(to + j * VF_LANES)));
    } else {
        EACH_VECTOR vf_store(to + j * VF_LANES, sum[j]);
    }
}

/* Where a column's gradient goes. The pointers start at the slice. */
typedef struct {
    const int32_t *inputs;
    const float *shares, *fractions;
    const float *deltas, *totals; /* of each row, and summed over the rows */
    float *gradient;
    size_t size, stride;
    int adds;
} column_sums;

FC_INLINE void bins_gradient(const size_t vectors, column_sums c, span s)
{
    vf later[SLICE], own[SLICE] = {0};
    EACH_VECTOR later[j] = vf_zero();
    add_listed(vectors, &s, c.deltas, c.size, later);
    for (size_t b = c.size; b-- > 0;) {
        const vf share = vf_set(c.shares[b]);
        EACH_VECTOR own[j] = vf_fnma(share, vf_load(c.totals + j * VF_LANES), later[j]);
        for (int32_t i = s.heads[b]; i >= 0; i = s.links[i]) {
            const vf f = vf_set(c.fractions[i]);
            EACH_VECTOR {
                const vf delta = vf_load(c.deltas + (size_t)i * s.sums_step + j * VF_LANES);
                own[j] = vf_fma(f, delta, own[j]);
                later[j] = vf_add(later[j], delta);
            }
        }
        if (c.inputs[b] >= 0)
            store_sums(vectors, own, c.adds, c.gradient + (size_t)c.inputs[b] * c.stride);
    }
}

FC_INLINE void indicators_gradient(const size_t vectors, column_sums c, span s)
{
    vf own[SLICE] = {0};
    vf less[SLICE] = {0}; /* minus the deltas of the rows that are not blank */
    EACH_VECTOR less[j] = vf_negate(vf_load(c.totals + j * VF_LANES));
    add_listed(vectors, &s, c.deltas, c.size + 1, less);
    for (size_t e = 0; e < c.size; e++) {
        if (c.inputs[e] < 0) continue;
        EACH_VECTOR own[j] = vf_mul(vf_set(c.shares[e]), less[j]);
        add_listed(vectors, &s, c.deltas, e, own);
        store_sums(vectors, own, c.adds, c.gradient + (size_t)c.inputs[e] * c.stride);
    }
}

FC_NOINLINE void column_gradient(const fc_network *net, const fc_lookup *l,
                                 const fc_lookup_column *column, slice part, const span *s,
                                 int adds, float *gradient)
{
    const column_sums c = {
        .inputs = l->inputs + column->first,
        .shares = l->shares + column->first,
        .fractions = s->fractions + column->column * s->column_step,
        .deltas = s->sums + part.first,
        .totals = s->plain_table + (count_plain(l) - 1) * s->sums_step + part.first,
        .gradient = gradient + part.first,
        .size = column->size, .stride = net->layers->stride, .adds = adds,
    };
#define SUM(n)                          \
    if (is_category(l, column))         \
        indicators_gradient(n, c, *s);  \
    else                                \
        bins_gradient(n, c, *s)
    WITH_VECTORS(part.vectors, SUM)
#undef SUM
}

/* From the deltas in s->sums to the flat gradient, which is set or, if `adds`, added to. */
static void turned_gradient(const fc_network *net, const fc_lookup *l, const span *s, int adds,
                            float *gradient)
{
    const size_t n_plain = count_plain(l), stride = net->layers->stride;
    multiply(&(product){
        .m = n_plain, .n = stride, .k = s->n_rows,
        .a = s->plain, .a_row_step = 1, .a_column_step = s->plain_step,
        .b = s->sums, .b_step = s->sums_step,
        .c = s->plain_table, .c_step = s->sums_step,
    });
    for (size_t e = 0; e < n_plain; e++) {
        const size_t at = e + 1 < n_plain ? (size_t)l->inputs[e] * stride : net->layers->biases;
        for (size_t j = 0; j < stride; j += VF_LANES) {
            const vf sum = vf_load(s->plain_table + e * s->sums_step + j);
            store_sums(1, &sum, adds, gradient + at + j);
        }
    }
    for (const fc_lookup_column *c = l->columns; c < l->columns + l->n_columns; c++) {
        list_rows(c, s);
        EACH_SLICE(part) column_gradient(net, l, c, part, s, adds, gradient);
    }
}

#endif
