/* The table of expert families. */
#include <string.h>

#include "families/binomial.h"
#include "families/gamma.h"
#include "families/gaussian.h"
#include "families/poisson.h"
#include "families/softmax.h"

static const expert_family *const FAMILIES[] = {
    &binomial_family,
    &gamma_family,
    &gaussian_family,
    &inverse_gamma_family,
    &poisson_family,
    &softmax_family,
};

static const fc_family *find_family(const char *name)
{
    for (size_t i = 0; i < sizeof FAMILIES / sizeof *FAMILIES; i++)
        if (strcmp(FAMILIES[i]->about.name, name) == 0) return &FAMILIES[i]->about;
    return NULL;
}
