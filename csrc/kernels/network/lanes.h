/* Per-row training of a committee, with one member in each lane.
 *
 * A small network cannot fill a vector and waits on its own latency; many side by side
 * can. Lanes never mix, so a member's bits do not depend on its neighbours. */
#ifndef FC_LANES_H
#define FC_LANES_H

#include "losses.h"
#include "step.h"

#define MAX_LANES (FC_LANE_GROUPS * VF_LANES)
#define EACH_GROUP UNROLLED for (size_t g = 0, lane = 0; g < groups; g++, lane += VF_LANES)

/* Here a layer is (inputs + 1) x outputs x members, the biases being the last input. */
static size_t lane_parameters(const fc_network *net)
{
    size_t n = 0;
    for (size_t l = 0; l < net->n_layers; l++)
        n += (net->layers[l].n_inputs + 1) * net->layers[l].n_outputs;
    return n;
}

static size_t lanes_work(const fc_network *net)
{
    return 3 * round_up(lane_parameters(net) * MAX_LANES, 16) +
           lay_out_block(net, NULL, MAX_LANES, MAX_LANES, NULL, 1).size;
}

/* Copies one member's flat array into its lane, or back. */
static void move_lane(const fc_network *net, float *flat, float *lane, size_t width, int back)
{
    for (const fc_layer *layer = net->layers; layer <= last_layer(net); layer++)
        for (size_t i = 0; i <= layer->n_inputs; i++) {
            float *own = flat + (i < layer->n_inputs ? layer->weights + i : layer->biases);
            size_t step = i < layer->n_inputs ? layer->stride : 1;
            for (size_t j = 0; j < layer->n_outputs; j++, lane += width)
                if (back)
                    own[j * step] = *lane;
                else
                    *lane = own[j * step];
        }
}

static void move_learner(const fc_network *net, fc_method method, const fc_learner *learner,
                         optimised o, size_t lane, size_t width, int back)
{
    move_lane(net, learner->parameters, o.parameters + lane, width, back);
    if (method != FC_PLAIN) move_lane(net, learner->velocity, o.velocity + lane, width, back);
    if (method == FC_ADAM)
        move_lane(net, learner->second_moment, o.second_moment + lane, width, back);
}

/* `w` is the first weight of the layer. */
FC_INLINE void lanes_net_inputs(const fc_layer *layer, const float *w, const block *b,
                                const size_t groups)
{
    const size_t width = groups * VF_LANES, n_inputs = layer->n_inputs;
    const size_t input_step = layer->n_outputs * width;
    const float *x = outputs_of(b, layer->first_input);
    float *z = outputs_of(b, layer->first_output);
    for (size_t j = 0; j < input_step; j += width) {
        vf sum[FC_LANE_GROUPS] = {vf_zero()};
        EACH_GROUP sum[g] = vf_load(w + n_inputs * input_step + j + lane);
        for (size_t i = 0; i < n_inputs; i++)
            EACH_GROUP sum[g] = vf_fma(vf_load(w + i * input_step + j + lane),
                                       vf_load(x + i * width + lane), sum[g]);
        EACH_GROUP vf_store(z + j + lane, sum[g]);
    }
}

/* Returns the end of the parameters. */
FC_INLINE size_t lanes_forward(const fc_network *net, const float *parameters, const block *b,
                               const size_t groups)
{
    size_t at = 0;
    for (const fc_layer *layer = net->layers; layer <= last_layer(net); layer++) {
        lanes_net_inputs(layer, parameters + at, b, groups);
        if (layer < last_layer(net))
            activate_layer(net->hidden, layer, b, deltas_of(net, b, layer->first_output));
        at += (layer->n_inputs + 1) * layer->n_outputs * groups * VF_LANES;
    }
    return at;
}

/* Updates the layer whose parameters start at `at`. If `passes_back`, the slopes below turn
 * into deltas, by the weights as they were before. */
