/* A first layer of one unit, by lookup. Vectors of units would be all padding, so its tables
 * hold plain numbers. tables.h and gradient.h give the equations. */
#ifndef FC_LOOKUP_SINGLE_H
#define FC_LOOKUP_SINGLE_H

#include "tables.h"

FC_INLINE float scaled_weight(const fc_network *net, const float *parameters, int32_t input)
{
    return input < 0 ? 0 : parameters[input] * input_scale(net, parameters, input);
}

static void tabulate_single_plain(const fc_network *net, const fc_lookup *l,
                                  const float *parameters, float *table)
{
    const size_t n = count_plain(l) - 1;
    for (size_t e = 0; e < n; e++) table[e] = scaled_weight(net, parameters, l->inputs[e]);
    table[n] = parameters[net->layers->biases];
}

static void tabulate_single_column(const fc_network *net, const fc_lookup *l,
                                   const fc_lookup_column *column, const float *parameters,
                                   float *restrict table)
{
    const int accumulates = !is_category(l, column);
    float centre = 0, sum = 0;
    for (size_t e = 0; e < column->size; e++) {
        const float w = scaled_weight(net, parameters, l->inputs[column->first + e]);
        centre += w * l->shares[column->first + e];
        table[e] = accumulates ? sum : w;
        sum += w;
    }
    table[column->size] = accumulates ? sum : 0;
    for (size_t e = 0; e <= column->size; e++) table[e] -= centre;
    table[column->size + 1] = 0;
}

static void tabulate_single(const fc_network *net, const fc_lookup *l, const float *parameters,
                            float *table)
{
    tabulate_single_plain(net, l, parameters, table);
    for (const fc_lookup_column *c = l->columns; c < l->columns + l->n_columns; c++)
        tabulate_single_column(net, l, c, parameters, table + c->first);
}

static void set_single_plain(const fc_lookup *l, const float *table, const span *s)
{
    const size_t n = count_plain(l), whole = n - n % VF_LANES;
    const vf last = vf_load_first(table + whole, n - whole);
    for (size_t i = 0; i < s->n_rows; i++) {
        const float *x = s->plain + i * s->plain_step;
        vf sum = whole < n ? vf_mul(last, vf_load(x + whole)) : vf_zero();
        for (size_t j = 0; j < whole; j += VF_LANES)
            sum = vf_fma(vf_load(table + j), vf_load(x + j), sum);
        s->sums[i] = vf_sum(sum);
    }
}

static void add_single_column(const fc_lookup *l, const fc_lookup_column *column,
                              const float *restrict table, const span *s)
{
    const int32_t *entries = s->entries + column->column * s->column_step;
    const float *fractions = s->fractions + column->column * s->column_step;
    float *restrict sums = s->sums;
    if (is_category(l, column)) {
        for (size_t i = 0; i < s->n_rows; i++) sums[i] += table[entries[i]];
        return;
    }
    for (size_t i = 0; i < s->n_rows; i++) {
        const float *low = table + entries[i];
        sums[i] += low[0] + fractions[i] * (low[1] - low[0]);
    }
}

static void single_from_weights(const fc_network *net, const fc_lookup *l, const float *parameters,
                                const span *s)
{
    tabulate_single_plain(net, l, parameters, s->plain_table);
    set_single_plain(l, s->plain_table, s);
    for (const fc_lookup_column *c = l->columns; c < l->columns + l->n_columns; c++) {
        tabulate_single_column(net, l, c, parameters, s->table);
        add_single_column(l, c, s->table, s);
    }
}

static void single_from_table(const fc_lookup *l, const float *table, const span *s)
{
    set_single_plain(l, table, s);
    for (const fc_lookup_column *c = l->columns; c < l->columns + l->n_columns; c++)
        add_single_column(l, c, table + c->first, s);
}

static void add_single_gradient(const fc_lookup *l, const fc_lookup_column *column, float total,
                                const span *s, float *gradient)
{
    const int32_t *entries = s->entries + column->column * s->column_step;
    const int32_t *inputs = l->inputs + column->first;
    const float *fractions = s->fractions + column->column * s->column_step;
    const float *shares = l->shares + column->first;
    const size_t size = column->size;
    float (*restrict sums)[2] = (float (*)[2])s->table; /* of the deltas, and of f times them */
    memset(sums, 0, (size + 2) * sizeof *sums);
    for (size_t i = 0; i < s->n_rows; i++) {
        sums[entries[i]][0] += s->sums[i];
        sums[entries[i]][1] += s->sums[i] * fractions[i];
    }
    const int accumulates = !is_category(l, column);
    float later = sums[size][0];
    total -= sums[size + 1][0];
    for (size_t e = size; e-- > 0; later += sums[e][0]) {
        const float own = accumulates ? later + sums[e][1] : sums[e][0];
        if (inputs[e] >= 0) gradient[inputs[e]] += own - shares[e] * total;
    }
}

static void single_gradient(const fc_network *net, const fc_lookup *l, const span *s, int adds,
                            float *gradient)
{
    const size_t n = count_plain(l) - 1;
    float *sums = s->plain_table, *bias = gradient + net->layers->biases;
    multiply(&(product){
        .m = 1, .n = round_up(n + 1, VF_LANES), .k = s->n_rows,
        .a = s->sums, .a_column_step = 1, .b = s->plain, .b_step = s->plain_step, .c = sums,
    });
    if (!adds) memset(gradient, 0, net->n_features * sizeof *gradient);
    *bias = adds ? *bias + sums[n] : sums[n];
    for (size_t e = 0; e < n; e++) gradient[l->inputs[e]] += sums[e];
    for (const fc_lookup_column *c = l->columns; c < l->columns + l->n_columns; c++)
        add_single_gradient(l, c, sums[n], s, gradient);
}

#endif
