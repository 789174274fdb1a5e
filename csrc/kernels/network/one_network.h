/* Per-row training of one network, with a unit's inputs in the lanes.
 *
 * The forward pass is dot products. The backward pass and the update share one sweep over
 * the weights, whose speed is that of its stores. */
#ifndef FC_ONE_NETWORK_H
#define FC_ONE_NETWORK_H

#include "block.h"
#include "one_unit.h"
#include "step.h"

#define SWEEP_VECTORS 4

/* One row's values. A unit has the same place here as its bias has among the biases. */
typedef struct {
    float *inputs, *outputs, *deltas;
    size_t size;
} row_state;

static row_state lay_out_row(const fc_network *net, float *memory)
{
    row_state r = {0};
    r.inputs = carve(memory, &r.size, net->layers->stride);
    r.outputs = carve(memory, &r.size, net->scales - net->n_weights);
    r.deltas = carve(memory, &r.size, net->scales - net->n_weights);
    return r;
}

static size_t one_network_work(const fc_network *net)
{
    return is_single_unit(net) ? 2 * net->layers->stride : lay_out_row(net, NULL).size;
}

FC_INLINE size_t place_of(const fc_network *net, const fc_layer *layer)
{
    return layer->biases - net->n_weights;
}

FC_INLINE const float *row_inputs(const fc_network *net, const fc_layer *layer, row_state r)
{
    return layer == net->layers ? r.inputs : r.outputs + place_of(net, layer - 1);
}

/* The lanes of the result sum to w . x. Four sums cover the latency on a long row. */
FC_INLINE vf partial_dot(const float *w, const float *x, size_t n)
{
    vf sum = vf_mul(vf_load(w), vf_load(x));
    size_t i = VF_LANES;
    if (n >= 8 * VF_LANES) {
        vf sums[4] = {sum, vf_zero(), vf_zero(), vf_zero()};
        for (; i + 3 * VF_LANES < n; i += 4 * VF_LANES)
            UNROLLED for (size_t j = 0; j < 4; j++)
                sums[j] = vf_fma(vf_load(w + i + j * VF_LANES), vf_load(x + i + j * VF_LANES),
                                 sums[j]);
        sum = vf_add(vf_add(sums[0], sums[1]), vf_add(sums[2], sums[3]));
    }
    for (; i < n; i += VF_LANES) sum = vf_fma(vf_load(w + i), vf_load(x + i), sum);
    return sum;
}

/* The net inputs of a vector of units from `first` on; 0 past the layer's last unit. */
FC_INLINE vf row_net_inputs(const fc_layer *layer, const float *parameters, const float *x,
                            size_t first)
{
    const size_t stride = layer->stride, n = layer->n_inputs, left = layer->n_outputs - first;
    const float *w = parameters + layer->weights + first * stride;
    const vf biases = vf_load(parameters + layer->biases + first);
    if (left == 1) return vf_keep_first(vf_add(vf_set(vf_sum(partial_dot(w, x, n))), biases), 1);
    vf sums[VF_LANES];
    if (left >= VF_LANES) {
        UNROLLED for (size_t j = 0; j < VF_LANES; j++)
            sums[j] = vf_mul(vf_load(w + j * stride), vf_load(x));
        for (size_t i = VF_LANES; i < n; i += VF_LANES)
            UNROLLED for (size_t j = 0; j < VF_LANES; j++)
                sums[j] = vf_fma(vf_load(w + j * stride + i), vf_load(x + i), sums[j]);
    } else {
        UNROLLED for (size_t j = 0; j < VF_LANES; j++)
            sums[j] = j < left ? partial_dot(w + j * stride, x, n) : vf_zero();
    }
    return vf_add(vf_sum_each(sums), biases);
}

FC_INLINE vf within_layer(vf a, size_t left)
{
    return left >= VF_LANES ? a : vf_keep_first(a, left);
}

/* Up to the last layer's net inputs. The hidden units' slopes wait in r.deltas. */
FC_INLINE void row_forward(const fc_network *net, const float *parameters, row_state r)
{
    for (const fc_layer *layer = net->layers; layer <= last_layer(net); layer++) {
        const float *x = row_inputs(net, layer, r);
        const size_t at = place_of(net, layer), n = layer->n_outputs;
        for (size_t j = 0; j < n; j += VF_LANES)
            vf_store(r.outputs + at + j, row_net_inputs(layer, parameters, x, j));
        if (layer == last_layer(net)) break;
        /* A loop of its own, so that the long chains of several vectors overlap. */
        for (size_t j = 0; j < n; j += VF_LANES) {
            vf slope, o = activate(net->hidden, vf_load(r.outputs + at + j), &slope);
            vf_store(r.outputs + at + j, within_layer(o, n - j));
            vf_store(r.deltas + at + j, slope);
        }
    }
}

