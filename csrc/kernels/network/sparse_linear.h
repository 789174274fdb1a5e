/* One layer trained on sparse rows, at the cost of their stored values.
 *
 * A step with no gradient on a weight still does v = momentum v and w = keep w + v. The decay
 * is common to all weights, so they are stored divided by the product of the keeps. What the
 * velocity owes is made up when the column is next met: n steps later it has added
 * travel[n] v to the weight, and become fading[n] v. */
#ifndef FC_SPARSE_LINEAR_H
#define FC_SPARSE_LINEAR_H

#include <math.h>

#include "row_losses.h"
#include "step.h"

#define LEAST_SCALE 1e-9 /* so that a stored weight is far from overflowing */
#define SPARSE_ROWS_AHEAD 4

FC_INLINE void prefetch_momentum(const float *velocity, const fc_arrears *arrears, sparse_row x)
{
    for (size_t i = 0; i < min_size(x.n, 256); i++) {
        prefetch(velocity + x.columns[i]);
        prefetch(arrears->met + x.columns[i]);
    }
}

/* A row's columns lie all over the weights, and each would wait on the memory. So those of the
 * `next` row are asked for between the sums, which then cost no time of their own. */
FC_INLINE float sparse_dot(const float *w, sparse_row x, sparse_row next)
{
    float sums[4] = {0};
    size_t i = 0, asked = 0;
    for (; i + 4 <= x.n; i += 4) {
        if (asked + 4 <= next.n)
            UNROLLED for (size_t j = 0; j < 4; j++) prefetch(w + next.columns[asked++]);
        UNROLLED for (size_t j = 0; j < 4; j++)
            sums[j] = float_fma(w[x.columns[i + j]], x.values[i + j], sums[j]);
    }
    for (; i < x.n; i++) sums[0] = float_fma(w[x.columns[i]], x.values[i], sums[0]);
    for (; asked < min_size(next.n, 256); asked++) prefetch(w + next.columns[asked]);
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

FC_INLINE void sparse_add(float *w, sparse_row x, float factor)
{
    UNROLLED for (size_t i = 0; i < x.n; i++)
        w[x.columns[i]] = float_fma(factor, x.values[i], w[x.columns[i]]);
}

/* Brings the weights and velocities of a row's columns up to the present step. */
FC_INLINE void catch_up(const fc_layer *layer, optimised o, fc_arrears *arrears, sparse_row x)
{
    const float unscale = (float)(1 / arrears->scale);
    const int32_t now = arrears->n_steps;
    for (size_t i = 0; i < x.n; i++) {
        const size_t column = (size_t)x.columns[i];
        const fc_coasting owed = arrears->coasting[now - arrears->met[column]];
        const float travel = (float)owed.travel * unscale;
        arrears->met[column] = now;
        for (size_t k = 0, at = column; k < layer->n_outputs; k++, at += layer->stride) {
            o.parameters[at] = float_fma(travel, o.velocity[at], o.parameters[at]);
            o.velocity[at] *= (float)owed.fading;
        }
    }
}

static void pay_arrears(const fc_network *net, fc_learner *learner, fc_arrears *arrears)
{
    const float_mode mode = flush_denormals();
    const fc_layer *layer = net->layers;
    const float scale = (float)arrears->scale;
    float *w = learner->parameters, *v = learner->velocity;
    if (arrears->met && arrears->n_steps > 0) {
        for (size_t k = 0; k < layer->n_outputs; k++, w += layer->stride, v += layer->stride)
            for (size_t j = 0; j < layer->n_inputs; j++) {
                const fc_coasting owed = arrears->coasting[arrears->n_steps - arrears->met[j]];
                w[j] = float_fma((float)owed.travel, v[j], scale * w[j]);
                v[j] *= (float)owed.fading;
            }
        memset(arrears->met, 0, layer->n_inputs * sizeof *arrears->met);
    } else if (scale != 1) {
        for (size_t at = 0; at < net->n_weights; at += VF_LANES)
            vf_store(w + at, vf_mul(vf_load(w + at), vf_set(scale)));
    }
    arrears->scale = 1;
    arrears->n_steps = 0;
    set_float_mode(mode);
}

/* Takes the part of a step that needs no gradient, by putting it on the account. */
FC_INLINE void coast(const fc_network *net, float momentum, fc_learner *learner,
                     fc_arrears *arrears)
{
    arrears->scale *= arrears->keep;
    if (arrears->met) {
        fc_coasting *next = arrears->coasting + ++arrears->n_steps;
        next->fading = momentum * next[-1].fading;
        next->travel = arrears->keep * next[-1].travel + next->fading;
    }
    if (RARELY(fabs(arrears->scale) < LEAST_SCALE)) pay_arrears(net, learner, arrears);
}

/* Returns the row's loss and fills `deltas`. */
FC_INLINE float sparse_row_loss(const fc_network *net, const fc_learner *learner,
                                const fc_targets *targets, int32_t row, sparse_row next,
                                fc_arrears *arrears, float *z, float *deltas)
{
    const fc_layer *layer = net->layers;
    const sparse_row x = sparse_row_at(&learner->inputs, (size_t)row);
    const float *w = learner->parameters, *biases = w + layer->biases;
    if (arrears->met) catch_up(layer, arrays_of(learner), arrears, x);
    for (size_t k = 0; k < layer->n_outputs; k++, w += layer->stride)
        z[k] = float_fma((float)arrears->scale, sparse_dot(w, x, next), biases[k]);
    return row_loss(net, targets, (size_t)row, z, deltas);
}

/* Adds gain x deltas to the weights and the biases, and to their velocities. */
FC_INLINE void push_sparse_row(const fc_layer *layer, optimised o, fc_arrears *arrears,
                               sparse_row x, const float *deltas, float gain)
{
    const float unscale = (float)(1 / arrears->scale);
    if (arrears->met) catch_up(layer, o, arrears, x);
    for (size_t k = 0; k < layer->n_outputs; k++) {
        const float push = gain * deltas[k];
        if (push == 0) continue; /* as for most rows of a perceptron */
        sparse_add(o.parameters + k * layer->stride, x, push * unscale);
        o.parameters[layer->biases + k] += push;
        if (!arrears->met) continue;
        sparse_add(o.velocity + k * layer->stride, x, push);
        o.velocity[layer->biases + k] += push;
    }
}

static void train_sparse_linear(const fc_network *net, const fc_rule *rule, fc_learner *learner,
                                const fc_targets *targets, size_t n_rows, size_t batch_size,
                                fc_arrears *arrears, float *work)
{
    const float_mode mode = flush_denormals();
    const fc_layer *layer = net->layers;
    const fc_inputs *inputs = &learner->inputs;
    const int32_t *order = learner->order;
    const optimised o = arrays_of(learner);
    const size_t width = net->scales - net->n_weights;
    const float *weights = batch_size > 1 ? targets->weights : NULL;
    const float keep = vf_first(weight_step(rule, vf_set(learner->rate), 1).keep);
    if (arrears->met && keep != arrears->keep) pay_arrears(net, learner, arrears);
    arrears->keep = keep;
    for (size_t first = 0; first < n_rows; first += batch_size) {
        const size_t end = min_size(first + batch_size, n_rows);
        fc_totals batch = {0, 0};
        for (size_t i = first; i < end; i++) {
            if (i + 2 * SPARSE_ROWS_AHEAD < n_rows)
                prefetch(inputs->row_starts + order[i + 2 * SPARSE_ROWS_AHEAD]);
            if (i + SPARSE_ROWS_AHEAD < n_rows) {
                const size_t ahead = (size_t)order[i + SPARSE_ROWS_AHEAD];
                prefetch_sparse_row(sparse_row_at(inputs, ahead));
                prefetch_example(inputs, targets, ahead, 0, net->n_targets);
            }
            sparse_row next = {0};
            if (i + 1 < n_rows && layer->n_inputs > CACHED_COLUMNS)
                next = sparse_row_at(inputs, (size_t)order[i + 1]);
            if (arrears->met) prefetch_momentum(o.velocity, arrears, next);
            float *deltas = work + (1 + i - first) * width;
            const float weight = weights ? weights[order[i]] : 1;
            batch.loss += weight * sparse_row_loss(net, learner, targets, order[i], next, arrears,
                                                   work, deltas);
            batch.weight += weight;
        }
        /* As in the dense batches, a nearly weightless one is not scaled up in full. */
        const double size = (double)(end - first), least = 1e-3 * size;
        const double share = 1 / (batch.weight > least ? batch.weight : least);
        learner->loss += size * share * batch.loss;
        coast(net, rule->momentum, learner, arrears);
        if (arrears->met)
            for (size_t at = layer->biases; at < layer->biases + layer->n_outputs; at++)
                o.parameters[at] += o.velocity[at] *= rule->momentum;
        for (size_t i = first; i < end; i++) {
            const float gain = -learner->rate * (float)share * (weights ? weights[order[i]] : 1);
            push_sparse_row(layer, o, arrears, sparse_row_at(inputs, (size_t)order[i]),
                            work + (1 + i - first) * width, gain);
        }
    }
    set_float_mode(mode);
}

#endif
