/* Integrated gradients of a layered network, with a row in each lane.
 *
 * The line from the baseline to a row is cut into equal steps. On each, a unit's slope is that
 * of its chord: the change in its output over that in its net input. The chain rule then holds
 * for the changes themselves, so the shares add up however few the steps are.
 *
 * The first layer is linear along the line. It is met once forwards, and once backwards with
 * the sum of all the steps' deltas. */
#ifndef FC_EXPLAINING_GRADIENTS_H
#define FC_EXPLAINING_GRADIENTS_H

#include "../network/block.h"

#define PATH_ROWS 48 /* whole tiles of the matrix product, and an odd number of cache lines */
/* Rounding swamps a shorter chord of a smooth unit, and the mean of its ends' slopes is as good. */
#define SHORT_CHORD (1.0f / 64)

/* Arrays are units x PATH_ROWS, and those from `fresh` to `deltas` have every hidden unit. */
typedef struct {
    size_t width;
    float *rows;    /* PATH_ROWS x padded inputs */
    float *changes; /* of the inputs, from the baseline */
    float *rises;   /* of the first layer's net inputs */
    float *fresh, *net_inputs, *outputs, *slopes, *chords, *deltas;
    float *totals; /* for each output, the first layer's deltas summed over the steps */
    float *ones, *gradient, *shares;
    size_t size;
} path_block;

static path_block lay_out_path(const fc_network_path *path, float *memory)
{
    const fc_network *net = path->network;
    const size_t n_outputs = last_layer(net)->n_outputs, n_first = net->layers->n_outputs;
    const size_t n_hidden = net->n_units - net->n_features - n_outputs;
    path_block b = {0};
    b.rows = carve(memory, &b.size, round_up(net->n_features, VF_LANES) * PATH_ROWS);
    b.changes = carve(memory, &b.size, net->n_features * PATH_ROWS);
    b.rises = carve(memory, &b.size, n_first * PATH_ROWS);
    float **hidden[] = {&b.fresh, &b.net_inputs, &b.outputs, &b.slopes, &b.chords, &b.deltas};
    for (size_t i = 0; i < sizeof hidden / sizeof *hidden; i++)
        *hidden[i] = carve(memory, &b.size, n_hidden * PATH_ROWS);
    b.totals = carve(memory, &b.size, n_hidden ? n_outputs * n_first * PATH_ROWS : 0);
    b.ones = carve(memory, &b.size, PATH_ROWS);
    b.gradient = carve(memory, &b.size, net->n_features * PATH_ROWS);
    b.shares = carve(memory, &b.size, path->n_groups * PATH_ROWS);
    return b;
}

static size_t path_floats(const fc_network_path *path) { return lay_out_path(path, NULL).size; }

/* Where a hidden layer begins in the arrays of all the hidden units. */
FC_INLINE size_t hidden_place(const fc_network *net, size_t l)
{
    return (net->layers[l].first_output - net->n_features) * PATH_ROWS;
}

static void load_changes(const fc_network_path *path, const float *X, size_t n, path_block *b)
{
    const size_t n_inputs = path->network->n_features, stride = round_up(n_inputs, VF_LANES);
    for (size_t i = 0; i < n; i++)
        for (size_t j = 0; j < n_inputs; j++)
            b->rows[i * stride + j] = X[i * n_inputs + j] - path->baseline[j];
    transpose(b->rows, stride, n, n_inputs, b->changes, PATH_ROWS);
    b->width = round_up(n, VF_LANES);
}

static void pass_forwards(const fc_network_path *path, size_t l, const float *inputs,
                          const float *biases, float *sums, size_t width)
{
    const fc_layer *layer = path->network->layers + l;
    multiply(&(product){
        .m = layer->n_outputs, .n = width, .k = layer->n_inputs,
        .a = path->layers[l].weights, .a_row_step = 1, .a_column_step = layer->n_outputs,
        .b = inputs, .b_step = PATH_ROWS, .c = sums, .c_step = PATH_ROWS, .row_start = biases,
    });
}

/* sums = factor * layer l's weights times its deltas. The last layer's are 1 at one output. */
static void pass_backwards(const fc_network_path *path, size_t l, size_t output,
                           const float *deltas, const float *factor, float *sums,
                           const path_block *b)
{
    const fc_layer *layer = path->network->layers + l;
    const int is_last = layer == last_layer(path->network);
    multiply(&(product){
        .m = layer->n_inputs, .n = b->width, .k = is_last ? 1 : layer->n_outputs,
        .a = path->layers[l].weights + (is_last ? output : 0),
        .a_row_step = layer->n_outputs, .a_column_step = 1,
        .b = is_last ? b->ones : deltas, .b_step = PATH_ROWS,
        .c = sums, .c_step = PATH_ROWS, .factor = factor,
    });
}

/* Moves some units on to their fresh net inputs, and finds the chords from their last. */
FC_INLINE void move_units(const fc_unit unit, size_t first, size_t n_units, const path_block *given)
{
    const path_block b = *given;
    const vf shortest = vf_set(unit == FC_RELU ? 0 : SHORT_CHORD);
    for (size_t at = first; at < first + n_units * PATH_ROWS; at += PATH_ROWS)
        for (size_t i = at; i < at + b.width; i += VF_LANES) {
            const vf z = vf_load(b.fresh + i), run = vf_sub(z, vf_load(b.net_inputs + i));
            vf slope, output = activate(unit, z, &slope);
            const vf chord = vf_div(vf_sub(output, vf_load(b.outputs + i)), run);
            const vf mean_slope = vf_mul(vf_add(slope, vf_load(b.slopes + i)), vf_set(0.5f));
            vf_store(b.chords + i, vf_if_greater(vf_abs(run), shortest, chord, mean_slope));
            vf_store(b.net_inputs + i, z), vf_store(b.outputs + i, output);
            vf_store(b.slopes + i, slope);
        }
}

