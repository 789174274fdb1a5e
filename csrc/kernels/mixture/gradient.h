/* Gradients of a mixture. The network engine does the passes; this sets their deltas. */
#ifndef FC_MIXTURE_GRADIENT_H
#define FC_MIXTURE_GRADIENT_H

#include "family.h"

/* The gates' block, then what belongs to the tree, then a block for each expert. */
typedef struct {
    block gates;    /* its deltas hold each branch's probability until backward_gates */
    float *counts;  /* branches x rows: the share of each row's delta that passes there */
    int32_t *drawn; /* the rows that drew one expert, and then their places in the block */
    float *experts;
    size_t expert_size, block_rows, size;
} mixture_block;

static mixture_block lay_out_mixture(const fc_mixture *m, fc_work work)
{
    mixture_block b = {.gates = row_block(m->gates, m->gate_inputs, work, 1)};
    b.size = b.gates.size;
    b.block_rows = work.block_rows;
    b.counts = carve(work.memory, &b.size, m->tree.n_branches * b.gates.step);
    b.drawn = (int32_t *)carve(work.memory, &b.size, 2 * work.block_rows);
    b.expert_size = block_work(m->expert, m->expert_inputs, work.block_rows, 1);
    b.experts = carve(work.memory, &b.size, m->tree.n_leaves * b.expert_size);
    return b;
}

static size_t mixture_work(const fc_mixture *m, size_t block_rows)
{
    return lay_out_mixture(m, (fc_work){NULL, block_rows}).size;
}

static block expert_block(const fc_mixture *m, const mixture_block *b, size_t expert, size_t n_rows)
{
    fc_work work = {b->experts + expert * b->expert_size, b->block_rows};
    block own = row_block(m->expert, m->expert_inputs, work, 1);
    own.width = round_up(n_rows, VF_LANES);
    return own;
}

FC_INLINE size_t expert_place(const fc_mixture *m, size_t expert)
{
    return m->gates->n_parameters + expert * m->expert->n_parameters;
}

FC_INLINE float *leaf_counts(const fc_mixture *m, const mixture_block *b)
{
    return b->counts + (m->tree.n_branches - m->tree.n_leaves) * b->gates.step;
}

/* Returns the logs of the leaves' weights (leaves x rows), and loads the rows' weights. */
static const float *forward_gates(const fc_mixture *m, row_range rows, mixture_block *b)
{
    const size_t first = m->gates->n_features;
    block *gates = &b->gates;
    forward(m->gates, m->parameters, m->gate_inputs, rows, 0, NULL, gates);
    descend_tree_float(&m->tree, outputs_of(gates, first), gates->deltas, gates->step,
                       gates->width);
    const float *weights = m->targets->weights;
    for (size_t i = 0; i < gates->width; i++)
        gates->weights[i] = i >= rows.n ? 0 : weights ? weights[row_at(rows, i)] : 1;
    return outputs_of(gates, first + m->tree.n_branches - m->tree.n_leaves);
}

/* A branch's delta is g times its gate's count, less its own count. */
static void backward_gates(const fc_mixture *m, row_range rows, const mixture_block *b)
{
    const fc_tree *tree = &m->tree;
    const size_t step = b->gates.step, width = b->gates.width;
    const float *counts = b->counts;
    float *deltas = b->gates.deltas;
    ascend_tree_float(tree, b->counts, step, width);
    for (size_t gate = 0; gate < tree->n_gates; gate++) {
        const size_t first = tree->starts[gate] * step, end = tree->starts[gate + 1] * step;
        for (size_t i = first; i < first + width; i += VF_LANES) {
            vf total = vf_zero();
            for (size_t at = i; at < end; at += step) total = vf_add(total, vf_load(counts + at));
            for (size_t at = i; at < end; at += step)
                vf_store(deltas + at,
                         vf_sub(vf_mul(total, vf_load(deltas + at)), vf_load(counts + at)));
        }
    }
    backward(m->gates, m->parameters, m->gate_inputs, rows, &b->gates, 1, m->gradient);
}

FC_INLINE size_t dispersions_place(const fc_mixture *m, size_t expert)
{
    return m->log_dispersions + expert * m->expert->n_targets;
}

/* Fills the block's losses with -log p. */
static void forward_expert(const fc_mixture *m, size_t expert, row_range rows, block *b)
{
    forward(m->expert, m->parameters + expert_place(m, expert), m->expert_inputs, rows, 0, NULL, b);
    family_of(&m->responses)->set_losses(m, m->parameters + dispersions_place(m, expert), rows, b);
}

/* Adds the gradient of the sum of count * loss. */
static void backward_expert(const fc_mixture *m, size_t expert, row_range rows, const block *b,
                            const float *counts)
{
    const size_t at = dispersions_place(m, expert), place = expert_place(m, expert);
    family_of(&m->responses)->set_deltas(m, m->parameters + at, b, counts, m->gradient + at);
    backward(m->expert, m->parameters + place, m->expert_inputs, rows, b, 1, m->gradient + place);
}

