/* The mixtures' table. */
#include "mixture/em.h"
#include "mixture/families.h"
#include "mixture/gradient.h"

static const fc_mixture_kernels mixture_kernels = {
    .find_family = find_family,
    .scores = linear_scores,
    .log_paths = log_paths,
    .expect = expect,
    .deviances = glm_deviances,
    .glm_statistics = glm_statistics,
    .gaussian_statistics = gaussian_statistics,
    .softmax_statistics = softmax_statistics,
    .gradient_work = mixture_work,
    .soft_gradient = soft_gradient,
    .stochastic_gradient = stochastic_gradient,
};
