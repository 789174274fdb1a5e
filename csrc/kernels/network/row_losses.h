/* The loss of one row, for outputs that lie along the lanes.
 *
 * They are those of one network, or of a quartet: four members, whose values are adjacent for
 * each unit. `members` is 1 or 4, and a constant. */
#ifndef FC_ROW_LOSSES_H
#define FC_ROW_LOSSES_H

#include "rows.h"
#include "units.h"

typedef struct {
    const float *z;
    const float *values;  /* the targets, or NULL if they are the labels */
    const float *weights; /* of the outputs, or NULL */
    float *deltas;
    vf labels;
} output_row;

/* The sum over the units of a vector, in every lane of the same member. */
FC_INLINE vf sum_over_units(vf a, const size_t members)
{
    if (members == 1) return vf_set(vf_sum(a));
    vf copies[VF_FOURS];
    UNROLLED for (size_t i = 0; i < VF_FOURS; i++) copies[i] = a;
    return vf_sum_fours(copies);
}

FC_INLINE vf largest_over_units(vf a, const size_t members)
{
    if (members == 1) return vf_set(vf_largest(a));
    float lanes[VF_LANES];
    vf_store(lanes, a);
    UNROLLED for (size_t i = 0; i < VF_LANES; i += 4) a = vf_max(a, vf_repeat_four(lanes + i));
    return a;
}

FC_INLINE vf within_layer(vf a, size_t left)
{
    return left >= VF_LANES ? a : vf_keep_first(a, left);
}

/* The vector of targets from place k on. */
FC_INLINE vf row_targets(const fc_network *net, const fc_targets *targets, const output_row *r,
                         size_t k, const size_t members)
{
    const size_t left = net->n_targets * members - k;
    if (!targets->labels) return vf_load_first(r->values + k, min_size(left, VF_LANES));
    const vf count = members == 1 ? vf_count() : vf_load(FOURS_COUNT);
    const vf outputs = vf_add(count, vf_set((float)(int)(k / members)));
    return within_layer(label_targets(net, targets, r->labels, outputs), left);
}

/* Multiplies the vector of outputs from k on by their weights, if they have any. */
FC_INLINE vf times_weights(vf a, const float *weights, size_t k, size_t n)
{
    return weights ? vf_mul(a, vf_load_first(weights + k, min_size(n - k, VF_LANES))) : a;
}

/* With weights, the loss is that of weighted_softmax_loss. */
FC_INLINE vf row_softmax_loss(const fc_network *net, const fc_targets *targets,
                              const output_row *r, const size_t members)
{
    const size_t n = net->n_targets * members;
    const float *z = r->z;
    vf top = members == 1 ? vf_set(z[0]) : vf_repeat_four(z);
    vf sum = vf_zero(), mass = vf_zero(), loss = vf_zero();
    for (size_t k = 0; k < n; k += VF_LANES)
        top = vf_max(top, vf_if_greater(vf_set((float)(int)(n - k)), vf_count(), vf_load(z + k), top));
    top = largest_over_units(top, members);
    for (size_t k = 0; k < n; k += VF_LANES) {
        vf shifted = vf_sub(vf_load(z + k), top);
        vf t = times_weights(row_targets(net, targets, r, k, members), r->weights, k, n);
        vf e = within_layer(vf_exp_negative(shifted), n - k);
        sum = vf_add(sum, times_weights(e, r->weights, k, n));
        mass = vf_add(mass, t);
        loss = vf_fnma(t, shifted, loss);
        vf_store(r->deltas + k, e);
    }
    sum = sum_over_units(sum, members);
    const vf scale = vf_div(sum_over_units(mass, members), sum);
    for (size_t k = 0; k < n; k += VF_LANES) {
        const vf t = row_targets(net, targets, r, k, members);
        const vf error = vf_sub(vf_mul(vf_load(r->deltas + k), scale), t);
        vf_store(r->deltas + k, times_weights(error, r->weights, k, n));
    }
    return sum_over_units(vf_fma(mass, vf_log(sum), loss), members);
}

/* Fills r->deltas, and returns the loss in every lane of the same member. */
FC_INLINE vf output_row_loss(const fc_network *net, const fc_targets *targets, const output_row *r,
                             const size_t members)
{
    if (net->output == FC_SOFTMAX) return row_softmax_loss(net, targets, r, members);
    const size_t n = net->n_targets * members;
    vf total = vf_zero(), delta;
    for (size_t k = 0; k < n; k += VF_LANES) {
        vf t = row_targets(net, targets, r, k, members);
        vf loss = unit_loss(net->output, net->loss, vf_load(r->z + k), t, &delta);
        total = vf_add(total, times_weights(within_layer(loss, n - k), r->weights, k, n));
        vf_store(r->deltas + k, times_weights(within_layer(delta, n - k), r->weights, k, n));
    }
    return sum_over_units(total, members);
}

FC_INLINE float row_loss_with(const float *weights, const fc_network *net,
                              const fc_targets *targets, size_t row, const float *z, float *deltas)
{
    output_row r = {.z = z, .weights = weights, .deltas = deltas};
    if (targets->labels) {
        r.labels = vf_set((float)targets->labels[row]);
    } else if (net->n_targets == 1 && net->output != FC_SOFTMAX) {
        /* Plain regression needs nothing across the lanes. */
        vf delta, t = vf_set(targets->values[row]);
        const vf loss = unit_loss(net->output, net->loss, vf_load(z), t, &delta);
        vf_store(deltas, vf_keep_first(delta, 1));
        return vf_first(loss);
    } else {
        r.values = targets->values + row * net->n_targets;
    }
    return vf_first(output_row_loss(net, targets, &r, 1));
}

/* It takes copies, so that the caller's stay where no store can alias them. */
FC_NOINLINE float weighted_row_loss(const fc_network network, const fc_targets targets, size_t row,
                                    const float *z, float *deltas)
{
    const float *weights = targets.output_weights + row * network.n_targets;
    return row_loss_with(weights, &network, &targets, row, z, deltas);
}

/* One network's loss on a row, and its deltas, from its last net inputs. */
FC_INLINE float row_loss(const fc_network *net, const fc_targets *targets, size_t row,
                         const float *z, float *deltas)
{
    if (RARELY(targets->output_weights != NULL))
        return weighted_row_loss(*net, *targets, row, z, deltas);
    return row_loss_with(NULL, net, targets, row, z, deltas);
}

#endif
