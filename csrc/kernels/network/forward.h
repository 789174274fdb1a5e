/* The forward pass of one network over a block of rows. */
#ifndef FC_FORWARD_H
#define FC_FORWARD_H

#include "../random.h"
#include "block.h"
#include "lookup.h"
#include "row_sums.h"

/* A layer's parameters in either layout: flat while it trains, or fitted. */
typedef struct {
    const float *weights, *biases;
    size_t output_step, input_step;
} layer_view;

FC_INLINE layer_view flat_view(const fc_network *net, const fc_layer *layer,
                               const float *parameters)
{
    const float *weights = parameters + layer->weights, *biases = parameters + layer->biases;
    if (net->is_turned && layer == net->layers)
        return (layer_view){weights, biases, 1, layer->stride};
    return (layer_view){weights, biases, layer->stride, 1};
}

/* An odd number of cache lines from unit to unit spreads a column over all cache sets. */
static block row_block(const fc_network *net, const fc_inputs *inputs, fc_work work, int learns)
{
    return lay_out_block(net, work.memory, work.block_rows, work.block_rows | 16, inputs, learns);
}

static size_t block_work(const fc_network *net, const fc_inputs *inputs, size_t block_rows,
                         int learns)
{
    /* Predictions are summed in doubles: one for each unit read out, and a row's scale. */
    size_t sums = learns ? 0 : 2 * (net->n_units - net->n_features + 1) * block_rows;
    const fc_work work = {NULL, block_rows};
    const block b = row_block(net, inputs, work, learns);
    return b.size + (inputs->lookup ? span_after(net, inputs->lookup, &b, work).size : 0) + sums;
}

static void load_inputs(const fc_network *net, const fc_inputs *inputs, row_range rows, block *b)
{
    b->width = round_up(rows.n, VF_LANES);
    if (inputs->stays_sparse) return;
    const fc_inputs source = *inputs; /* a copy that the stores below cannot alias */
    const size_t n_features = net->n_features, stride = net->layers->stride;
    const size_t bytes = rows.list ? prefetched_bytes(inputs, n_features) : 0;
    const size_t ahead = rows_ahead(bytes);
    for (size_t i = 0; i < rows.n; i++) {
        if (i + ahead < rows.n) prefetch_row(&source, row_at(rows, i + ahead), bytes);
        load_row(&source, row_at(rows, i), n_features, b->inputs + i * stride);
    }
    transpose(b->inputs, stride, rows.n, n_features, b->outputs, b->step);
}

/* One unit's net input for a sparse row. Its weights lie all over the memory, so those of the
 * next row are asked for meanwhile. */
FC_INLINE float unit_sum(const float *weights, float sum, sparse_row x, sparse_row next)
{
    for (size_t k = 0; k < x.n; k++) {
        if (k < next.n) prefetch(weights + next.columns[k]);
        sum = float_fma(weights[x.columns[k]], x.values[k], sum);
    }
    return sum;
}

/* For weights that are units x inputs. */
static void sparse_sums_by_unit(const fc_layer *layer, layer_view view, const fc_inputs *inputs,
                                row_range rows, const block *b)
{
    const size_t n_ahead = layer->n_inputs > CACHED_COLUMNS ? rows.n - 1 : 0;
    for (size_t j = 0; j < layer->n_outputs; j++) {
        const float *weights = view.weights + j * view.output_step;
        float *z = outputs_of(b, layer->first_output + j);
        for (size_t i = 0; i < rows.n; i++) {
            sparse_row next = {0};
            if (i < n_ahead) next = sparse_row_at(inputs, row_at(rows, i + 1));
            z[i] = unit_sum(weights, view.biases[j], sparse_row_at(inputs, row_at(rows, i)), next);
        }
        for (size_t i = rows.n; i < b->width; i++) z[i] = view.biases[j];
    }
}

/* The same sums in the same order as the dense product, less the zeros. */
static void sparse_net_inputs(const fc_layer *layer, layer_view view, const fc_inputs *inputs,
                              row_range rows, const block *b)
{
    if (view.input_step == 1) {
        sparse_sums_by_unit(layer, view, inputs, rows, b);
        return;
    }
    const size_t n_units = layer->n_outputs, step = padded_units(layer);
    for (size_t i = 0; i < rows.n; i++) {
        if (i + 2 < rows.n) prefetch_sparse_row(sparse_row_at(inputs, row_at(rows, i + 2)));
        sum_row(n_units, view.weights, view.biases, sparse_row_at(inputs, row_at(rows, i)),
                b->inputs + i * step);
    }
    transpose(b->inputs, step, rows.n, n_units, outputs_of(b, layer->first_output), b->step);
}