/* Moves all the hidden units to a share of the way from the baseline. */
static void move_along(const fc_network_path *path, float share, const path_block *b)
{
    const fc_network *net = path->network;
    for (size_t j = 0; j < net->layers->n_outputs; j++) {
        const vf start = vf_set(path->layers->biases[j]);
        for (size_t i = j * PATH_ROWS; i < j * PATH_ROWS + b->width; i += VF_LANES)
            vf_store(b->fresh + i, vf_fma(vf_set(share), vf_load(b->rises + i), start));
    }
    for (size_t l = 0; l + 1 < net->n_layers; l++) {
        const size_t at = hidden_place(net, l), n = net->layers[l].n_outputs;
        if (l > 0)
            pass_forwards(path, l, b->outputs + hidden_place(net, l - 1), path->layers[l].biases,
                          b->fresh + at, b->width);
        switch (net->hidden) {
        case FC_LOGISTIC: move_units(FC_LOGISTIC, at, n, b); break;
        case FC_TANH: move_units(FC_TANH, at, n, b); break;
        case FC_RELU: move_units(FC_RELU, at, n, b); break;
        case FC_SILU: move_units(FC_SILU, at, n, b); break;
        default: move_units(FC_IDENTITY, at, n, b);
        }
    }
}

static void add_step_deltas(const fc_network_path *path, size_t output, float weight,
                            const path_block *b)
{
    const fc_network *net = path->network;
    for (size_t l = net->n_layers - 1; l > 0; l--) {
        const size_t below = hidden_place(net, l - 1);
        pass_backwards(path, l, output, b->deltas + hidden_place(net, l), b->chords + below,
                       b->deltas + below, b);
    }
    const size_t size = net->layers->n_outputs * PATH_ROWS, width = b->width;
    float *totals = b->totals + output * size;
    const float *deltas = b->deltas;
    for (size_t at = 0; at < size; at += PATH_ROWS)
        for (size_t i = at; i < at + width; i += VF_LANES)
            vf_store(totals + i, vf_fma(vf_set(weight), vf_load(deltas + i), vf_load(totals + i)));
}

static void integrate_hidden_layers(const fc_network_path *path, const path_block *b)
{
    const fc_network *net = path->network;
    const size_t n_outputs = last_layer(net)->n_outputs;
    /* A single hidden layer's chords are already the means of its slopes. */
    const size_t n_steps = net->n_layers == 2 ? 1 : path->n_steps;
    memset(b->totals, 0, n_outputs * net->layers->n_outputs * PATH_ROWS * sizeof(float));
    pass_forwards(path, 0, b->changes, NULL, b->rises, b->width);
    move_along(path, 0, b);
    for (size_t step = 1; step <= n_steps; step++) {
        move_along(path, (float)step / (float)n_steps, b);
        for (size_t k = 0; k < n_outputs; k++) add_step_deltas(path, k, 1 / (float)n_steps, b);
    }
}

/* b->shares = the sum over each group of its inputs' changes times their mean gradients. */
static void share_out(const fc_network_path *path, size_t output, const path_block *b)
{
    const fc_network *net = path->network;
    const size_t at = net->n_layers > 1 ? output * net->layers->n_outputs * PATH_ROWS : 0;
    pass_backwards(path, 0, output, b->totals + at, b->changes, b->gradient, b);
    memset(b->shares, 0, path->n_groups * PATH_ROWS * sizeof(float));
    for (size_t j = 0; j < net->n_features; j++) {
        float *shares = b->shares + (size_t)path->groups[j] * PATH_ROWS;
        const float *own = b->gradient + j * PATH_ROWS;
        for (size_t i = 0; i < b->width; i += VF_LANES)
            vf_store(shares + i, vf_add(vf_load(shares + i), vf_load(own + i)));
    }
}

static void integrate_gradients(const fc_network_path *path, const float *X, size_t n_rows,
                                double *out, float *work)
{
    float_mode mode = flush_denormals();
    const fc_network *net = path->network;
    const size_t n_outputs = last_layer(net)->n_outputs, n_groups = path->n_groups;
    path_block b = lay_out_path(path, work);
    for (size_t i = 0; i < PATH_ROWS; i++) b.ones[i] = 1;
    for (size_t first = 0; first < n_rows; first += PATH_ROWS) {
        const size_t n = min_size(PATH_ROWS, n_rows - first);
        load_changes(path, X + first * net->n_features, n, &b);
        if (net->n_layers > 1) integrate_hidden_layers(path, &b);
        for (size_t k = 0; k < n_outputs; k++) {
            share_out(path, k, &b);
            for (size_t i = 0; i < n; i++)
                for (size_t g = 0; g < n_groups; g++)
                    out[((first + i) * n_groups + g) * n_outputs + k] = b.shares[g * PATH_ROWS + i];
        }
    }
    set_float_mode(mode);
}

#undef PATH_ROWS
#undef SHORT_CHORD

#endif
