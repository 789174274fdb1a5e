/* Per-row training of one network, with a unit's inputs in the lanes.
 *
 * A sweep that moves weights goes at the speed of its stores, and has time for one product
 * besides. In the first layer that is the next row's; in the others it passes the error back. */
#ifndef FC_ONE_NETWORK_H
#define FC_ONE_NETWORK_H

#include "block.h"
#include "one_unit.h"
#include "row_losses.h"
#include "step.h"

#define SWEEP_VECTORS 5

/* One row's values. A unit has the same place here as its bias has among the biases. */
typedef struct {
    float *inputs, *next_inputs, *outputs, *deltas;
    size_t size;
} row_state;

static row_state lay_out_row(const fc_network *net, float *memory)
{
    row_state r = {0};
    r.inputs = carve(memory, &r.size, net->layers->stride);
    r.next_inputs = carve(memory, &r.size, net->layers->stride);
    r.outputs = carve(memory, &r.size, net->scales - net->n_weights);
    r.deltas = carve(memory, &r.size, net->scales - net->n_weights);
    return r;
}

static size_t one_network_work(const fc_network *net) { return lay_out_row(net, NULL).size; }

FC_INLINE size_t place_of(const fc_network *net, const fc_layer *layer)
{
    return layer->biases - net->n_weights;
}

/* A step that a layer has yet to take. */
typedef struct {
    const step *step;
    const float *inputs, *deltas;
    vf *squares;
} pending_step;

/* The products of x with the weights of up to four units, from `first` on, as vf_sum_in_fours
 * leaves them. The weights first take the step, if there is one. */
FC_INLINE vf four_products(const fc_method method, const pending_step *last, optimised o,
                           const fc_layer *layer, const float *x, size_t first, const size_t units)
{
    const size_t stride = layer->stride, n = layer->n_inputs;
    vf sums[4] = {vf_zero(), vf_zero(), vf_zero(), vf_zero()}, push[4] = {vf_zero()};
#define EACH_UNIT UNROLLED for (size_t j = 0; j < units; j++)
    if (last) { EACH_UNIT push[j] = vf_set(last->deltas[first + j]); }
    size_t at = layer->weights + first * stride, i = 0;
    do {
        const vf old_x = last ? vf_load(last->inputs + i) : vf_zero(), new_x = vf_load(x + i);
        EACH_UNIT {
            const size_t place = at + j * stride + i;
            if (last) take_step(method, last->step, o, place, push[j], old_x, last->squares);
            sums[j] = vf_fma(vf_load(o.parameters + place), new_x, sums[j]);
        }
    } while ((i += VF_LANES) < n);
#undef EACH_UNIT
    return vf_sum_in_fours(sums);
}

/* A layer's net inputs, which are 0 past its last unit. */
FC_INLINE void row_net_inputs(const fc_method method, const pending_step *last, optimised o,
                              const fc_layer *layer, const float *x, float *z)
{
    const size_t n = layer->n_outputs;
    for (size_t first = 0; first < n; first += VF_LANES) {
        vf fours[VF_FOURS];
        UNROLLED for (size_t k = 0; k < VF_FOURS; k++) {
            const size_t j = first + 4 * k;
            fours[k] = j + 4 <= n   ? four_products(method, last, o, layer, x, j, 4)
                       : j >= n     ? vf_zero()
                       : j + 3 == n ? four_products(method, last, o, layer, x, j, 3)
                       : j + 2 == n ? four_products(method, last, o, layer, x, j, 2)
                                    : four_products(method, last, o, layer, x, j, 1);
        }
        const vf biases = vf_load(o.parameters + layer->biases + first);
        vf_store(z + first, vf_add(vf_sum_fours(fours), biases));
    }
}

FC_NOINLINE void plain_net_inputs(float *parameters, const fc_layer *layer, const float *x, float *z)
{
    row_net_inputs(FC_PLAIN, NULL, (optimised){.parameters = parameters}, layer, x, z);
}

/* From the first layer's net inputs to the last's. The hidden units' slopes wait in r.deltas. */
FC_INLINE void row_forward(const fc_network *net, float *parameters, row_state r)
{
    for (const fc_layer *layer = net->layers; layer < last_layer(net); layer++) {
        const size_t at = place_of(net, layer), n = layer->n_outputs;
        for (size_t j = 0; j < n; j += VF_LANES) {
            vf slope, o = activate(net->hidden, vf_load(r.outputs + at + j), &slope);
            vf_store(r.outputs + at + j, within_layer(o, n - j));
            vf_store(r.deltas + at + j, slope);
        }
        plain_net_inputs(parameters, layer + 1, r.outputs + at,
                         r.outputs + place_of(net, layer + 1));
    }
}

typedef struct {
    size_t weights, stride, n_outputs;
    const float *inputs, *deltas;
    float *below; /* the slopes to turn into the deltas of the layer below */
} sweep;

/* Updates the weights from `vectors` vectors of inputs to all of the layer's units. The
 * deltas below come from the weights as they were before. */
FC_INLINE void sweep_columns(const fc_method method, const step *s, optimised o, const sweep *w,
                             size_t column, const size_t vectors, vf *squares)
{
    vf x[SWEEP_VECTORS] = {vf_zero()}, back[SWEEP_VECTORS] = {vf_zero()};
    UNROLLED for (size_t i = 0; i < vectors; i++)
        x[i] = vf_mul(s->gain, vf_load(w->inputs + column + i * VF_LANES));
    for (size_t j = 0, at = w->weights + column; j < w->n_outputs; j++, at += w->stride) {
        vf delta = vf_set(w->deltas[j]);
        UNROLLED for (size_t i = 0; i < vectors; i++) {
            vf before = take_step(method, s, o, at + i * VF_LANES, delta, x[i], squares);
            back[i] = vf_fma(before, delta, back[i]);
        }
    }
    UNROLLED for (size_t i = 0; i < vectors; i++) {
        float *below = w->below + column + i * VF_LANES;
        vf_store(below, vf_mul(vf_load(below), back[i]));
    }
}

