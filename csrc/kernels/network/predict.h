/* Prediction by all members at once: a block of rows is read and turned only once. */
#ifndef FC_PREDICT_H
#define FC_PREDICT_H

#include "one_row.h"

/* Up to the last layer's net inputs. */
static void forward_fitted(const fc_network *net, const fc_fitted *member, const fc_inputs *inputs,
                           row_range rows, const block *b)
{
    for (size_t l = 0; l < net->n_layers; l++) {
        const fc_layer *layer = net->layers + l;
        layer_view view = {member->layers[l].weights, member->layers[l].biases, 1, layer->n_outputs};
        fc_unit unit = layer == last_layer(net) ? FC_IDENTITY : net->hidden;
        forward_layer(net, layer, view, unit, inputs, rows, b, NULL);
    }
}

static void activate_outputs(const fc_network *net, const fc_readout *readout, const block *b)
{
    const fc_layer *layer = last_layer(net);
    for (size_t k = 0; readout->negates && k < layer->n_outputs; k++) {
        float *z = outputs_of(b, layer->first_output + k);
        for (size_t i = 0; i < b->width; i += VF_LANES)
            vf_store(z + i, vf_sub(vf_zero(), vf_load(z + i)));
    }
    activate_layer(net->output, layer, b, NULL);
}

/* sums (units x rows) += one member's values. In doubles, so that probabilities sum to 1
 * as closely as callers expect of float64. */
static void add_member(const fc_readout *readout, size_t n_units, const block *b,
                       double *restrict sums, double *restrict scales)
{
    const size_t width = b->width;
    for (size_t i = 0; i < width; i++) scales[i] = !readout->normalise;
    if (readout->normalise) {
        for (size_t k = 0; k < n_units; k++) {
            const float *unit = outputs_of(b, readout->first_unit + k);
            for (size_t i = 0; i < width; i++) scales[i] += unit[i];
        }
        for (size_t i = 0; i < width; i++) scales[i] = 1 / scales[i];
    }
    for (size_t k = 0; k < n_units; k++) {
        const float *unit = outputs_of(b, readout->first_unit + k);
        for (size_t i = 0; i < width; i++) sums[k * width + i] += unit[i] * scales[i];
    }
}

/* out (rows x units), from `at` on, = sums / count, and the sums start again. */
static void write_mean(double *sums, size_t n_units, size_t width, size_t n_rows, size_t count,
                       const fc_readout *readout, size_t at)
{
    if (count > 1)
        for (size_t i = 0; i < n_units * width; i++) sums[i] /= (double)count;
    for (size_t k = 0; k < n_units; k++, at++)
        if (readout->is_double)
            for (size_t i = 0; i < n_rows; i++)
                ((double *)readout->out)[at + i * n_units] = sums[k * width + i];
        else
            for (size_t i = 0; i < n_rows; i++)
                ((float *)readout->out)[at + i * n_units] = (float)sums[k * width + i];
    memset(sums, 0, n_units * width * sizeof *sums);
}

static void predict(const fc_network *net, const fc_fitted *members, size_t n_members,
                    const fc_inputs *shared, size_t first_row, size_t n_rows,
                    const fc_readout *readout, fc_work work)
{
    float_mode mode = flush_denormals();
    const size_t n_units = net->n_units - readout->first_unit;
    fc_inputs inputs = *shared;
    block b = row_block(net, &inputs, work, 0);
    span s = inputs.lookup ? span_after(net, inputs.lookup, &b, work) : (span){0};
    b.sums = s.sums;
    double *scales = (double *)(work.memory + b.size + s.size), *sums = scales + work.block_rows;
    for (size_t row = first_row; row < first_row + n_rows; row += work.block_rows) {
        row_range rows = {.first = row, .n = min_size(work.block_rows, first_row + n_rows - row)};
        const size_t at = row * n_units, step = readout->member_step;
        const int is_lone = is_lone_row(net, readout, rows);
        if (inputs.lookup) gather_span(inputs.lookup, rows, &s);
        for (size_t m = 0; m < n_members; m++) {
            if (m == 0 || members[m].features != inputs.features) {
                inputs.features = members[m].features;
                if (is_lone) load_lone_row(net, &inputs, row, &b);
                else load_inputs(net, &inputs, rows, &b);
            }
            if (inputs.lookup) look_up_table(net, inputs.lookup, members[m].table, &s);
            if (is_lone) forward_lone_row(net, members + m, &inputs, row, &b);
            else forward_fitted(net, members + m, &inputs, rows, &b);
            activate_outputs(net, readout, &b);
            add_member(readout, n_units, &b, sums, scales);
            if (step) write_mean(sums, n_units, b.width, rows.n, 1, readout, at + m * step);
        }
        if (!step) write_mean(sums, n_units, b.width, rows.n, n_members, readout, at);
    }
    set_float_mode(mode);
}

#endif
