/* One layer of several members side by side.
 *
 * Every array has a unit's value for all `width` members together. The width is a constant: one
 * or two vectors, or 4, when a vector holds several units. A layer's units are padded to whole
 * vectors, and the weights of the padding stay 0. */
#ifndef FC_LANE_LAYERS_H
#define FC_LANE_LAYERS_H

#include "step.h"

#define EACH_GROUP UNROLLED for (size_t g = 0; g < groups_of(width); g++)
#define LANE_TILE 2 /* vectors of a group that share the loads of an input */

FC_INLINE size_t groups_of(const size_t width) { return max_size(width / VF_LANES, 1); }

/* Floats for n units. */
FC_INLINE size_t lane_span(size_t n, const size_t width) { return round_up(n * width, VF_LANES); }

/* Each vector of parameters is followed by its velocity and its second moment, if it has them. */
FC_INLINE size_t arrays_for(const fc_method method)
{
    return method == FC_PLAIN ? 1 : method == FC_ADAM ? 3 : 2;
}

FC_INLINE optimised interleaved(float *parameters)
{
    return (optimised){parameters, parameters + VF_LANES, parameters + 2 * VF_LANES};
}

/* Floats from one input's parameters to the next's. The biases come before the first input. */
FC_INLINE size_t lane_stride(const fc_method method, const fc_layer *layer, const size_t width)
{
    return arrays_for(method) * lane_span(layer->n_outputs, width);
}

FC_INLINE size_t lane_layer_size(const fc_method method, const fc_layer *layer, const size_t width)
{
    return (1 + lane_span(layer->n_inputs, width) / width) * lane_stride(method, layer, width);
}

/* One unit's values for group g, in every lane of the same member. */
FC_INLINE vf load_members(const float *unit, size_t g, const size_t width)
{
    return width < VF_LANES ? vf_repeat_four(unit) : vf_load(unit + g * VF_LANES);
}

typedef struct {
    const fc_layer *layer;
    float *parameters;
    const float *old_inputs, *inputs; /* of the last row and of the next */
    float *outputs, *deltas;
} lane_layer;

/* The net inputs alone, with the same bits as those of step_and_sum. */
FC_NOINLINE void sum_lanes(fc_method method, lane_layer l, size_t width)
{
    const size_t stride = lane_stride(method, l.layer, width);
    for (size_t j = 0; j < l.layer->n_outputs * width; j += VF_LANES) {
        const float *w = l.parameters + j * arrays_for(method);
        const size_t g = j / VF_LANES % groups_of(width);
        vf sum = vf_load(w);
        for (size_t i = 0; i < l.layer->n_inputs; i++)
            sum = vf_fma(vf_load(w += stride), load_members(l.inputs + i * width, g, width), sum);
        vf_store(l.outputs + j, sum);
    }
}

FC_INLINE void step_and_sum_tile(const fc_method method, const step *steps, const lane_layer *l,
                                 size_t first, const size_t depth, const size_t width, vf *squares)
{
    const size_t stride = lane_stride(method, l->layer, width), end = l->layer->n_inputs * width;
    float *w = l->parameters + first * arrays_for(method);
    vf push[LANE_TILE][FC_LANE_GROUPS] = {{vf_zero()}};
    vf sum[LANE_TILE][FC_LANE_GROUPS] = {{vf_zero()}};
#define EACH_SUM UNROLLED for (size_t t = 0; t < depth; t++) EACH_GROUP
#define PLACE ((t * groups_of(width) + g) * VF_LANES)
    EACH_SUM {
        const step of_bias = bias_step(steps[g]);
        const size_t at = PLACE * arrays_for(method);
        vf unused = vf_zero();
        push[t][g] = vf_mul(steps[g].gain, vf_load(l->deltas + first + PLACE));
        take_step(method, &of_bias, interleaved(w), at, push[t][g], vf_set(1), &unused);
        sum[t][g] = vf_load(w + at);
    }
    for (size_t i = 0; i < end; i += width) {
        vf old_x[FC_LANE_GROUPS] = {vf_zero()}, x[FC_LANE_GROUPS] = {vf_zero()};
        EACH_GROUP old_x[g] = load_members(l->old_inputs + i, g, width);
        EACH_GROUP x[g] = load_members(l->inputs + i, g, width);
        w += stride;
        EACH_SUM {
            const size_t at = PLACE * arrays_for(method);
            take_step(method, steps + g, interleaved(w), at, push[t][g], old_x[g], squares + g);
            sum[t][g] = vf_fma(vf_load(w + at), x[g], sum[t][g]);
        }
    }
    EACH_SUM vf_store(l->outputs + first + PLACE, sum[t][g]);
#undef PLACE
#undef EACH_SUM
}

/* Takes the last row's step, and gives the next row's net inputs by the moved weights. The
 * sweep goes at the speed of its stores, so the sums cost no time of their own. */
FC_INLINE void step_and_sum(const fc_method method, const step *steps, const lane_layer *l,
                            const size_t width, vf *squares)
{
    const size_t n = lane_span(l->layer->n_outputs, width), one = groups_of(width) * VF_LANES;
    size_t j = 0;
    for (; j + LANE_TILE * one <= n; j += LANE_TILE * one)
        step_and_sum_tile(method, steps, l, j, LANE_TILE, width, squares);
    if (j < n) step_and_sum_tile(method, steps, l, j, 1, width, squares);
}

/* Turns the slopes of the layer below into its deltas. */
FC_INLINE void pass_back(const fc_method method, const lane_layer *l, float *below,
                         const size_t width)
{
    const size_t stride = lane_stride(method, l->layer, width);
    const size_t n = lane_span(l->layer->n_outputs, width), one = groups_of(width) * VF_LANES;
    const size_t units = one / width; /* of the layer below, in one vector */
    const float *w = l->parameters + stride;
    for (size_t i = 0; i < l->layer->n_inputs * width; i += one, w += units * stride) {
        vf sums[FC_LANE_GROUPS][VF_FOURS];
#define EACH_SUM EACH_GROUP UNROLLED for (size_t u = 0; u < units; u++)
        EACH_SUM sums[g][u] = vf_zero();
        for (size_t j = 0; j < n; j += one)
            EACH_SUM {
                const size_t at = j + g * VF_LANES;
                const vf weights = vf_load(w + u * stride + at * arrays_for(method));
                sums[g][u] = vf_fma(weights, vf_load(l->deltas + at), sums[g][u]);
            }
#undef EACH_SUM
        EACH_GROUP {
            const vf sum = units > 1 ? vf_sum_fours(sums[g]) : sums[g][0];
            vf_store(below + i + g * VF_LANES, vf_mul(vf_load(below + i + g * VF_LANES), sum));
        }
    }
}

#endif
