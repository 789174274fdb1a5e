/* Mini-batch training: the gradient over some rows, and one step along it. */
#ifndef FC_BATCH_H
#define FC_BATCH_H

#include "backward.h"
#include "losses.h"
#include "step.h"

/* The block that starts at `done`. Blocks are of nearly equal size, in whole tiles. */
static row_range next_block(const int32_t *rows, size_t n_rows, size_t done, fc_work work)
{
    size_t left = n_rows - done, blocks = (left + work.block_rows - 1) / work.block_rows;
    size_t n = round_up((left + blocks - 1) / blocks, 16);
    return (row_range){.list = rows + done, .n = min_size(n, left)};
}

/* The lanes past the last row get weight 0, and so no delta. */
static void load_targets(const fc_network *net, const fc_targets *targets, row_range rows,
                         const block *b)
{
    for (size_t i = 0; i < rows.n; i++) load_target(net, targets, row_at(rows, i), b, i);
    for (size_t i = 0; i < rows.n; i++)
        b->weights[i] = targets->weights ? targets->weights[row_at(rows, i)] : 1;
    for (size_t i = rows.n; i < b->width; i++) b->weights[i] = 0;
}

static void score_block(const fc_network *net, const fc_targets *targets, row_range rows,
                        const block *b, fc_totals *totals)
{
    load_targets(net, targets, rows, b);
    if (net->loss >= FC_PINBALL)
        curved_deltas(net, b);
    else
        output_deltas(net, targets, b);
    double loss = 0, weight = 0;
    for (size_t i = 0; i < rows.n; i++) {
        loss += b->losses[i];
        weight += b->weights[i];
    }
    totals->loss += loss;
    totals->weight += weight;
}

static fc_totals batch_gradient(const fc_network *net, const fc_rule *rule, fc_learner *learner,
                                const fc_targets *targets, const int32_t *rows, size_t n_rows,
                                int adds, float *gradient, fc_work work)
{
    float_mode mode = flush_denormals();
    const fc_inputs *inputs = &learner->inputs;
    block b = row_block(net, inputs, work, 1);
    fc_totals totals = {0, 0};
    for (size_t done = 0; done < n_rows;) {
        row_range part = next_block(rows, n_rows, done, work);
        forward(net, learner->parameters, inputs, part, rule->dropout, &learner->random, &b);
        score_block(net, targets, part, &b, &totals);
        backward(net, learner->parameters, inputs, part, &b, adds || done > 0, gradient);
        done += part.n;
    }
    set_float_mode(mode);
    return totals;
}

static void prefetch_batch(const fc_network *net, const fc_learner *learner,
                           const fc_targets *targets, const int32_t *rows, size_t n_rows)
{
    const size_t bytes = prefetched_bytes(&learner->inputs, net->n_features);
    for (size_t i = 0; i < min_size(n_rows, 2 * rows_ahead(bytes)); i++)
        prefetch_example(&learner->inputs, targets, (size_t)rows[i], bytes, net->n_targets);
}

static fc_totals evaluate(const fc_network *net, const float *parameters, const fc_inputs *inputs,
                          const fc_targets *targets, const int32_t *rows, size_t n_rows,
                          float *outputs, fc_work work)
{
    float_mode mode = flush_denormals();
    const fc_layer *layer = last_layer(net);
    block b = row_block(net, inputs, work, 1);
    fc_totals totals = {0, 0};
    for (size_t done = 0; done < n_rows;) {
        row_range part = next_block(rows, n_rows, done, work);
        forward(net, parameters, inputs, part, 0, NULL, &b);
        score_block(net, targets, part, &b, &totals);
        if (outputs) {
            activate_layer(net->output, layer, &b, NULL);
            for (size_t k = 0; k < layer->n_outputs; k++) {
                const float *unit = outputs_of(&b, layer->first_output + k);
                for (size_t i = 0; i < part.n; i++)
                    outputs[(done + i) * layer->n_outputs + k] = unit[i];
            }
        }
        done += part.n;
    }
    set_float_mode(mode);
    return totals;
}

/* The first layer computes W (s * x), and `gradient` holds G = deltas x for the unscaled x.
 * So the scales' gradient is the column sums of W * G, and the weights' is G * s. */
static void scale_gradient(const fc_network *net, const float *parameters, float *gradient)
{
    const fc_layer *layer = net->layers;
    float *sums = gradient + net->scales;
    memset(sums, 0, layer->stride * sizeof *sums);
    for (size_t j = 0; j < layer->n_outputs; j++)
        for (size_t i = 0; i < layer->n_inputs; i += VF_LANES) {
            size_t at = layer->weights + j * layer->stride + i;
            vf g = vf_load(gradient + at);
            vf_store(sums + i, vf_fma(vf_load(parameters + at), g, vf_load(sums + i)));
            vf_store(gradient + at, vf_mul(g, vf_load(parameters + net->scales + i)));
        }
}

/* Returns the old sum of squares, gathered in short runs to keep its precision. */
FC_INLINE double update_range(const fc_method method, step s, optimised o, const float *gradient,
                              size_t first, size_t end)
{
    double total = 0;
    while (first < end) {
        vf squares = vf_zero();
        for (size_t stop = min_size(first + 4096, end); first < stop; first += VF_LANES)
            take_step(method, &s, o, first, s.gain, vf_load(gradient + first), &squares);
        total += vf_sum(squares);
    }
    return total;
}

FC_INLINE double update_with(const fc_method method, const fc_network *net, const fc_rule *rule,
                             fc_learner *learner, const float *gradient, float share)
{
    optimised o = arrays_of(learner);
    step s = weight_step(rule, vf_set(learner->rate), share);
    if (method == FC_ADAM) correct_learner(&s, learner);
    double squares = update_range(method, s, o, gradient, 0, net->n_weights);
    s = bias_step(s);
    update_range(method, s, o, gradient, net->n_weights, net->scales);
    vf *rate = method == FC_ADAM ? &s.size : &s.gain;
    *rate = vf_mul(*rate, vf_set(rule->scale_rate));
    update_range(method, s, o, gradient, net->scales, net->n_parameters);
    return squares;
}

static double batch_update(const fc_network *net, const fc_rule *rule, fc_learner *learner,
                           float *gradient, double weight)
{
    float_mode mode = flush_denormals();
    if (net->scales < net->n_parameters) scale_gradient(net, learner->parameters, gradient);
    if (rule->mask)
        for (size_t i = 0; i < net->n_weights; i += VF_LANES)
            vf_store(gradient + i, vf_mul(vf_load(gradient + i), vf_load(rule->mask + i)));
    double squares;
#define UPDATE(method) \
    squares = update_with(method, net, rule, learner, gradient, (float)(1 / weight))
    WITH_METHOD(rule->method, UPDATE)
#undef UPDATE
    set_float_mode(mode);
    return squares;
}

#endif