FC_INLINE vf row_targets(const fc_network *net, const fc_targets *targets, size_t row, size_t k)
{
    size_t left = net->n_targets - k;
    if (!targets->labels)
        return vf_load_first(targets->values + row * net->n_targets + k, min_size(left, VF_LANES));
    vf outputs = vf_add(vf_count(), vf_set((float)(int)k));
    vf label = vf_set((float)targets->labels[row]);
    return within_layer(label_targets(net, targets, label, outputs), left);
}

/* Multiplies the vector of outputs from k on by their weights, if they have any. */
FC_INLINE vf times_weights(vf a, const float *weights, size_t k, size_t n)
{
    return weights ? vf_mul(a, vf_load_first(weights + k, min_size(n - k, VF_LANES))) : a;
}

/* With `weights`, the loss is that of weighted_softmax_loss. */
FC_INLINE float row_softmax_loss(const fc_network *net, const fc_targets *targets, size_t row,
                                 const float *weights, const float *z, float *deltas)
{
    const size_t n = net->n_targets;
    vf top = vf_set(z[0]), sum = vf_zero(), mass = vf_zero(), loss = vf_zero();
    for (size_t k = 0; k < n; k += VF_LANES)
        top = vf_max(top, vf_if_greater(vf_set((float)(int)(n - k)), vf_count(), vf_load(z + k), top));
    top = vf_set(vf_largest(top));
    for (size_t k = 0; k < n; k += VF_LANES) {
        vf shifted = vf_sub(vf_load(z + k), top);
        vf t = times_weights(row_targets(net, targets, row, k), weights, k, n);
        vf e = within_layer(vf_exp_negative(shifted), n - k);
        sum = vf_add(sum, times_weights(e, weights, k, n));
        mass = vf_add(mass, t);
        loss = vf_fnma(t, shifted, loss);
        vf_store(deltas + k, e);
    }
    sum = vf_set(vf_sum(sum));
    vf scale = vf_div(vf_set(vf_sum(mass)), sum);
    for (size_t k = 0; k < n; k += VF_LANES) {
        vf error = vf_sub(vf_mul(vf_load(deltas + k), scale), row_targets(net, targets, row, k));
        vf_store(deltas + k, times_weights(error, weights, k, n));
    }
    return vf_sum(vf_fma(mass, vf_log(sum), loss));
}

FC_INLINE float row_loss_with(const float *weights, const fc_network *net,
                              const fc_targets *targets, size_t row, row_state r)
{
    const size_t at = place_of(net, last_layer(net)), n = net->n_targets;
    if (net->output == FC_SOFTMAX)
        return row_softmax_loss(net, targets, row, weights, r.outputs + at, r.deltas + at);
    vf total = vf_zero(), delta;
    if (n == 1 && !targets->labels) { /* plain regression needs nothing across the lanes */
        float losses[VF_LANES];
        vf z = vf_load(r.outputs + at), t = vf_set(targets->values[row]);
        vf_store(losses, unit_loss(net->output, net->loss, z, t, &delta));
        vf_store(r.deltas + at, vf_keep_first(delta, 1));
        return losses[0];
    }
    for (size_t k = 0; k < n; k += VF_LANES) {
        vf t = row_targets(net, targets, row, k);
        vf loss = unit_loss(net->output, net->loss, vf_load(r.outputs + at + k), t, &delta);
        total = vf_add(total, times_weights(within_layer(loss, n - k), weights, k, n));
        vf_store(r.deltas + at + k, times_weights(within_layer(delta, n - k), weights, k, n));
    }
    return vf_sum(total);
}

/* It takes copies, so that the caller's stay where no store can alias them. */
FC_NOINLINE float weighted_row_loss(const fc_network network, const fc_targets targets, size_t row,
                                    row_state r)
{
    const float *weights = targets.output_weights + row * network.n_targets;
    return row_loss_with(weights, &network, &targets, row, r);
}

