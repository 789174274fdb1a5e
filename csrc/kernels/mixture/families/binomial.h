/* Binomial experts with the logit link. The variables are the successes and the failures. */
#include "../glm.h"

/* -successes log p - failures log(1 - p). The saturated model's part is left to the row's
 * constant. */
static void binomial_deviances(const double *scores, const double *targets, size_t step,
                               size_t n_rows, fc_deviances out)
{
    const vd zero = vd_zero(), one = vd_set(1);
    for (size_t i = 0; i < n_rows; i += VD_LANES) {
        vd z = vd_load(scores + i), size = vd_abs(z);
        vd successes = vd_load(targets + i), failures = vd_load(targets + step + i);
        vd odds = vd_exp_negative(vd_sub(zero, size)), sum = vd_add(one, odds);
        vd likely = vd_div(one, sum), unlikely = vd_mul(odds, likely);
        /* log(1 + odds), with what the sum rounded away: many trials would multiply it. */
        vd log_sum = vd_fma(vd_sub(odds, vd_sub(sum, one)), likely, vd_log(sum));
        vd trials = vd_add(successes, failures);
        vd surprises = vd_if_greater(z, zero, failures, successes);
        vd excess = vd_fnma(trials, unlikely, surprises);
        store_deviance(out, i, vd_fma(trials, log_sum, vd_mul(surprises, size)),
                       vd_if_greater(z, zero, excess, vd_sub(zero, excess)),
                       vd_mul(trials, vd_mul(likely, unlikely)));
    }
}

static const expert_family binomial_family = {
    GLM_FAMILY("binomial", 0),
    .deviances = binomial_deviances,
    .steepest = LARGEST_SLOPE,
};