static void soft_block(const fc_mixture *m, row_range rows, const float *guide, mixture_block *b,
                       fc_totals *totals)
{
    const float *log_weights = forward_gates(m, rows, b), *weights = b->gates.weights;
    const size_t n_leaves = m->tree.n_leaves, step = b->gates.step, width = b->gates.width;
    float *leaves = leaf_counts(m, b);
    for (size_t e = 0; e < n_leaves; e++) {
        block own = expert_block(m, b, e, rows.n);
        forward_expert(m, e, rows, &own);
        for (size_t i = 0; i < width; i += VF_LANES)
            vf_store(leaves + e * step + i,
                     vf_sub(vf_load(log_weights + e * step + i), vf_load(own.losses + i)));
    }
    for (size_t i = 0; i < width; i += VF_LANES) {
        vf weight = vf_load(weights + i);
        vf density = log_sum_exp_float(leaves + i, n_leaves, step, leaves + i, weight);
        totals->loss -= vf_sum(vf_mul(weight, density));
        totals->weight += vf_sum(weight);
    }
    for (size_t e = 0; e < n_leaves; e++) {
        for (size_t i = 0; guide && i < rows.n; i++)
            leaves[e * step + i] = weights[i] * guide[row_at(rows, i) * n_leaves + e];
        block own = expert_block(m, b, e, rows.n);
        backward_expert(m, e, rows, &own, leaves + e * step);
        for (size_t i = 0; m->gate_shares && i < rows.n; i++)
            leaves[e * step + i] *= m->gate_shares[row_at(rows, i)];
    }
    backward_gates(m, rows, b);
}

static fc_totals soft_gradient(const fc_mixture *m, const int32_t *rows, size_t n_rows,
                               const float *guide, fc_work work)
{
    float_mode mode = flush_denormals();
    mixture_block b = lay_out_mixture(m, work);
    fc_totals totals = {0, 0};
    for (size_t done = 0; done < n_rows;) {
        row_range part = next_block(rows, n_rows, done, work);
        soft_block(m, part, guide, &b, &totals);
        done += part.n;
    }
    set_float_mode(mode);
    return totals;
}

/* Walks one row from the root to a leaf. `shares` are its branches' probabilities. */
static size_t draw_leaf(const fc_tree *tree, const float *shares, size_t step, uint64_t *random)
{
    size_t gate = 0;
    while (gate < tree->n_gates) {
        const size_t last = tree->starts[gate + 1] - 1;
        size_t branch = tree->starts[gate];
        float left = (float)(int32_t)(next_random(random) >> 40) * 0x1p-24f;
        while (branch < last && (left -= shares[branch * step]) >= 0) branch++;
        gate = branch + 1;
    }
    return gate - tree->n_gates;
}

/* Trains an expert on the rows that are marked in `counts`, and replaces each mark by
 * weight (baseline - loss): the gates then move towards an expert that beat the baseline. */
static void train_drawn(const fc_mixture *m, size_t expert, row_range rows, float baseline,
                        const mixture_block *b, const float *log_weights, float *counts,
                        fc_totals *totals)
{
    int32_t *places = b->drawn + b->block_rows;
    row_range drawn = {.list = b->drawn};
    for (size_t i = 0; i < rows.n; i++) {
        b->drawn[drawn.n] = rows.list[i];
        places[drawn.n] = (int32_t)i;
        drawn.n += counts[i] != 0;
    }
    if (drawn.n == 0) return;
    const float unlikely = m->responses.family->has_dispersion ? logf(m->stray_chance) : -INFINITY;
    block own = expert_block(m, b, expert, drawn.n);
    forward_expert(m, expert, drawn, &own);
    for (size_t i = drawn.n; i < own.width; i++) own.weights[i] = 0;
    for (size_t i = 0; i < drawn.n; i++) {
        const float weight = own.weights[i] = b->gates.weights[places[i]];
        float loss = own.losses[i];
        if (log_weights[places[i]] < unlikely && loss > own.targets[i] + m->stray_misfit) {
            loss = own.targets[i] + m->stray_misfit;
            own.weights[i] = 0;
        }
        counts[places[i]] = weight * (baseline - loss);
        totals->loss += weight * loss;
        totals->weight += weight;
    }
    backward_expert(m, expert, drawn, &own, own.weights);
}

static fc_totals stochastic_gradient(const fc_mixture *m, const int32_t *rows, size_t n_rows,
                                     float baseline, uint64_t *random, fc_work work)
{
    float_mode mode = flush_denormals();
    mixture_block b = lay_out_mixture(m, work);
    const size_t step = b.gates.step;
    float *leaves = leaf_counts(m, &b);
    fc_totals totals = {0, 0};
    for (size_t done = 0; done < n_rows;) {
        row_range part = next_block(rows, n_rows, done, work);
        const float *log_weights = forward_gates(m, part, &b);
        memset(leaves, 0, m->tree.n_leaves * step * sizeof *leaves);
        for (size_t i = 0; i < part.n; i++)
            leaves[draw_leaf(&m->tree, b.gates.deltas + i, step, random) * step + i] = 1;
        for (size_t e = 0; e < m->tree.n_leaves; e++)
            train_drawn(m, e, part, baseline, &b, log_weights + e * step, leaves + e * step,
                        &totals);
        backward_gates(m, part, &b);
        done += part.n;
    }
    set_float_mode(mode);
    return totals;
}

#endif
