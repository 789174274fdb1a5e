/* Poisson experts with the log link. The variables are y and log max(y, 1). */
#include "../glm.h"

/* mean - y - y log(mean / y). Starting from the log of that ratio, which is small where an
 * expert fits, keeps the digits of large counts. */
static void poisson_deviances(const double *scores, const double *targets, size_t step,
                              size_t n_rows, fc_deviances out)
{
    for (size_t i = 0; i < n_rows; i += VD_LANES) {
        vd y = vd_load(targets + i);
        vd log_ratio = vd_sub(vd_load(scores + i), vd_load(targets + step + i));
        vd mean = vd_mul(vd_max(vd_set(1), y), vd_exp(log_ratio)), error = vd_sub(mean, y);
        store_deviance(out, i, vd_fnma(y, log_ratio, error), error, mean);
    }
}

static const expert_family poisson_family = {
    GLM_FAMILY("poisson", 0),
    .deviances = poisson_deviances,
    .steepest = LARGEST_SLOPE,
};