FC_INLINE void sweep_layer(const fc_method method, const step *s, optimised o, const sweep *w,
                           size_t n_inputs, vf *squares)
{
    size_t column = 0, left = (n_inputs + VF_LANES - 1) / VF_LANES;
    /* Few vectors would wait on their own sums, so six go as three and three. */
    for (; left == 5 || left > 6; left -= 5, column += 5 * VF_LANES)
        sweep_columns(method, s, o, w, column, 5, squares);
    for (; left == 3 || left == 6; left -= 3, column += 3 * VF_LANES)
        sweep_columns(method, s, o, w, column, 3, squares);
    if (left == 4) sweep_columns(method, s, o, w, column, 4, squares);
    if (left == 2) sweep_columns(method, s, o, w, column, 2, squares);
    if (left == 1) sweep_columns(method, s, o, w, column, 1, squares);
}

FC_INLINE void move_biases(const fc_method method, const step *s, optimised o,
                           const fc_layer *layer, const float *deltas)
{
    const step of_biases = bias_step(*s);
    vf unused = vf_zero();
    for (size_t j = 0; j < layer->n_outputs; j += VF_LANES)
        take_step(method, &of_biases, o, layer->biases + j, s->gain, vf_load(deltas + j), &unused);
}

/* A loop over one or two vectors would cost as much as their arithmetic, so those lengths are
 * made constants. */
FC_INLINE void step_first_layer(const fc_method method, const pending_step *last, optimised o,
                                fc_layer layer, row_state r)
{
    if (layer.stride == VF_LANES) {
        layer.stride = layer.n_inputs = VF_LANES;
        row_net_inputs(method, last, o, &layer, r.next_inputs, r.outputs);
    } else if (layer.stride == 2 * VF_LANES) {
        layer.stride = layer.n_inputs = 2 * VF_LANES;
        row_net_inputs(method, last, o, &layer, r.next_inputs, r.outputs);
    } else {
        row_net_inputs(method, last, o, &layer, r.next_inputs, r.outputs);
    }
}

/* Takes the row's step, and leaves the first layer's net inputs for the next row. Returns the sum
 * of the squared weights from before the step. */
FC_INLINE float row_backward(const fc_method method, const fc_network *net, const step *s,
                             optimised o, row_state r)
{
    vf squares = vf_zero();
    for (const fc_layer *layer = last_layer(net); layer > net->layers; layer--) {
        const size_t below = place_of(net, layer - 1);
        const sweep w = {layer->weights, layer->stride, layer->n_outputs, r.outputs + below,
                         r.deltas + place_of(net, layer), r.deltas + below};
        sweep_layer(method, s, o, &w, layer->n_inputs, &squares);
        move_biases(method, s, o, layer, w.deltas);
    }
    move_biases(method, s, o, net->layers, r.deltas);
    for (size_t j = 0; j < net->layers->n_outputs; j += VF_LANES)
        vf_store(r.deltas + j, vf_mul(s->gain, vf_load(r.deltas + j)));
    const pending_step last = {s, r.inputs, r.deltas, &squares};
    step_first_layer(method, &last, o, *net->layers, r);
    return method >= FC_SGD ? vf_sum(squares) : 0;
}

FC_INLINE void train_one_network_with(const fc_method method, const fc_network network,
                                      const fc_rule *rule, fc_learner *learner,
                                      const fc_targets targets, size_t n_steps, float *work)
{
    const fc_network *net = &network;
    const fc_inputs inputs = learner->inputs;
    const int32_t *order = learner->order;
    const optimised o = arrays_of(learner);
    row_state r = lay_out_row(net, work);
    step s = weight_step(rule, vf_set(learner->rate), 1);
    double loss = learner->loss, squares = learner->squares;
    const size_t bytes = prefetched_bytes(&inputs, net->n_features), ahead = 1 + rows_ahead(bytes);
    const size_t top = place_of(net, last_layer(net));
    load_row(&inputs, (size_t)order[0], net->n_features, r.inputs);
    plain_net_inputs(o.parameters, net->layers, r.inputs, r.outputs);
    for (size_t i = 0; i < n_steps; i++) {
        row_forward(net, o.parameters, r);
        /* Here, where the loads would wait on the outputs anyway. */
        if (i + 1 < n_steps) load_row(&inputs, (size_t)order[i + 1], net->n_features, r.next_inputs);
        loss += row_loss(net, &targets, (size_t)order[i], r.outputs + top, r.deltas + top);
        if (i + ahead < n_steps)
            prefetch_example(&inputs, &targets, (size_t)order[i + ahead], bytes, net->n_targets);
        if (method == FC_ADAM) correct_learner(&s, learner);
        squares += row_backward(method, net, &s, o, r);
        float *spare = r.inputs;
        r.inputs = r.next_inputs, r.next_inputs = spare;
    }
    learner->loss = loss;
    learner->squares = squares;
}

static void train_one_network(const fc_network *net, const fc_rule *rule, fc_learner *learner,
                              const fc_targets *targets, size_t n_steps, float *work)
{
    float_mode mode = flush_denormals();
#define TRAIN(method) \
    train_one_network_with(method, *net, rule, learner, *targets, n_steps, work)
    if (is_single_unit(net))
        train_one_unit(net, rule, learner, targets, n_steps, work);
    else
        WITH_METHOD(rule->method, TRAIN)
#undef TRAIN
    set_float_mode(mode);
}

#endif
