/* Random row indices. `random` is the whole state of a generator; any value seeds it.
 * The draws are the same on every instruction set. Counts of rows are below 2^31. */
#ifndef FC_API_SAMPLING_H
#define FC_API_SAMPLING_H

#include <stddef.h>
#include <stdint.h>

/* One column of Walker's alias table: its own row with chance threshold / 2^32, or else
 * the row `alias`. */
typedef struct {
    uint32_t threshold;
    int32_t alias;
} fc_alias;

typedef struct {
    void (*shuffle)(uint64_t *random, int32_t *rows, size_t n);
    /* `size` independent draws from 0 ... n - 1. */
    void (*draw_uniform)(uint64_t *random, size_t n, int32_t *out, size_t size);
    /* Returns -1 if a weight is negative or not finite. */
    double (*largest_weight)(const double *weights, size_t n);
    /* `largest` is that of largest_weight, and above 0. `work` holds n + 1 indices. */
    void (*build_alias)(const double *weights, size_t n, double largest, fc_alias *table,
                        int32_t *work);
    void (*draw_alias)(uint64_t *random, const fc_alias *table, size_t n, int32_t *out,
                       size_t size);
} fc_sampling_kernels;

#endif
