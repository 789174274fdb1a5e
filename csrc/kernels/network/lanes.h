/* Per-row training of a committee, with its members side by side in the lanes.
 *
 * A small network cannot fill a vector and waits on its own latency; many side by side can. With
 * a member in each lane, larger ones would outgrow the fastest cache, so they go as quartets.
 * Members never mix, so one's bits do not depend on its neighbours. */
#ifndef FC_LANES_H
#define FC_LANES_H

#include "lane_layers.h"
#include "lane_rows.h"
#include "losses.h"
#include "row_losses.h"

typedef struct {
    /* Of the last step, this one and the next, which is loaded early: a vector cannot be read
     * until the narrower stores that filled it have reached the cache. */
    float *examples[3];
    float *old_outputs, *outputs, *deltas; /* of all the layers; slopes until the backward pass */
    float *parameters, *spare;
    size_t n_values, n_parameters, size; /* floats of the outputs, the parameters, and all */
} lane_memory;

static lane_memory lay_out_lanes(const fc_network *net, fc_method method, float *work, size_t width)
{
    lane_memory m = {0};
    for (const fc_layer *layer = net->layers; layer <= last_layer(net); layer++) {
        m.n_values += lane_span(layer->n_outputs, width);
        m.n_parameters += lane_layer_size(method, layer, width);
    }
    for (size_t i = 0; i < 3; i++)
        m.examples[i] = carve(work, &m.size, lane_example_size(net, width));
    m.old_outputs = carve(work, &m.size, m.n_values);
    m.outputs = carve(work, &m.size, m.n_values);
    m.deltas = carve(work, &m.size, m.n_values);
    m.parameters = carve(work, &m.size, m.n_parameters + 2 * VF_LANES);
    m.spare = carve(work, &m.size, 4 * net->layers->stride);
    return m;
}

static size_t lanes_work(const fc_network *net, const fc_rule *rule, size_t width)
{
    return lay_out_lanes(net, rule->method, NULL, width).size;
}

/* Copies one of a member's flat arrays into its lane, or back. */
static void move_lane(const fc_network *net, fc_method method, float *flat, float *lanes,
                      size_t member, size_t width, int back)
{
    for (const fc_layer *layer = net->layers; layer <= last_layer(net); layer++) {
        const size_t stride = lane_stride(method, layer, width);
        for (size_t j = 0, at = member; j < layer->n_outputs; j++, at += width) {
            float *lane = lanes + at / VF_LANES * VF_LANES * arrays_for(method) + at % VF_LANES;
            float *own = flat + layer->biases + j, *next = flat + layer->weights + j * layer->stride;
            for (size_t i = 0; i <= layer->n_inputs; i++, lane += stride, own = next++)
                *(back ? own : lane) = *(back ? lane : own);
        }
        lanes += lane_layer_size(method, layer, width);
    }
}

static void move_learner(const fc_network *net, fc_method method, const fc_learner *learner,
                         float *lanes, size_t member, size_t width, int back)
{
    float *const flat[] = {learner->parameters, learner->velocity, learner->second_moment};
    for (size_t k = 0; k < arrays_for(method); k++)
        move_lane(net, method, flat[k], lanes + k * VF_LANES, member, width, back);
}

/* What the members have one each of, side by side. */
typedef struct {
    lane_sources sources;
    float rates[MAX_LANES], corrections_1[MAX_LANES], corrections_2[MAX_LANES];
    double losses[MAX_LANES], squares[MAX_LANES];
} lane_states;

FC_INLINE void add_to_totals(double *totals, const vf *values, const size_t width)
{
    float lanes[MAX_LANES];
    EACH_GROUP vf_store(lanes + g * VF_LANES, values[g]);
    for (size_t i = 0; i < width; i++) totals[i] += lanes[i];
}

/* Up to the last layer's net inputs. Each layer first takes the last row's step, if `steps` are
 * given. */
FC_INLINE void forward_lanes(const fc_method method, const fc_network *net, const step *steps,
                             const lane_memory *m, const size_t width, vf *squares)
{
    lane_layer l = {
        net->layers, m->parameters, m->examples[0], m->examples[1], m->outputs, m->deltas,
    };
    for (;; l.layer++) {
        const size_t span = lane_span(l.layer->n_outputs, width);
        if (steps)
            step_and_sum(method, steps, &l, width, squares);
        else
            sum_lanes(method, l, width);
        if (l.layer == last_layer(net)) break;
        activate_units(net->hidden, l.outputs, l.deltas, 1, span, span);
        l.parameters += lane_layer_size(method, l.layer, width);
        l.inputs = l.outputs;
        l.old_inputs = m->old_outputs + (l.outputs - m->outputs);
        l.outputs += span;
        l.deltas += span;
    }
}

/* Fills the last layer's deltas, and gives each group's losses. */
FC_INLINE void score_lanes(const fc_network *net, const fc_targets *targets, const lane_memory *m,
                           const size_t width, vf *losses)
{
    const size_t at = m->n_values - lane_span(net->n_targets, width);
    const float *z = m->outputs + at, *t = lane_targets(net, m->examples[1], width);
    if (width < VF_LANES) {
        const output_row r = {z, t, NULL, m->deltas + at, vf_repeat_four(t)};
        losses[0] = output_row_loss(net, targets, &r, width);
        return;
    }
    EACH_GROUP {
        const size_t lane = g * VF_LANES;
        const output_column c = {
            z + lane, t + lane, m->deltas + at + lane, net->n_targets, width, vf_set(1),
        };
        losses[g] = column_loss(net, targets, &c);
    }
}