/* A layer's outputs as `unit`s; FC_IDENTITY leaves its net inputs. */
FC_INLINE void forward_layer(const fc_network *net, const fc_layer *layer, layer_view view,
                             fc_unit unit, const fc_inputs *inputs, row_range rows, const block *b,
                             float *slopes)
{
    if (layer == net->layers && inputs->lookup) {
        take_sums(net, rows.n, b);
    } else if (layer->first_input < b->first) {
        sparse_net_inputs(layer, view, inputs, rows, b);
    } else {
        int rectify = unit == FC_RELU && !slopes;
        multiply(&(product){
            .m = layer->n_outputs, .n = b->width, .k = layer->n_inputs,
            .a = view.weights, .a_row_step = view.output_step, .a_column_step = view.input_step,
            .b = outputs_of(b, layer->first_input), .b_step = b->step,
            .c = outputs_of(b, layer->first_output), .c_step = b->step,
            .row_start = view.biases, .rectify = rectify,
        });
        if (rectify) return;
    }
    activate_layer(unit, layer, b, slopes);
}

/* MurmurHash3's finaliser. Hashing a counter, unlike a generator, runs in vectors. */
FC_INLINE uint32_t scramble(uint32_t bits)
{
    bits = (bits ^ bits >> 16) * 0x85EBCA6Bu;
    bits = (bits ^ bits >> 13) * 0xC2B2AE35u;
    return bits ^ bits >> 16;
}

/* Silences each output with chance `dropout` and scales the others to keep the mean. */
static void drop_units(const fc_layer *layer, float dropout, uint64_t *random, const block *b,
                       float *slopes)
{
    const vf threshold = vf_set((float)(int32_t)(dropout * 0x1p24f));
    const vf scale = vf_set(1 / (1 - dropout));
    const uint32_t width = (uint32_t)b->width;
    float *restrict draws = b->losses; /* free until the outputs are scored */
    for (size_t j = 0; j < layer->n_outputs; j++) {
        uint32_t key = (uint32_t)next_random(random);
        float *output = outputs_of(b, layer->first_output + j), *slope = slopes + j * b->step;
        /* With the choice in the same loop, GCC leaves it scalar unless the CPU has masks. */
        for (uint32_t i = 0; i < width; i++) draws[i] = (float)(int32_t)(scramble(key + i) >> 8);
        for (size_t i = 0; i < width; i += VF_LANES) {
            const vf factor = vf_if_greater(threshold, vf_load(draws + i), vf_zero(), scale);
            vf_store(output + i, vf_mul(vf_load(output + i), factor));
            vf_store(slope + i, vf_mul(vf_load(slope + i), factor));
        }
    }
}

static void scale_inputs(const fc_network *net, const float *scales, const block *b)
{
    for (size_t j = 0; j < net->n_features; j++) {
        float *x = outputs_of(b, j);
        for (size_t i = 0; i < b->width; i += VF_LANES)
            vf_store(x + i, vf_mul(vf_load(x + i), vf_set(scales[j])));
    }
}

/* A plain ReLU's slope need not be stored, since its output tells it. */
FC_INLINE int keeps_slopes(const fc_network *net, const block *b)
{
    return net->hidden != FC_RELU || b->drops;
}

/* From the rows to the last layer's net inputs, keeping the hidden units' slopes. */
static void forward(const fc_network *net, const float *parameters, const fc_inputs *inputs,
                    row_range rows, float dropout, uint64_t *random, block *b)
{
    load_inputs(net, inputs, rows, b);
    if (net->scales < net->n_parameters && !inputs->lookup)
        scale_inputs(net, parameters + net->scales, b);
    b->drops = dropout > 0;
    const fc_layer *layer = net->layers;
    for (; layer < last_layer(net); layer++) {
        float *slopes = keeps_slopes(net, b) ? deltas_of(net, b, layer->first_output) : NULL;
        forward_layer(net, layer, flat_view(net, layer, parameters), net->hidden, inputs, rows, b,
                      slopes);
        if (dropout > 0) drop_units(layer, dropout, random, b, slopes);
    }
    forward_layer(net, layer, flat_view(net, layer, parameters), FC_IDENTITY, inputs, rows, b,
                  NULL);
}

#endif
