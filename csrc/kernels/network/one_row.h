/* The layers above the first for a lone compact row, with the units in the lanes.
 *
 * A block would leave all its lanes but one idle. Each net input is the same chain of
 * multiply-adds as there, and so has the same bits. */
#ifndef FC_ONE_ROW_H
#define FC_ONE_ROW_H

#include "forward.h"

/* From b->sums to the outputs. A hidden layer is packed at the start of its place in the block. */
static void forward_lone_row(const fc_network *net, const fc_fitted *member, const block *b)
{
    float *z = outputs_of(b, net->n_features);
    copy_floats(b->sums, net->layers->n_outputs, z);
    for (size_t l = 1; l < net->n_layers; l++) {
        const fc_layer *layer = net->layers + l;
        const fc_layer packed = {.first_output = layer->first_input, .n_outputs = 1};
        block wide = *b;
        wide.width = round_up(layer->n_inputs, VF_LANES);
        activate_layer(net->hidden, &packed, &wide, NULL);
        const sparse_row x = {.values = z, .n = layer->n_inputs};
        z = outputs_of(b, layer->first_output);
        sum_row(layer->n_outputs, member->layers[l].weights, member->layers[l].biases, x, z);
    }
    for (size_t k = last_layer(net)->n_outputs; k-- > 0;) vf_store(z + k * b->step, vf_set(z[k]));
    activate_layer(net->output, last_layer(net), b, NULL);
}

#endif
