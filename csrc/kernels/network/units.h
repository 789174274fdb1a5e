/* What one unit computes, and what one output unit loses. Lanes are independent. */
#ifndef FC_UNITS_H
#define FC_UNITS_H

#include "../elementary.h"

/* The unit's output for the net input z, and its derivative there. */
FC_INLINE vf activate(fc_unit unit, vf z, vf *slope)
{
    const vf one = vf_set(1);
    vf o;
    switch (unit) {
    case FC_LOGISTIC:
        o = vf_logistic(z);
        *slope = vf_fnma(o, o, o);
        return o;
    case FC_TANH:
        o = vf_tanh(z);
        *slope = vf_fnma(o, o, one);
        return o;
    case FC_RELU:
        *slope = vf_if_greater(z, vf_zero(), one, vf_zero());
        return vf_max(vf_zero(), z);
    case FC_SILU: {
        vf gate = vf_logistic(z);
        o = vf_mul(z, gate);
        *slope = vf_fma(o, vf_sub(one, gate), gate);
        return o;
    }
    case FC_EXP:
        return *slope = vf_exp(z);
    default:
        *slope = one;
        return z;
    }
}

/* max(z, 0) - t z + log(1 + exp(-|z|)), which no z overflows. */
FC_INLINE vf logistic_log_loss(vf z, vf t, vf *delta)
{
    vf e = vf_exp_negative(vf_negate(vf_abs(z))), sum = vf_add(vf_set(1), e);
    *delta = vf_sub(vf_div(vf_if_greater(z, vf_zero(), vf_set(1), e), sum), t);
    return vf_add(vf_fnma(t, z, vf_max(vf_zero(), z)), vf_log(sum));
}

/* Half the deviance: t log(t / o) - t + o, with o = exp(z). */
FC_INLINE vf poisson_loss(vf z, vf t, vf *delta)
{
    vf log_t = vf_log(vf_min(vf_set(0x1p125f), vf_max(vf_set(0x1p-126f), t)));
    *delta = vf_sub(vf_exp(z), t);
    return vf_fma(t, vf_sub(log_t, z), *delta);
}

/* The loss of an output that stands alone, and in `delta` its derivative by z. */
FC_INLINE vf unit_loss(fc_unit output, fc_loss loss, vf z, vf t, vf *delta)
{
    switch (loss) {
    case FC_LOG_LOSS:
        return logistic_log_loss(z, t, delta);
    case FC_POISSON:
        return poisson_loss(z, t, delta);
    case FC_MISTAKES:
        *delta = vf_fnma(vf_set(0.5f), t, vf_if_greater(z, vf_zero(), vf_set(0.5f), vf_set(-0.5f)));
        return vf_abs(*delta);
    default: {
        vf slope, error = vf_sub(activate(output, z, &slope), t);
        *delta = vf_mul(error, slope);
        return vf_mul(vf_mul(vf_set(0.5f), error), error);
    }
    }
}

#endif
