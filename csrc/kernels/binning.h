/* Numbers to bins, a byte a value. */
#ifndef FC_BINNING_H
#define FC_BINNING_H

#include <math.h>
#include <string.h>

/* A search of two levels, each of which compares the value with a whole run of thresholds.
 * It has no branch to mispredict, and two dependent loads where bisection has eight. Each
 * level has a loop of its own, so that more values are under way at once. */
#define BINNING(real, v, lanes)                                                              \
    FC_INLINE size_t count_below_##real(v value, const real *run)                            \
    {                                                                                        \
        size_t count = 0;                                                                    \
        UNROLLED for (size_t j = 0; j < FC_BIN_RUN; j += lanes)                              \
            count += v##_count_greater(value, v##_load(run + j));                            \
        return count;                                                                        \
    }                                                                                        \
                                                                                             \
    static void bin_##real(const real *values, ptrdiff_t step, size_t n, const real *table,  \
                           uint8_t *codes)                                                   \
    {                                                                                        \
        const int has_one_run = table[FC_MAX_BINS] == INFINITY;                              \
        if (has_one_run) memset(codes, 0, n);                                                \
        for (size_t i = 0; i < n && !has_one_run; i++) {                                     \
            v value = v##_set(values[(ptrdiff_t)i * step]);                                  \
            codes[i] = (uint8_t)(FC_BIN_RUN * count_below_##real(value, table + FC_MAX_BINS));\
        }                                                                                    \
        for (size_t i = 0; i < n; i++) {                                                     \
            real x = values[(ptrdiff_t)i * step];                                            \
            size_t code = codes[i] + count_below_##real(v##_set(x), table + codes[i]);       \
            codes[i] = (uint8_t)(code | FC_MISSING * (size_t)(x != x));                      \
        }                                                                                    \
    }

BINNING(float, vf, VF_LANES)
BINNING(double, vd, VD_LANES)

#undef BINNING

static const fc_binning_kernels binning_kernels = {
    .bin_float = bin_float,
    .bin_double = bin_double,
};

#endif
