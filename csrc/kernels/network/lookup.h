/* The first layer on compact rows. It leaves its net inputs in a span, row by row, and takes
 * its deltas from there; the layers above work on blocks as ever. */
#ifndef FC_LOOKUP_H
#define FC_LOOKUP_H

#include "lookup/gradient.h"
#include "lookup/single.h"
#include "lookup/tables.h"

static void look_up_weights(const fc_network *net, const fc_lookup *l, const float *parameters,
                            row_range rows, span *s)
{
    gather_span(l, rows, s);
    if (net->is_turned)
        sums_from_weights(net, l, parameters, s);
    else
        single_from_weights(net, l, parameters, s);
}

static void lookup_gradient(const fc_network *net, const fc_lookup *l, const span *s, int adds,
                            float *gradient)
{
    if (net->is_turned)
        turned_gradient(net, l, s, adds, gradient);
    else
        single_gradient(net, l, s, adds, gradient);
}

static size_t table_size(const fc_network *net, const fc_lookup *l)
{
    return l->n_entries * sums_step(net) + count_plain(l);
}

static void tabulate(const fc_network *net, const fc_lookup *l, const float *parameters,
                     float *table)
{
    float_mode mode = flush_denormals();
    if (net->is_turned)
        tabulate_turned(net, l, parameters, table);
    else
        tabulate_single(net, l, parameters, table);
    set_float_mode(mode);
}

/* The span has been gathered. */
static void look_up_table(const fc_network *net, const fc_lookup *l, const float *table,
                          const span *s)
{
    if (net->is_turned)
        sums_from_table(net, l, table, s);
    else
        single_from_table(l, table, s);
}

/* From b->sums to the first layer's outputs, which are 0 past the last row. */
static void take_sums(const fc_network *net, size_t n_rows, const block *b)
{
    float *z = outputs_of(b, net->n_features);
    if (net->is_turned)
        transpose(b->sums, sums_step(net), n_rows, net->layers->n_outputs, z, b->step);
    else
        copy_floats(b->sums, n_rows, z);
}

static void return_deltas(const fc_network *net, size_t n_rows, const block *b)
{
    const float *deltas = deltas_of(net, b, net->n_features);
    if (net->is_turned)
        transpose(deltas, b->step, net->layers->n_outputs, n_rows, b->sums, sums_step(net));
    else
        copy_floats(deltas, n_rows, b->sums);
}

#endif
