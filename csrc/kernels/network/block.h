/* A block of examples with one example in each lane: every array is units x examples.
 *
 * In this layout no layer needs padding, and softmax never works across lanes. */
#ifndef FC_BLOCK_H
#define FC_BLOCK_H

#include "../arrays.h"
#include "../matrix.h"
#include "rows.h"
#include "units.h"

typedef struct {
    size_t step;   /* floats from one unit to the next */
    size_t first;  /* the first unit kept: sparse inputs have no place here */
    size_t width;  /* examples in use, padded to whole vectors */
    float *inputs; /* examples x the first layer's stride; for sparse rows, x its padded units */
    float *outputs;
    float *deltas; /* of the units above the features; slopes until the backward pass */
    float *spare;
    float *sums; /* under lookup, where these examples are in their span's sums */
    float *targets, *weights, *losses;
    int drops;   /* the last forward pass used dropout */
    size_t size; /* floats in all */
} block;

FC_INLINE const fc_layer *last_layer(const fc_network *net)
{
    return net->layers + net->n_layers - 1;
}

FC_INLINE float *outputs_of(const block *b, size_t unit)
{
    return b->outputs + (unit - b->first) * b->step;
}

FC_INLINE float *deltas_of(const fc_network *net, const block *b, size_t unit)
{
    return b->deltas + (unit - net->n_features) * b->step;
}

/* The next n floats of `memory`, in whole cache lines. Without memory it only counts. */
FC_INLINE float *carve(float *memory, size_t *used, size_t n)
{
    float *part = memory ? memory + *used : NULL;
    *used += round_up(n, 16);
    return part;
}

FC_INLINE size_t padded_units(const fc_layer *layer) { return round_up(layer->n_outputs, 16); }

/* Without `inputs` the examples are dense. */
static block lay_out_block(const fc_network *net, float *memory, size_t examples, size_t step,
                           const fc_inputs *inputs, int learns)
{
    const int stays_sparse = inputs && inputs->stays_sparse;
    size_t row_size = net->layers->stride;
    if (stays_sparse) row_size = inputs->lookup ? 0 : padded_units(net->layers);
    size_t n_computed = net->n_units - net->n_features, widest = 0;
    for (size_t l = 1; l < net->n_layers; l++) widest = max_size(widest, net->layers[l].stride);
    block b = {.step = step, .first = stays_sparse ? net->n_features : 0};
    b.inputs = carve(memory, &b.size, examples * row_size);
    b.outputs = carve(memory, &b.size, (net->n_units - b.first) * step);
    if (learns) {
        b.deltas = carve(memory, &b.size, n_computed * step);
        b.spare = carve(memory, &b.size, widest * step);
        b.targets = carve(memory, &b.size, net->n_targets * step);
        b.weights = carve(memory, &b.size, step);
        b.losses = carve(memory, &b.size, step);
    } else {
        b.spare = carve(memory, &b.size, last_layer(net)->n_outputs);
    }
    return b;
}

/* Labels wait in the first row of b->targets until output_deltas expands them. */
FC_INLINE void load_target(const fc_network *net, const fc_targets *targets, size_t row,
                           const block *b, size_t example)
{
    if (targets->labels) {
        b->targets[example] = (float)targets->labels[row];
        return;
    }
    for (size_t k = 0; k < net->n_targets; k++)
        b->targets[k * b->step + example] = targets->values[row * net->n_targets + k];
}

FC_INLINE void activate_each(const fc_unit unit, float *outputs, float *slopes, size_t n,
                             size_t width, size_t step)
{
    for (size_t at = 0; at < n * step; at += step)
        for (size_t i = at; i < at + width; i += VF_LANES) {
            vf slope;
            vf_store(outputs + i, activate(unit, vf_load(outputs + i), &slope));
            if (slopes) vf_store(slopes + i, slope);
        }
}

/* Replaces n units' net inputs by their outputs; keeps the slopes unless `slopes` is NULL. */
FC_INLINE void activate_units(fc_unit unit, float *z, float *slopes, size_t n, size_t width,
                              size_t step)
{
    switch (unit) {
    case FC_LOGISTIC: activate_each(FC_LOGISTIC, z, slopes, n, width, step); break;
    case FC_TANH: activate_each(FC_TANH, z, slopes, n, width, step); break;
    case FC_RELU: activate_each(FC_RELU, z, slopes, n, width, step); break;
    case FC_SILU: activate_each(FC_SILU, z, slopes, n, width, step); break;
    case FC_EXP: activate_each(FC_EXP, z, slopes, n, width, step); break;
    case FC_IDENTITY: if (slopes) activate_each(FC_IDENTITY, z, slopes, n, width, step); break;
    case FC_SOFTMAX:
        for (size_t i = 0; i < width; i += VF_LANES) softmax_lanes_float(z + i, n, step);
    }
}

FC_INLINE void activate_layer(fc_unit unit, const fc_layer *layer, const block *b, float *slopes)
{
    float *z = outputs_of(b, layer->first_output);
    activate_units(unit, z, slopes, layer->n_outputs, b->width, b->step);
}

#endif
