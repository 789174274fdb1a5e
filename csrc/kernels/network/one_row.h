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

FC_INLINE void load_lone_row(const fc_network *net, const fc_inputs *inputs, size_t row, block *b)
{
    b->width = 1;
    if (!inputs->stays_sparse) load_row(inputs, row, net->n_features, b->inputs);
}

/* Up to the last layer's net inputs. A hidden layer is packed at the start of its place in the
 * block. A compact row's first layer is in b->sums. */
static void forward_lone_row(const fc_network *net, const fc_fitted *member,
                             const fc_inputs *inputs, size_t row, const block *b)
{
    const fc_fitted_layer *own = member->layers;
    float *z = outputs_of(b, net->n_features);
    sparse_row x = {.values = b->inputs, .n = net->n_features};
    if (inputs->lookup) {
        copy_floats(b->sums, net->layers->n_outputs, z);
    } else {
        if (inputs->stays_sparse) x = sparse_row_at(inputs, row);
        sum_row(net->layers->n_outputs, own->weights, own->biases, x, z);
    }
    for (size_t l = 1; l < net->n_layers; l++) {
        const fc_layer *layer = net->layers + l;
        const fc_layer packed = {.first_output = layer->first_input, .n_outputs = 1};
        block wide = *b;
        wide.width = round_up(layer->n_inputs, VF_LANES);
        activate_layer(net->hidden, &packed, &wide, NULL);
        x = (sparse_row){.values = z, .n = layer->n_inputs};
        z = outputs_of(b, layer->first_output);
        sum_row(layer->n_outputs, own[l].weights, own[l].biases, x, z);
    }
    for (size_t k = last_layer(net)->n_outputs; k-- > 0;) vf_store(z + k * b->step, vf_set(z[k]));
}

#endif
