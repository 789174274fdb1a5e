/* What one unit computes, and what one output unit loses. Lanes are independent. */
#ifndef FC_UNITS_H
#define FC_UNITS_H

#include "../losses.h"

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
        vf slope, error, half_square = squared_error(activate(output, z, &slope), t, &error);
        *delta = vf_mul(error, slope);
        return half_square;
    }
    }
}

#endif