FC_INLINE void backward_lanes(const fc_method method, const fc_network *net, const lane_memory *m,
                              const size_t width)
{
    lane_layer l = {
        .layer = last_layer(net), .parameters = m->parameters + m->n_parameters,
        .deltas = m->deltas + m->n_values,
    };
    for (; l.layer > net->layers; l.layer--) {
        l.parameters -= lane_layer_size(method, l.layer, width);
        l.deltas -= lane_span(l.layer->n_outputs, width);
        pass_back(method, &l, l.deltas - lane_span(l.layer->n_inputs, width), width);
    }
}

FC_INLINE void correct_lanes(step *steps, lane_states *states, const size_t width)
{
    EACH_GROUP {
        vf first = load_members(states->corrections_1, g, width);
        vf second = load_members(states->corrections_2, g, width);
        correct_adam(steps + g, load_members(states->rates, g, width), &first, &second);
        vf_store(states->corrections_1 + g * VF_LANES, first);
        vf_store(states->corrections_2 + g * VF_LANES, second);
    }
}

/* This step's example and outputs become the last one's. */
FC_INLINE void rotate_lanes(lane_memory *m)
{
    float *example = m->examples[0], *outputs = m->old_outputs;
    m->examples[0] = m->examples[1], m->examples[1] = m->examples[2], m->examples[2] = example;
    m->old_outputs = m->outputs, m->outputs = outputs;
}

/* The last forward pass takes a step like any other, but on a row that is not used. */
FC_INLINE void run_lanes(const fc_method method, const size_t width, const fc_network network,
                         const fc_rule *rule, const fc_targets targets, lane_states *states,
                         lane_memory m, size_t n_steps)
{
    const fc_network *net = &network;
    const lane_sources *sources = &states->sources;
    const int prefetches = sources->share_packed_rows && sources->inputs[0]->outgrows_cache;
    step steps[FC_LANE_GROUPS];
    EACH_GROUP steps[g] = weight_step(rule, load_members(states->rates, g, width), 1);
    for (size_t at = 0; at < n_steps; at++) {
        vf losses[FC_LANE_GROUPS], squares[FC_LANE_GROUPS] = {vf_zero(), vf_zero()};
        if (at + 1 < n_steps) load_lanes(net, targets, sources, at + 1, m.examples[2], width);
        if (prefetches && at + 2 < n_steps) prefetch_lanes(net, &targets, sources, at + 2, width);
        score_lanes(net, &targets, &m, width, losses);
        backward_lanes(method, net, &m, width);
        if (method == FC_ADAM) correct_lanes(steps, states, width);
        rotate_lanes(&m);
        forward_lanes(method, net, steps, &m, width, squares);
        add_to_totals(states->losses, losses, width);
        if (method < FC_SGD) continue;
        if (width < VF_LANES) squares[0] = sum_over_units(squares[0], width);
        add_to_totals(states->squares, squares, width);
    }
}

/* Spare lanes repeat the first learner, and their results are dropped. */
static lane_states enter_lanes(fc_learner *const *learners, size_t n_learners, float *spare)
{
    lane_states s = {.sources = {.share_packed_rows = 1, .spare = spare}};
    for (size_t i = 0; i < MAX_LANES; i++) {
        const fc_learner *learner = learners[i < n_learners ? i : 0];
        s.sources.inputs[i] = &learner->inputs;
        s.sources.orders[i] = learner->order;
        s.sources.share_packed_rows &=
            is_packed(&learner->inputs) && learner->inputs.values == learners[0]->inputs.values;
        s.rates[i] = learner->rate;
        s.corrections_1[i] = learner->correction_1;
        s.corrections_2[i] = learner->correction_2;
        s.losses[i] = learner->loss;
        s.squares[i] = learner->squares;
    }
    return s;
}

static void leave_lanes(const lane_states *s, fc_learner *const *learners, size_t n_learners)
{
    for (size_t i = 0; i < n_learners; i++) {
        learners[i]->correction_1 = s->corrections_1[i];
        learners[i]->correction_2 = s->corrections_2[i];
        learners[i]->loss = s->losses[i];
        learners[i]->squares = s->squares[i];
    }
}

static void train_lanes(const fc_network *net, const fc_rule *rule, fc_learner *const *learners,
                        size_t n_learners, size_t width, const fc_targets *targets, size_t n_steps,
                        float *work)
{
    const float_mode mode = flush_denormals();
    const lane_memory m = lay_out_lanes(net, rule->method, work, width);
    lane_states states = enter_lanes(learners, n_learners, m.spare);
    for (size_t i = 0; i < width; i++)
        move_learner(net, rule->method, learners[i < n_learners ? i : 0], m.parameters, i, width, 0);
    load_lanes(net, *targets, &states.sources, 0, m.examples[1], width);
    forward_lanes(rule->method, net, NULL, &m, width, NULL);
#define RUN_WITH(method, width) run_lanes(method, width, *net, rule, *targets, &states, m, n_steps)
#define RUN(method)                                    \
    if (width < VF_LANES) RUN_WITH(method, FC_QUARTET); \
    else if (width == VF_LANES) RUN_WITH(method, VF_LANES); \
    else RUN_WITH(method, MAX_LANES)
    WITH_METHOD(rule->method, RUN)
#undef RUN
#undef RUN_WITH
    for (size_t i = 0; i < n_learners; i++)
        move_learner(net, rule->method, learners[i], m.parameters, i, width, 1);
    leave_lanes(&states, learners, n_learners);
    set_float_mode(mode);
}

#undef EACH_GROUP

#endif
