/* Numbers to bins, a byte a value. */
#ifndef FC_API_BINNING_H
#define FC_API_BINNING_H

#include <stddef.h>
#include <stdint.h>

#define FC_MAX_BINS 256
#define FC_MISSING 255 /* the code of NaN */

/* A column's search table holds FC_MAX_BINS ascending thresholds, padded with at least one
 * infinity, and after them the last of each run of FC_BIN_RUN. */
#define FC_BIN_RUN 16
#define FC_BIN_TABLE (FC_MAX_BINS + FC_BIN_RUN)

typedef struct {
    /* codes[i] = the number of thresholds below values[i x step], or FC_MISSING. */
    void (*bin_float)(const float *values, ptrdiff_t step, size_t n, const float *table,
                      uint8_t *codes);
    void (*bin_double)(const double *values, ptrdiff_t step, size_t n, const double *table,
                       uint8_t *codes);
} fc_binning_kernels;

#endif
