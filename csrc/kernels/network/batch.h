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
    if (fc_entry_of(net->loss)->kernels & FC_IN_BLOCKS)
        curved_deltas(net, b);
    else if (targets->output_weights)
        weighted_deltas(net, targets, rows, b);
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

/* A pass over some rows, which gives their gradient or their outputs if either has a place. */
typedef struct {
    const fc_network *net;
    const float *parameters;
    const fc_inputs *inputs;
    const fc_targets *targets;
    float dropout;
    uint64_t *random;
    float *gradient, *outputs;
    int adds;
    fc_totals totals;
} pass;

static void write_outputs(pass *p, size_t n_rows, const block *b)
{
    const fc_layer *layer = last_layer(p->net);
    activate_layer(p->net->output, layer, b, NULL);
    for (size_t k = 0; k < layer->n_outputs; k++) {
        const float *unit = outputs_of(b, layer->first_output + k);
        for (size_t i = 0; i < n_rows; i++) p->outputs[i * layer->n_outputs + k] = unit[i];
    }
    p->outputs += n_rows * layer->n_outputs;
}

static void pass_blocks(pass *p, row_range rows, fc_work work, block b)
{
    for (size_t done = 0; done < rows.n;) {
        row_range part = next_block(rows.list, rows.n, done, work);
        forward(p->net, p->parameters, p->inputs, part, p->dropout, p->random, &b);
        score_block(p->net, p->targets, part, &b, &p->totals);
        if (p->gradient) backward(p->net, p->parameters, p->inputs, part, &b, p->adds, p->gradient);
        if (p->outputs) write_outputs(p, part.n, &b);
        if (b.sums) b.sums += part.n * sums_step(p->net);
        done += part.n;
        p->adds = 1;
    }
}

static void pass_spans(pass *p, row_range rows, fc_work work, block b)
{
    const fc_lookup *lookup = p->inputs->lookup;
    span s = span_after(p->net, lookup, &b, work);
    b.sums = s.sums;
    for (size_t done = 0; done < rows.n; done += s.n_rows) {
        const row_range part = next_block(rows.list, rows.n, done, (fc_work){NULL, s.most_rows});
        const int adds = p->adds;
        look_up_weights(p->net, lookup, p->parameters, part, &s);
        pass_blocks(p, part, work, b);
        if (p->gradient) lookup_gradient(p->net, lookup, &s, adds, p->gradient);
    }
}

static fc_totals run_pass(pass p, const int32_t *list, size_t n_rows, fc_work work)
{
    float_mode mode = flush_denormals();
    const row_range rows = {.list = list, .n = n_rows};
    const block b = row_block(p.net, p.inputs, work, 1);
    if (p.inputs->lookup)
        pass_spans(&p, rows, work, b);
    else
        pass_blocks(&p, rows, work, b);
    set_float_mode(mode);
    return p.totals;
}

static fc_totals batch_gradient(const fc_network *net, const fc_rule *rule, fc_learner *learner,
                                const fc_targets *targets, const int32_t *rows, size_t n_rows,
                                int adds, float *gradient, fc_work work)
{
    const pass p = {
        .net = net, .parameters = learner->parameters, .inputs = &learner->inputs,
        .targets = targets, .dropout = rule->dropout, .random = &learner->random,
        .gradient = gradient, .adds = adds,
    };
    return run_pass(p, rows, n_rows, work);
}

static fc_totals evaluate(const fc_network *net, const float *parameters, const fc_inputs *inputs,
                          const fc_targets *targets, const int32_t *rows, size_t n_rows,
                          float *outputs, fc_work work)
{
    const pass p = {
        .net = net, .parameters = parameters, .inputs = inputs, .targets = targets,
        .outputs = outputs,
    };
    return run_pass(p, rows, n_rows, work);
}

static void prefetch_batch(const fc_network *net, const fc_learner *learner,
                           const fc_targets *targets, const int32_t *rows, size_t n_rows)
{
    const fc_inputs *inputs = &learner->inputs;
    const size_t bytes = prefetched_bytes(inputs, net->n_features);
    for (size_t i = 0; i < min_size(n_rows, 2 * rows_ahead(bytes)); i++) {
        prefetch_example(inputs, targets, (size_t)rows[i], bytes, net->n_targets);
        if (inputs->lookup) prefetch_compact_row(&inputs->lookup->rows, (size_t)rows[i]);
    }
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

/* As update_range, for a turned first layer, whose scales' gradient it finds on the way. */
FC_INLINE double update_turned(const fc_method method, const fc_network *net, step s, optimised o,
                               float *gradient)
{
    const size_t stride = net->layers->stride;
    double total = 0;
    for (size_t i = 0, at = 0; i < net->n_features;) {
        vf squares = vf_zero();
        for (size_t stop = min_size(i + 32, net->n_features); i < stop; i++) {
            const vf gain = vf_mul(s.gain, vf_set(o.parameters[net->scales + i]));
            vf sum = vf_zero();
            for (size_t end = at + stride; at < end; at += VF_LANES) {
                const vf g = vf_load(gradient + at);
                sum = vf_fma(take_step(method, &s, o, at, gain, g, &squares), g, sum);
            }
            gradient[net->scales + i] = vf_sum(sum);
        }
        total += vf_sum(squares);
    }
    return total;
}

FC_INLINE double update_with(const fc_method method, const fc_network *net, const fc_rule *rule,
                             fc_learner *learner, float *gradient, float share)
{
    optimised o = arrays_of(learner);
    step s = weight_step(rule, vf_set(learner->rate), share);
    if (method == FC_ADAM) correct_learner(&s, learner);
    const int is_fused = net->is_turned && net->scales < net->n_parameters;
    const size_t first = is_fused ? net->n_features * net->layers->stride : 0;
    double squares = is_fused ? update_turned(method, net, s, o, gradient) : 0;
    squares += update_range(method, s, o, gradient, first, net->n_weights);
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
    if (net->scales < net->n_parameters && !net->is_turned)
        scale_gradient(net, learner->parameters, gradient);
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
