/* The backward pass of one network over a block of rows. */
#ifndef FC_BACKWARD_H
#define FC_BACKWARD_H

#include "forward.h"

/* Replaces a hidden layer's slopes by its deltas: slope * sum of w delta over every layer
 * that reads it. The sum gathers in b->spare until the layer just above finishes it. */
static void hidden_deltas(const fc_network *net, const float *parameters, const fc_layer *layer,
                          const block *b)
{
    float *deltas = deltas_of(net, b, layer->first_output);
    const float *sum = NULL;
    for (const fc_layer *reader = last_layer(net); reader > layer; reader--) {
        if (reader->first_input > layer->first_output) continue;
        int finishes = reader == layer + 1;
        multiply(&(product){
            .m = layer->n_outputs, .n = b->width, .k = reader->n_outputs,
            .a = parameters + reader->weights + (layer->first_output - reader->first_input),
            .a_row_step = 1, .a_column_step = reader->stride,
            .b = deltas_of(net, b, reader->first_output), .b_step = b->step,
            .c = finishes ? deltas : b->spare, .c_step = b->step,
            .start = sum, .factor = finishes && keeps_slopes(net, b) ? deltas : NULL,
            .gate = finishes && !keeps_slopes(net, b) ? outputs_of(b, layer->first_output) : NULL,
        });
        sum = b->spare;
    }
}

static void bias_gradient(const fc_layer *layer, const float *deltas, const block *b, int adds,
                          float *gradient)
{
    for (size_t first = 0; first < layer->n_outputs; first += VF_LANES) {
        vf sums[VF_LANES];
        UNROLLED for (size_t j = 0; j < VF_LANES; j++) sums[j] = vf_zero();
        for (size_t i = 0; i < b->width; i += VF_LANES)
            UNROLLED for (size_t j = 0; j < VF_LANES; j++)
                if (first + j < layer->n_outputs)
                    sums[j] = vf_add(sums[j], vf_load(deltas + (first + j) * b->step + i));
        vf before = adds ? vf_load(gradient + first) : vf_zero();
        vf_store(gradient + first, vf_add(before, vf_sum_each(sums)));
    }
}

static void sparse_weight_gradient(const fc_layer *layer, const float *deltas,
                                   const fc_inputs *inputs, row_range rows, const block *b,
                                   int adds, float *gradient)
{
    const float *values = (const float *)inputs->values;
    for (size_t j = 0; j < layer->n_outputs; j++) {
        float *sums = gradient + j * layer->stride;
        if (!adds) memset(sums, 0, layer->stride * sizeof *sums);
        for (size_t i = 0; i < rows.n; i++) {
            const int64_t *ends = inputs->row_starts + row_at(rows, i);
            for (int64_t at = ends[0]; at < ends[1]; at++) {
                float *sum = sums + inputs->columns[at];
                *sum = float_fma(deltas[j * b->step + i], values[at], *sum);
            }
        }
    }
}

static void turned_sparse_gradient(const fc_layer *layer, const float *deltas,
                                   const fc_inputs *inputs, row_range rows, const block *b,
                                   int adds, float *gradient)
{
    const size_t n_units = layer->n_outputs, step = padded_units(layer);
    if (!adds) memset(gradient, 0, layer->n_inputs * n_units * sizeof *gradient);
    transpose(deltas, b->step, n_units, rows.n, b->inputs, step);
    for (size_t i = 0; i < rows.n; i++)
        spread_row(n_units, sparse_row_at(inputs, row_at(rows, i)), b->inputs + i * step, gradient);
}

/* gradient (outputs x inputs) = deltas (outputs x rows) inputs (rows x inputs). The first
 * layer's rows are at hand in that layout, from before any input scale. */
static void weight_gradient(const fc_network *net, const fc_layer *layer, const float *deltas,
                            size_t n_rows, const block *b, int adds, float *gradient)
{
    const float *by_rows = b->inputs;
    if (layer > net->layers) {
        transpose(outputs_of(b, layer->first_input), b->step, layer->n_inputs, n_rows, b->spare,
                  layer->stride);
        by_rows = b->spare;
    }
    multiply(&(product){
        .m = layer->n_outputs, .n = round_up(layer->n_inputs, VF_LANES), .k = n_rows,
        .a = deltas, .a_row_step = b->step, .a_column_step = 1,
        .b = by_rows, .b_step = layer->stride,
        .c = gradient, .c_step = layer->stride,
        .start = adds ? gradient : NULL,
    });
}

/* From the last layer's deltas to the flat gradient, which is set or, if `adds`, added to. */
static void backward(const fc_network *net, const float *parameters, const fc_inputs *inputs,
                     row_range rows, const block *b, int adds, float *gradient)
{
    for (size_t l = net->n_layers; l-- > 0;) {
        const fc_layer *layer = net->layers + l;
        const float *deltas = deltas_of(net, b, layer->first_output);
        if (layer < last_layer(net)) hidden_deltas(net, parameters, layer, b);
        if (l == 0 && inputs->lookup) {
            return_deltas(net, rows.n, b);
            break;
        }
        bias_gradient(layer, deltas, b, adds, gradient + layer->biases);
        if (l == 0 && net->is_turned)
            turned_sparse_gradient(layer, deltas, inputs, rows, b, adds, gradient + layer->weights);
        else if (layer->first_input < b->first)
            sparse_weight_gradient(layer, deltas, inputs, rows, b, adds, gradient + layer->weights);
        else
            weight_gradient(net, layer, deltas, rows.n, b, adds, gradient + layer->weights);
    }
}

#endif