FC_INLINE void lanes_sweep(const fc_method method, const fc_network *net, const fc_layer *layer,
                           const step *steps, optimised o, size_t at, const block *b,
                           const size_t groups, const int passes_back, vf *squares)
{
    const size_t width = groups * VF_LANES, input_step = layer->n_outputs * width;
    const size_t first = layer->first_input, end = first + layer->n_inputs;
    const float *deltas = deltas_of(net, b, layer->first_output);
    for (size_t i = first; i < end; i++, at += input_step) {
        vf x[FC_LANE_GROUPS] = {vf_zero()}, back[FC_LANE_GROUPS] = {vf_zero()};
        EACH_GROUP x[g] = vf_mul(steps[g].gain, vf_load(outputs_of(b, i) + lane));
        for (size_t j = 0; j < input_step; j += width)
            EACH_GROUP {
                vf delta = vf_load(deltas + j + lane);
                vf before = take_step(method, steps + g, o, at + j + lane, delta, x[g], squares + g);
                if (passes_back) back[g] = vf_fma(before, delta, back[g]);
            }
        if (passes_back)
            EACH_GROUP {
                float *below = deltas_of(net, b, i) + lane;
                vf_store(below, vf_mul(vf_load(below), back[g]));
            }
    }
    for (size_t j = 0; j < input_step; j += width)
        EACH_GROUP {
            step s = bias_step(steps[g]);
            vf unused = vf_zero();
            take_step(method, &s, o, at + j + lane, s.gain, vf_load(deltas + j + lane), &unused);
        }
}

FC_INLINE void lanes_backward(const fc_method method, const fc_network *net, const step *steps,
                              optimised o, size_t at, const block *b, const size_t groups,
                              float *lane_squares)
{
    vf squares[FC_LANE_GROUPS] = {vf_zero()};
    for (const fc_layer *layer = last_layer(net); layer > net->layers; layer--) {
        at -= (layer->n_inputs + 1) * layer->n_outputs * groups * VF_LANES;
        lanes_sweep(method, net, layer, steps, o, at, b, groups, 1, squares);
    }
    lanes_sweep(method, net, net->layers, steps, o, 0, b, groups, 0, squares);
    EACH_GROUP vf_store(lane_squares + lane, squares[g]);
}

/* What the members have one each of, side by side. */
typedef struct {
    const fc_learner *learners[MAX_LANES];
    const int32_t *orders[MAX_LANES];
    float rates[MAX_LANES], corrections_1[MAX_LANES], corrections_2[MAX_LANES];
    double losses[MAX_LANES], squares[MAX_LANES];
    int share_packed_rows;
} lane_states;

/* Puts each member's row of step `at` into its lane. */
FC_INLINE void lanes_load(const fc_network *net, const fc_targets *targets, const lane_states *m,
                          size_t at, const block *b, const size_t groups)
{
    const size_t n = net->n_features, width = groups * VF_LANES;
    const fc_inputs *shared = &m->learners[0]->inputs;
    size_t order[MAX_LANES];
    for (size_t i = 0; i < width; i++) order[i] = (size_t)m->orders[i][at];
    if (targets->labels)
        for (size_t i = 0; i < width; i++) b->targets[i] = (float)targets->labels[order[i]];
    else
        for (size_t i = 0; i < width; i++) load_target(net, targets, order[i], b, i);
    if (!m->share_packed_rows) {
        for (size_t i = 0; i < width; i++)
            load_row(&m->learners[i]->inputs, order[i], n, b->inputs + i * net->layers->stride);
        turn_inputs(net, b, width);
        return;
    }
    for (size_t lane = 0; lane < width; lane += VF_LANES) {
        const float *rows[VF_LANES];
        UNROLLED for (size_t i = 0; i < VF_LANES; i++)
            rows[i] = (const float *)row_address(shared, order[lane + i]);
        for (size_t j = 0; j < n; j += VF_LANES) {
            const size_t left = min_size(n - j, VF_LANES);
            vf tile[VF_LANES];
            UNROLLED for (size_t i = 0; i < VF_LANES; i++) tile[i] = vf_load_first(rows[i] + j, left);
            vf_transpose(tile);
            UNROLLED for (size_t i = 0; i < VF_LANES; i++)
                if (i < left) vf_store(b->outputs + (j + i) * width + lane, tile[i]);
        }
    }
}

/* Asks the cache for the rows of step `at`, which then arrive during the step before. */
FC_INLINE void lanes_prefetch(const fc_network *net, const fc_targets *targets,
                              const lane_states *m, size_t at, size_t width)
{
    const fc_inputs inputs = m->learners[0]->inputs;
    const size_t bytes = prefetched_bytes(&inputs, net->n_features);
    for (size_t i = 0; i < width; i++)
        prefetch_example(&inputs, targets, (size_t)m->orders[i][at], bytes, net->n_targets);
}

