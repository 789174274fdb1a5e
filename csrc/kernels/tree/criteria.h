/* The impurity that is left after a cut, for a vector of cuts at once.
 *
 * `left` points at the first cut's prefix of the first statistic, and `all` at that of the
 * last bin. There is no fused multiply-add but in the logarithm, so the other criteria give
 * the same tree on every instruction set. */
#ifndef FC_TREE_CRITERIA_H
#define FC_TREE_CRITERIA_H

#include "../elementary.h"
#include "node.h"

/* A side's share of the weight is taken to be at least this, as rounding may have lost it. */
#define LEAST_SHARE 1e-100

typedef struct {
    vd left, right;
} cut_sides;

FC_INLINE cut_sides sides_of(const double *left, const double *all, size_t j)
{
    vd part = vd_load(left + j * FC_PREFIX_STRIDE);
    return (cut_sides){part, vd_sub(vd_set(all[j * FC_PREFIX_STRIDE]), part)};
}

FC_INLINE cut_sides sides_at_least(cut_sides weights, double least)
{
    return (cut_sides){vd_max(vd_set(least), weights.left), vd_max(vd_set(least), weights.right)};
}

/* a.left / b.left + a.right / b.right, by one division. */
FC_INLINE vd sum_of_ratios(cut_sides a, cut_sides b)
{
    vd crossed = vd_add(vd_mul(a.left, b.right), vd_mul(a.right, b.left));
    return vd_div(crossed, vd_mul(b.left, b.right));
}

/* On each side, the sum of w_j w_k over j < k, divided by the sum of w. */
FC_INLINE vd gini_after(const double *left, const double *all, size_t n_classes)
{
    cut_sides weights = sides_of(left, all, 0), pairs = {vd_zero(), vd_zero()};
    for (size_t j = 1; j < n_classes; j++) {
        cut_sides own = sides_of(left, all, j);
        pairs.left = vd_add(pairs.left, vd_mul(own.left, weights.left));
        pairs.right = vd_add(pairs.right, vd_mul(own.right, weights.right));
        weights = (cut_sides){vd_add(weights.left, own.left), vd_add(weights.right, own.right)};
    }
    return sum_of_ratios(pairs, sides_at_least(weights, LEAST_SHARE));
}

/* On each side, the variance falls by (the sum of the deviations)^2 / the weight. */
FC_INLINE vd variance_after(const double *left, const double *all, size_t n_outputs,
                            double variance)
{
    cut_sides squares = {vd_zero(), vd_zero()};
    for (size_t k = 0; k < n_outputs; k++) {
        cut_sides own = sides_of(left, all, k);
        squares.left = vd_add(squares.left, vd_mul(own.left, own.left));
        squares.right = vd_add(squares.right, vd_mul(own.right, own.right));
    }
    cut_sides weights = sides_at_least(sides_of(left, all, n_outputs), DBL_EPSILON);
    return vd_sub(vd_set(variance), sum_of_ratios(squares, weights));
}

/* -s log(s / w) on both sides, which is 0 where s is. */
FC_INLINE vd log_loss_of(cut_sides sums, cut_sides weights)
{
    cut_sides rates = {vd_div(sums.left, weights.left), vd_div(sums.right, weights.right)};
    rates = sides_at_least(rates, DBL_MIN);
    vd left = vd_mul(sums.left, vd_log(rates.left));
    return vd_sub(vd_zero(), vd_add(left, vd_mul(sums.right, vd_log(rates.right))));
}

static vd entropy_after(const double *left, const double *all, size_t n_classes)
{
    cut_sides weights = {vd_zero(), vd_zero()};
    for (size_t j = 0; j < n_classes; j++) {
        cut_sides own = sides_of(left, all, j);
        weights = (cut_sides){vd_add(weights.left, own.left), vd_add(weights.right, own.right)};
    }
    weights = sides_at_least(weights, LEAST_SHARE);
    vd loss = vd_zero();
    for (size_t j = 0; j < n_classes; j++)
        loss = vd_add(loss, log_loss_of(sides_of(left, all, j), weights));
    return loss;
}

/* A side with no counts would predict a rate of 0, which one later count makes infinitely
 * wrong, so such a cut is never taken. */
static vd deviance_after(const double *left, const double *all, size_t n_outputs)
{
    cut_sides weights = sides_at_least(sides_of(left, all, n_outputs), DBL_EPSILON);
    vd loss = vd_zero();
    for (size_t k = 0; k < n_outputs; k++) {
        cut_sides own = sides_of(left, all, k);
        loss = vd_if_greater(vd_min(own.left, own.right), vd_zero(),
                             vd_add(loss, log_loss_of(own, weights)), vd_set(INFINITY));
    }
    return loss;
}

#endif