/* Returns the row's loss and fills the last layer's deltas. */
FC_INLINE float row_loss(const fc_network *net, const fc_targets *targets, size_t row, row_state r)
{
    if (RARELY(targets->output_weights != NULL)) return weighted_row_loss(*net, *targets, row, r);
    return row_loss_with(NULL, net, targets, row, r);
}

typedef struct {
    size_t weights, stride, n_outputs;
    const float *inputs, *deltas;
    float *below; /* the slopes to turn into the deltas of the layer below, or NULL */
} sweep;

/* Updates the weights from `vectors` vectors of inputs to all of the layer's units. The
 * deltas below come from the weights as they were before. */
FC_INLINE void sweep_columns(const fc_method method, const step *s, optimised o, const sweep *w,
                             size_t column, const size_t vectors, const int passes_back,
                             vf *squares)
{
    vf x[SWEEP_VECTORS] = {vf_zero()}, back[SWEEP_VECTORS] = {vf_zero()};
    UNROLLED for (size_t i = 0; i < vectors; i++)
        x[i] = vf_mul(s->gain, vf_load(w->inputs + column + i * VF_LANES));
    for (size_t j = 0, at = w->weights + column; j < w->n_outputs; j++, at += w->stride) {
        vf delta = vf_set(w->deltas[j]);
        UNROLLED for (size_t i = 0; i < vectors; i++) {
            vf before = take_step(method, s, o, at + i * VF_LANES, delta, x[i], squares);
            if (passes_back) back[i] = vf_fma(before, delta, back[i]);
        }
    }
    if (passes_back)
        UNROLLED for (size_t i = 0; i < vectors; i++) {
            float *below = w->below + column + i * VF_LANES;
            vf_store(below, vf_mul(vf_load(below), back[i]));
        }
}

FC_INLINE void sweep_layer(const fc_method method, const step *s, optimised o, const sweep *w,
                           size_t n_inputs, const int passes_back, vf *squares)
{
    size_t column = 0, left = (n_inputs + VF_LANES - 1) / VF_LANES;
    /* One vector alone would wait on its own sum, so five go as three and two. */
    for (; left == 4 || left > 5; left -= 4, column += 4 * VF_LANES)
        sweep_columns(method, s, o, w, column, 4, passes_back, squares);
    if (left >= 3) {
        sweep_columns(method, s, o, w, column, 3, passes_back, squares);
        left -= 3;
        column += 3 * VF_LANES;
    }
    if (left == 2) sweep_columns(method, s, o, w, column, 2, passes_back, squares);
    if (left == 1) sweep_columns(method, s, o, w, column, 1, passes_back, squares);
}

/* Returns the sum of the squared weights from before the step. */
FC_INLINE float row_backward(const fc_method method, const fc_network *net, const step *s,
                             optimised o, row_state r)
{
    const step of_biases = bias_step(*s);
    vf squares = vf_zero(), unused = vf_zero();
    for (size_t l = net->n_layers; l-- > 0;) {
        const fc_layer *layer = net->layers + l;
        sweep w = {layer->weights, layer->stride, layer->n_outputs, row_inputs(net, layer, r),
                   r.deltas + place_of(net, layer),
                   l > 0 ? r.deltas + place_of(net, layer - 1) : NULL};
        if (l > 0)
            sweep_layer(method, s, o, &w, layer->n_inputs, 1, &squares);
        else
            sweep_layer(method, s, o, &w, layer->n_inputs, 0, &squares);
        for (size_t j = 0; j < w.n_outputs; j += VF_LANES)
            take_step(method, &of_biases, o, layer->biases + j, s->gain, vf_load(w.deltas + j),
                      &unused);
    }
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
    const row_state r = lay_out_row(net, work);
    step s = weight_step(rule, vf_set(learner->rate), 1);
    double loss = learner->loss, squares = learner->squares;
    const size_t bytes = prefetched_bytes(&inputs, net->n_features), ahead = rows_ahead(bytes);
    for (size_t i = 0; i < n_steps; i++) {
        load_row(&inputs, (size_t)order[i], net->n_features, r.inputs);
        row_forward(net, o.parameters, r);
        if (i + ahead < n_steps) /* here, where the loads would wait on the outputs anyway */
            prefetch_example(&inputs, &targets, (size_t)order[i + ahead], bytes, net->n_targets);
        loss += row_loss(net, &targets, (size_t)order[i], r);
        if (method == FC_ADAM) correct_learner(&s, learner);
        squares += row_backward(method, net, &s, o, r);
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
