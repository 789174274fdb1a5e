/* SGD on a turned first layer, at the cost of the stored values of a batch's sparse rows.
 *
 * On a weight without a gradient, a step's penalty, decay and momentum are a linear map of the
 * weight and its velocity: a drift, the same for all such weights. Each step notes its drift, and
 * a column takes the product of those that it has missed when a batch next meets it. The reported
 * loss needs every step's sum of squared weights, which the drifts carry along too. */
#ifndef FC_LAZY_LAYER_H
#define FC_LAZY_LAYER_H

#include "batch.h"

#define COLUMNS_AHEAD 8

/* What take_step does with a gradient of 0. The step's numbers are the same in all lanes. */
static fc_drift drift_of(const step *s, int32_t until)
{
    const double penalty = vf_largest(s->penalty), momentum = vf_largest(s->momentum);
    const double of_velocity = vf_largest(s->of_velocity), of_push = vf_largest(s->of_push);
    return (fc_drift){vf_largest(s->keep) + (of_velocity + of_push) * penalty,
                      of_velocity * momentum, penalty, momentum, until};
}

/* a, and then b. */
FC_INLINE fc_drift chain_drifts(fc_drift a, fc_drift b)
{
    return (fc_drift){b.ww * a.ww + b.wv * a.vw, b.ww * a.wv + b.wv * a.vv,
                      b.vw * a.ww + b.vv * a.vw, b.vw * a.wv + b.vv * a.vv, b.until};
}

/* The drift from an earlier step to the present. Each one on the way is chained to the next,
 * which halves the path, so that a search takes a logarithmic time on average. */
FC_INLINE fc_drift drift_since(fc_debts *debts, int32_t first)
{
    fc_drift *drifts = debts->drifts, total = drifts[first];
    while (total.until < debts->n_steps) {
        fc_drift *next = drifts + total.until;
        if (next->until < debts->n_steps) *next = chain_drifts(*next, drifts[next->until]);
        drifts[first] = total = chain_drifts(total, *next);
    }
    return total;
}

static fc_products drifted_products(fc_products p, fc_drift d)
{
    return (fc_products){
        d.ww * d.ww * p.ww + 2 * d.ww * d.wv * p.wv + d.wv * d.wv * p.vv,
        d.ww * d.vw * p.ww + (d.ww * d.vv + d.wv * d.vw) * p.wv + d.wv * d.vv * p.vv,
        d.vw * d.vw * p.ww + 2 * d.vw * d.vv * p.wv + d.vv * d.vv * p.vv,
    };
}

/* A vector of floats, or all that are left if those are fewer. */
FC_INLINE vf load_part(const float *from, size_t left)
{
    return left >= VF_LANES ? vf_load(from) : vf_load_first(from, left);
}

FC_INLINE void store_part(float *to, vf a, size_t left)
{
    if (left >= VF_LANES)
        vf_store(to, a);
    else
        vf_store_first(to, a, left);
}

/* One column's fc_products, lane by lane. */
typedef struct {
    vf ww, wv, vv;
} lane_products;

FC_INLINE lane_products no_products(void)
{
    return (lane_products){vf_zero(), vf_zero(), vf_zero()};
}

FC_INLINE void tally_products(lane_products *p, vf w, vf v)
{
    *p = (lane_products){vf_fma(w, w, p->ww), vf_fma(w, v, p->wv), vf_fma(v, v, p->vv)};
}

FC_INLINE void add_products(fc_products *total, double sign, lane_products p)
{
    total->ww += sign * vf_sum(p.ww);
    total->wv += sign * vf_sum(p.wv);
    total->vv += sign * vf_sum(p.vv);
}

FC_INLINE void prefetch_floats(const float *from, size_t n)
{
    for (size_t at = 0; at < min_size(n, 128); at += 16) prefetch(from + at);
    if (n % 16) prefetch(from + n - 1);
}

/* Brings a column's n weights and velocities up to the present step. */
FC_INLINE lane_products catch_up_column(optimised o, size_t n, size_t column, fc_debts *debts)
{
    fc_drift d = {.ww = 1, .vv = 1};
    const int is_behind = debts->reached[column] < debts->n_steps;
    if (is_behind) d = drift_since(debts, debts->reached[column]);
    const vf ww = vf_set((float)d.ww), wv = vf_set((float)d.wv);
    const vf vw = vf_set((float)d.vw), vv = vf_set((float)d.vv);
    lane_products p = no_products();
    for (size_t j = 0, at = column * n; j < n; j += VF_LANES, at += VF_LANES) {
        const vf old_w = load_part(o.parameters + at, n - j);
        const vf old_v = load_part(o.velocity + at, n - j);
        const vf w = vf_fma(ww, old_w, vf_mul(wv, old_v)), v = vf_fma(vw, old_w, vf_mul(vv, old_v));
        tally_products(&p, w, v);
        if (!is_behind) continue;
        store_part(o.parameters + at, w, n - j);
        store_part(o.velocity + at, v, n - j);
    }
    return p;
}

static void pay_debts(const fc_network *net, const fc_rule *rule, fc_learner *learner,
                      fc_debts *debts)
{
    const float_mode mode = flush_denormals();
    const optimised o = arrays_of(learner);
    const int owes = debts->n_steps > 0 && rule->method != FC_PLAIN;
    debts->others = (fc_products){0, 0, 0};
    if (owes || rule->alpha != 0)
        for (size_t column = 0; column < net->n_features; column++) {
            const lane_products p = catch_up_column(o, net->layers->stride, column, debts);
            if (rule->alpha != 0) add_products(&debts->others, 1, p);
        }
    memset(debts->reached, 0, net->n_features * sizeof *debts->reached);
    debts->n_steps = 0;
    set_float_mode(mode);
}