FC_INLINE void run_lanes(const fc_method method, const size_t groups, const fc_network network,
                         const fc_rule *rule, const fc_targets targets, lane_states *m, optimised o,
                         block b, size_t n_steps)
{
    const fc_network *net = &network;
    const size_t width = groups * VF_LANES;
    b.width = b.step = width; /* as constants, for the loops below to unroll */
    b.first = 0;
    const int prefetches = m->share_packed_rows && m->learners[0]->inputs.outgrows_cache;
    step steps[FC_LANE_GROUPS];
    float squares[MAX_LANES];
    EACH_GROUP steps[g] = weight_step(rule, vf_load(m->rates + lane), 1);
    for (size_t at = 0; at < n_steps; at++) {
        lanes_load(net, &targets, m, at, &b, groups);
        if (prefetches && at + 1 < n_steps) lanes_prefetch(net, &targets, m, at + 1, width);
        size_t end = lanes_forward(net, o.parameters, &b, groups);
        output_deltas(net, &targets, &b);
        if (method == FC_ADAM)
            EACH_GROUP {
                vf first = vf_load(m->corrections_1 + lane);
                vf second = vf_load(m->corrections_2 + lane);
                correct_adam(steps + g, vf_load(m->rates + lane), &first, &second);
                vf_store(m->corrections_1 + lane, first);
                vf_store(m->corrections_2 + lane, second);
            }
        lanes_backward(method, net, steps, o, end, &b, groups, squares);
        for (size_t i = 0; i < width; i++) m->losses[i] += b.losses[i];
        if (method >= FC_SGD)
            for (size_t i = 0; i < width; i++) m->squares[i] += squares[i];
    }
}

/* Spare lanes repeat the first learner, and their results are dropped. */
static lane_states enter_lanes(fc_learner *const *learners, size_t n_learners)
{
    lane_states m = {.share_packed_rows = 1};
    for (size_t i = 0; i < MAX_LANES; i++) {
        const fc_learner *learner = m.learners[i] = learners[i < n_learners ? i : 0];
        m.orders[i] = learner->order;
        m.rates[i] = learner->rate;
        m.corrections_1[i] = learner->correction_1;
        m.corrections_2[i] = learner->correction_2;
        m.losses[i] = learner->loss;
        m.squares[i] = learner->squares;
        m.share_packed_rows &=
            is_packed(&learner->inputs) && learner->inputs.values == learners[0]->inputs.values;
    }
    return m;
}

static void leave_lanes(const lane_states *m, fc_learner *const *learners, size_t n_learners)
{
    for (size_t i = 0; i < n_learners; i++) {
        learners[i]->correction_1 = m->corrections_1[i];
        learners[i]->correction_2 = m->corrections_2[i];
        learners[i]->loss = m->losses[i];
        learners[i]->squares = m->squares[i];
    }
}

static void train_lanes(const fc_network *net, const fc_rule *rule, fc_learner *const *learners,
                        size_t n_learners, const fc_targets *targets, size_t n_steps, float *work)
{
    float_mode mode = flush_denormals();
    const size_t width = round_up(n_learners, VF_LANES);
    block b = lay_out_block(net, work, MAX_LANES, MAX_LANES, NULL, 1);
    optimised o;
    o.parameters = carve(work, &b.size, lane_parameters(net) * width);
    o.velocity = carve(work, &b.size, lane_parameters(net) * width);
    o.second_moment = carve(work, &b.size, lane_parameters(net) * width);
    lane_states m = enter_lanes(learners, n_learners);
    for (size_t i = 0; i < width; i++) {
        move_learner(net, rule->method, m.learners[i], o, i, width, 0);
        b.weights[i] = 1;
    }
#define RUN(method)                                                        \
    if (width == VF_LANES)                                                 \
        run_lanes(method, 1, *net, rule, *targets, &m, o, b, n_steps);     \
    else                                                                   \
        run_lanes(method, FC_LANE_GROUPS, *net, rule, *targets, &m, o, b, n_steps)
    WITH_METHOD(rule->method, RUN)
#undef RUN
    for (size_t i = 0; i < n_learners; i++)
        move_learner(net, rule->method, learners[i], o, i, width, 1);
    leave_lanes(&m, learners, n_learners);
    set_float_mode(mode);
}

#undef EACH_GROUP

#endif
