/* A layer's net inputs for one row, and its weights' gradient, with the units in the lanes.
 *
 * The weights are inputs x units, without padding. Each sum is the same chain of multiply-adds
 * as in a block's product, less any zeros, and so has the same bits. */
#ifndef FC_ROW_SUMS_H
#define FC_ROW_SUMS_H

#include "lookup/span.h"

/* Some vectors of a layer's units, from `first` on. The last vector has `tail` units. */
typedef struct {
    size_t n_units, first, tail;
} unit_slice;

#define LOAD_UNITS(from)                              \
    (j + 1 < vectors ? vf_load((from) + j * VF_LANES) \
                     : vf_load_first((from) + j * VF_LANES, s.tail))

/* Runs CALL(vectors) on each slice `s` of so many units. */
#define WITH_EACH_SLICE(n_units, CALL)                                     \
    for (size_t first = 0; first < (n_units); first += SLICE * VF_LANES) { \
        const size_t n = min_size(SLICE * VF_LANES, (n_units) - first);    \
        const unit_slice s = {n_units, first, (n - 1) % VF_LANES + 1};     \
        WITH_VECTORS((n + VF_LANES - 1) / VF_LANES, CALL)                  \
    }

FC_INLINE void sum_slice(const size_t vectors, unit_slice s, const float *weights,
                         const float *biases, sparse_row x, float *z)
{
    vf sum[SLICE] = {0};
    EACH_VECTOR sum[j] = LOAD_UNITS(biases + s.first);
    for (size_t k = 0; k < x.n; k++) {
        const float *own = weights + (x.columns ? (size_t)x.columns[k] : k) * s.n_units + s.first;
        const vf input = vf_set(x.values[k]);
        EACH_VECTOR sum[j] = vf_fma(LOAD_UNITS(own), input, sum[j]);
    }
    EACH_VECTOR vf_store(z + s.first + j * VF_LANES, sum[j]);
}

/* z = biases + x weights, in whole vectors. A row without `columns` is dense. */
static void sum_row(size_t n_units, const float *weights, const float *biases, sparse_row x,
                    float *z)
{
#define SUM_SLICE(vectors) sum_slice(vectors, s, weights, biases, x, z)
    WITH_EACH_SLICE(n_units, SUM_SLICE)
#undef SUM_SLICE
}

FC_INLINE void spread_slice(const size_t vectors, unit_slice s, sparse_row x, const float *deltas,
                            float *gradient)
{
    vf delta[SLICE];
    EACH_VECTOR delta[j] = vf_load(deltas + s.first + j * VF_LANES);
    for (size_t k = 0; k < x.n; k++) {
        float *own = gradient + (size_t)x.columns[k] * s.n_units + s.first;
        const vf input = vf_set(x.values[k]);
        EACH_VECTOR {
            const vf sum = vf_fma(delta[j], input, LOAD_UNITS(own));
            if (j + 1 < vectors)
                vf_store(own + j * VF_LANES, sum);
            else
                vf_store_first(own + j * VF_LANES, sum, s.tail);
        }
    }
}

/* gradient += x' deltas, for a sparse row. */
static void spread_row(size_t n_units, sparse_row x, const float *deltas, float *gradient)
{
#define SPREAD_SLICE(vectors) spread_slice(vectors, s, x, deltas, gradient)
    WITH_EACH_SLICE(n_units, SPREAD_SLICE)
#undef SPREAD_SLICE
}

#undef LOAD_UNITS
#undef WITH_EACH_SLICE

#endif
