/* Prediction for a single row, with the units in the lanes.
 *
 * A block would leave all its lanes but one idle. Each net input is the same chain of
 * multiply-adds as there, and so has the same bits. */
#ifndef FC_ONE_ROW_H
#define FC_ONE_ROW_H

#include "forward.h"

/* Whether forward_lone_row can take the place of a block, to read out just the outputs. */
FC_INLINE int is_lone_row(const fc_network *net, const fc_readout *readout, row_range rows)
{
    const int is_layered = net->n_layers == 1 || last_layer(net)->first_input > 0;
    return rows.n == 1 && is_layered && readout->first_unit >= last_layer(net)->first_output;
}

FC_INLINE void load_lone_row(const fc_network *net, const fc_inputs *inputs, size_t row,
                             const block *b)
{
    if (!inputs->stays_sparse) load_row(inputs, row, net->n_features, b->inputs);
}

/* Where a layer's units lie packed: at the start of its place in the block, or in b->spare if it
 * is the last. */
FC_INLINE float *packed_units(const fc_network *net, const fc_layer *layer, const block *b)
{
    return layer == last_layer(net) ? b->spare : outputs_of(b, layer->first_output);
}

/* Up to the last layer's net inputs, which go into one lane of the block. A compact row's first
 * layer is in b->sums. */
static void forward_lone_row(const fc_network *net, const fc_fitted *member,
                             const fc_inputs *inputs, size_t row, const block *b, size_t lane)
{
    const fc_fitted_layer *own = member->layers;
    float *z = packed_units(net, net->layers, b);
    sparse_row x = {.values = b->inputs, .n = net->n_features};
    if (inputs->lookup) {
        copy_floats(b->sums, net->layers->n_outputs, z);
    } else {
        if (inputs->stays_sparse) x = sparse_row_at(inputs, row);
        sum_row(net->layers->n_outputs, own->weights, own->biases, x, z);
    }
    for (size_t l = 1; l < net->n_layers; l++) {
        const fc_layer *layer = net->layers + l;
        const size_t width = round_up(layer->n_inputs, VF_LANES);
        activate_units(net->hidden, z, NULL, 1, width, width);
        x = (sparse_row){.values = z, .n = layer->n_inputs};
        z = packed_units(net, layer, b);
        sum_row(layer->n_outputs, own[l].weights, own[l].biases, x, z);
    }
    float *own_lane = outputs_of(b, last_layer(net)->first_output) + lane;
    for (size_t k = 0; k < last_layer(net)->n_outputs; k++) own_lane[k * b->step] = z[k];
}

#endif
