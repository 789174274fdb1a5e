/* The layers above the first for one compact row, with the units in the lanes.
 *
 * A block would leave all its lanes but one idle. Each net input is the same chain of
 * multiply-adds as there, and so has the same bits. */
#ifndef FC_ONE_ROW_H
#define FC_ONE_ROW_H

#include "forward.h"

/* z = biases + x weights, for some vectors of units, of which the last has `tail` units. */
FC_INLINE void lone_slice(const size_t vectors, const fc_layer *layer, const fc_fitted_layer *own,
                         size_t first, size_t tail, const float *x, float *z)
{
#define LOAD(from) \
    (j + 1 < vectors ? vf_load((from) + j * VF_LANES) : vf_load_first((from) + j * VF_LANES, tail))
    vf sum[SLICE];
    const float *weights = own->weights + first;
    EACH_VECTOR sum[j] = LOAD(own->biases + first);
    for (size_t k = 0; k < layer->n_inputs; k++, weights += layer->n_outputs) {
        const vf input = vf_set(x[k]);
        EACH_VECTOR sum[j] = vf_fma(LOAD(weights), input, sum[j]);
    }
    EACH_VECTOR vf_store(z + first + j * VF_LANES, sum[j]);
#undef LOAD
}

static void lone_net_inputs(const fc_layer *layer, const fc_fitted_layer *own, const float *x,
                           float *z)
{
    for (size_t first = 0; first < layer->n_outputs; first += SLICE * VF_LANES) {
        const size_t n = min_size(SLICE * VF_LANES, layer->n_outputs - first);
#define LONE_SLICE(vectors) lone_slice(vectors, layer, own, first, (n - 1) % VF_LANES + 1, x, z)
        WITH_VECTORS((n + VF_LANES - 1) / VF_LANES, LONE_SLICE)
#undef LONE_SLICE
    }
}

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
        const float *x = z;
        lone_net_inputs(layer, member->layers + l, x, z = outputs_of(b, layer->first_output));
    }
    for (size_t k = last_layer(net)->n_outputs; k-- > 0;) vf_store(z + k * b->step, vf_set(z[k]));
    activate_layer(net->output, last_layer(net), b, NULL);
}

#endif
