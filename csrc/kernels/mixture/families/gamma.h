/* Gamma experts. The variables are y and log y, and the dispersion is the coefficient of
 * variation, shape^(-1/2). Half the deviance is y / mean - 1 - log(y / mean). */
#include "../glm.h"

/* Under the inverse link a score of 0 or less has no mean. Below this one, its log goes on
 * as a parabola, which leaves such a row next to no density and leads Newton's method back. */
#define LEAST_INVERSE_MEAN 1e-6

static void gamma_deviances(const double *scores, const double *targets, size_t step,
                            size_t n_rows, fc_deviances out)
{
    for (size_t i = 0; i < n_rows; i += VD_LANES) {
        vd log_ratio = vd_sub(vd_load(targets + step + i), vd_load(scores + i));
        vd ratio = vd_exp(log_ratio), slope = vd_sub(vd_set(1), ratio);
        store_deviance(out, i, vd_sub(vd_sub(vd_zero(), slope), log_ratio), slope, ratio);
    }
}

static void inverse_gamma_deviances(const double *scores, const double *targets, size_t step,
                                    size_t n_rows, fc_deviances out)
{
    const vd one = vd_set(1);
    for (size_t i = 0; i < n_rows; i += VD_LANES) {
        vd y = vd_load(targets + i), z = vd_load(scores + i);
        vd valid = vd_max(vd_set(LEAST_INVERSE_MEAN), z), mean = vd_div(one, valid);
        vd beyond = vd_mul(vd_sub(valid, z), mean);
        vd log_ratio = vd_add(vd_load(targets + step + i), vd_log(valid));
        log_ratio = vd_fnma(beyond, vd_fma(vd_set(0.5), beyond, one), log_ratio);
        store_deviance(out, i, vd_sub(vd_fma(y, z, vd_set(-1)), log_ratio),
                       vd_fnma(mean, vd_add(one, beyond), y), vd_mul(mean, mean));
    }
}

/* a log a - a - log Gamma(a) for the shape a, by Stirling's series at a + n >= 16. The
 * library's lgamma writes to a global, and would cancel at a large shape. */
static normaliser gamma_normaliser(double log_dispersion)
{
    const double a = exp(-2 * log_dispersion);
    double x = a, product = 1, inverses = 0;
    for (; x < 16; x++) product *= x, inverses += 1 / x;
    const double r = 1 / (x * x), log_ratio = log(a / x);
    const double rest =
        (1. / 12 - r * (1. / 360 - r * (1. / 1260 - r * (1. / 1680 - r / 1188)))) / x;
    const double rest_slope =
        r * (1. / 12 - r * (1. / 120 - r * (1. / 252 - r * (1. / 240 - r / 132))));
    const double value = a * log_ratio + (a - x + 0.5) * log(x) + (x - a) + log(product);
    const double by_shape = log_ratio + inverses + 0.5 / x + rest_slope;
    return (normaliser){value - HALF_LOG_2_PI - rest, -2 * a * by_shape};
}

static const expert_family gamma_family = {
    GLM_FAMILY("gamma", 1),
    .deviances = gamma_deviances,
    .normalise = gamma_normaliser,
    .steepest = 1e6,
};

/* A step past a score of 0 meets slopes that Adam would remember for thousands of steps. */
static const expert_family inverse_gamma_family = {
    GLM_FAMILY("gamma_inverse", 1),
    .deviances = inverse_gamma_deviances,
    .normalise = gamma_normaliser,
    .steepest = 100,
};
