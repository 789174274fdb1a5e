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

typedef struct {
    const fc_network *net;
    const fc_fitted *members;
    size_t n_members, n_units;
    const fc_readout *readout;
    fc_inputs inputs;
    block b;
    span s;
    double *scales, *sums;
} prediction;

/* Points the inputs at a member's features, and tells whether the rows must be loaded anew. */
FC_INLINE int meet_member(prediction *p, size_t m)
{
    const fc_fitted *member = p->members + m;
    const int differs = m == 0 || member->features != p->inputs.features;
    p->inputs.features = member->features;
    if (p->inputs.lookup) look_up_table(p->net, p->inputs.lookup, member->table, &p->s);
    return differs;
}

static void predict_block(prediction *p, row_range rows)
{
    const size_t at = rows.first * p->n_units, step = p->readout->member_step;
    for (size_t m = 0; m < p->n_members; m++) {
        if (meet_member(p, m)) load_inputs(p->net, &p->inputs, rows, &p->b);
        forward_fitted(p->net, p->members + m, &p->inputs, rows, &p->b);
        activate_outputs(p->net, p->readout, &p->b);
        add_member(p->readout, p->n_units, &p->b, p->sums, p->scales);
        if (step) write_mean(p->sums, p->n_units, p->b.width, rows.n, 1, p->readout, at + m * step);
    }
    if (!step) write_mean(p->sums, p->n_units, p->b.width, rows.n, p->n_members, p->readout, at);
}

/* The members' outputs take the lanes that other rows would have. */
static void predict_lone_row(prediction *p, size_t row)
{
    const size_t at = row * p->n_units, step = p->readout->member_step;
    for (size_t first = 0; first < p->n_members; first += VF_LANES) {
        const size_t n = min_size(VF_LANES, p->n_members - first);
        for (size_t i = 0; i < n; i++) {
            if (meet_member(p, first + i)) load_lone_row(p->net, &p->inputs, row, &p->b);
            forward_lone_row(p->net, p->members + first + i, &p->inputs, row, &p->b, i);
        }
        block lane = p->b;
        lane.width = VF_LANES;
        activate_outputs(p->net, p->readout, &lane);
        lane.width = 1;
        for (size_t m = first; m < first + n; m++, lane.outputs++) {
            add_member(p->readout, p->n_units, &lane, p->sums, p->scales);
            if (step) write_mean(p->sums, p->n_units, 1, 1, 1, p->readout, at + m * step);
        }
    }
    if (!step) write_mean(p->sums, p->n_units, 1, 1, p->n_members, p->readout, at);
}

static void predict(const fc_network *net, const fc_fitted *members, size_t n_members,
                    const fc_inputs *inputs, size_t first_row, size_t n_rows,
                    const fc_readout *readout, fc_work work)
{
    float_mode mode = flush_denormals();
    prediction p = {
        .net = net, .members = members, .n_members = n_members, .readout = readout,
        .n_units = net->n_units - readout->first_unit, .inputs = *inputs,
        .b = row_block(net, inputs, work, 0),
    };
    if (inputs->lookup) p.s = span_after(net, inputs->lookup, &p.b, work);
    p.b.sums = p.s.sums;
    p.scales = (double *)(work.memory + p.b.size + p.s.size);
    p.sums = p.scales + work.block_rows;
    for (size_t row = first_row; row < first_row + n_rows; row += work.block_rows) {
        row_range rows = {.first = row, .n = min_size(work.block_rows, first_row + n_rows - row)};
        if (inputs->lookup) gather_span(inputs->lookup, rows, &p.s);
        if (is_lone_row(net, readout, rows))
            predict_lone_row(&p, row);
        else
            predict_block(&p, rows);
    }
    set_float_mode(mode);
}

#endif