/* Lists each column of the rows once, by marking the step that it has reached with a sign. */
static void list_columns(const fc_inputs *inputs, const int32_t *rows, size_t n_rows,
                         fc_debts *debts)
{
    int32_t *reached = debts->reached, *met = debts->met;
    size_t n_met = 0;
    for (size_t i = 0; i < n_rows; i++) {
        if (i + 2 < n_rows) prefetch_sparse_row(sparse_row_at(inputs, (size_t)rows[i + 2]));
        const sparse_row x = sparse_row_at(inputs, (size_t)rows[i]);
        for (size_t k = 0; k < x.n; k++) prefetch(reached + x.columns[k]);
        for (size_t k = 0; k < x.n; k++)
            if (reached[x.columns[k]] >= 0) {
                reached[x.columns[k]] = ~reached[x.columns[k]];
                met[n_met++] = x.columns[k];
            }
    }
    debts->n_met = n_met;
}

static void meet_columns(const fc_network *net, const fc_rule *rule, fc_learner *learner,
                         const int32_t *rows, size_t n_rows, fc_debts *debts)
{
    list_columns(&learner->inputs, rows, n_rows, debts);
    if (rule->method == FC_PLAIN) return;
    const float_mode mode = flush_denormals();
    const optimised o = arrays_of(learner);
    const size_t n = net->layers->stride;
    for (size_t i = 0; i < debts->n_met; i++) {
        if (i + COLUMNS_AHEAD < debts->n_met) {
            const size_t ahead = (size_t)debts->met[i + COLUMNS_AHEAD];
            prefetch(debts->reached + ahead);
            prefetch_floats(o.parameters + ahead * n, n);
            prefetch_floats(o.velocity + ahead * n, n);
        }
        const size_t column = (size_t)debts->met[i];
        debts->reached[column] = ~debts->reached[column];
        const lane_products p = catch_up_column(o, n, column, debts);
        if (rule->alpha != 0) add_products(&debts->others, -1, p);
    }
    set_float_mode(mode);
}

/* Steps the n weights from `at` on, and clears their gradient. */
FC_INLINE lane_products step_column(const fc_method method, const step *s, optimised o, size_t at,
                                    size_t n, float *gradient, vf *squares)
{
    lane_products p = no_products();
    for (size_t left = n; left > 0; left -= min_size(left, VF_LANES), at += VF_LANES) {
        float w[VF_LANES], v[VF_LANES]; /* a whole vector would reach into the next column */
        vf_store(w, load_part(o.parameters + at, left));
        vf_store(v, method == FC_PLAIN ? vf_zero() : load_part(o.velocity + at, left));
        take_step(method, s, (optimised){w, v, NULL}, 0, s->gain, load_part(gradient + at, left),
                  squares);
        store_part(o.parameters + at, vf_load(w), left);
        if (method != FC_PLAIN) store_part(o.velocity + at, vf_load(v), left);
        store_part(gradient + at, vf_zero(), left);
        tally_products(&p, vf_load(w), vf_load(v));
    }
    return p;
}

FC_INLINE double update_met_with(const fc_method method, const fc_network *net, const fc_rule *rule,
                                 fc_learner *learner, float *gradient, float share, fc_debts *debts)
{
    const optimised o = arrays_of(learner);
    const step s = weight_step(rule, vf_set(learner->rate), share);
    const size_t n = net->layers->stride, above = round_up(net->n_features * n, VF_LANES);
    const fc_drift drift = debts->drifts[debts->n_steps] = drift_of(&s, debts->n_steps + 1);
    double total = debts->others.ww;
    debts->others = drifted_products(debts->others, drift);
    debts->n_steps++;
    for (size_t i = 0; i < debts->n_met; i++) {
        if (i + COLUMNS_AHEAD < debts->n_met) {
            const size_t ahead = (size_t)debts->met[i + COLUMNS_AHEAD] * n;
            prefetch(debts->reached + debts->met[i + COLUMNS_AHEAD]);
            prefetch_floats(o.parameters + ahead, n);
            prefetch_floats(gradient + ahead, n);
            if (method != FC_PLAIN) prefetch_floats(o.velocity + ahead, n);
        }
        const size_t column = (size_t)debts->met[i];
        vf squares = vf_zero();
        const lane_products p = step_column(method, &s, o, column * n, n, gradient, &squares);
        debts->reached[column] = debts->n_steps;
        if (method != FC_SGD || rule->alpha == 0) continue;
        add_products(&debts->others, 1, p);
        total += vf_sum(squares);
    }
    total += update_range(method, s, o, gradient, above, net->n_weights);
    update_range(method, bias_step(s), o, gradient, net->n_weights, net->n_parameters);
    memset(gradient + above, 0, (net->n_parameters - above) * sizeof *gradient);
    return total;
}

static double update_met(const fc_network *net, const fc_rule *rule, fc_learner *learner,
                         float *gradient, double weight, fc_debts *debts)
{
    const float_mode mode = flush_denormals();
    const float share = (float)(1 / weight);
#define UPDATE(method) update_met_with(method, net, rule, learner, gradient, share, debts)
    const double squares = rule->method == FC_PLAIN      ? UPDATE(FC_PLAIN)
                           : rule->method == FC_MOMENTUM ? UPDATE(FC_MOMENTUM)
                                                         : UPDATE(FC_SGD);
#undef UPDATE
    set_float_mode(mode);
    return squares;
}

#endif
