/* Kernels on plain arrays. */
#ifndef FC_API_ARRAYS_H
#define FC_API_ARRAYS_H

#include <stddef.h>

typedef struct {
    /* By rows of a contiguous matrix. `out` is `scores` itself or does not overlap it. */
    void (*softmax_float)(const float *scores, size_t n_rows, size_t n_columns, float *out);
    void (*softmax_double)(const double *scores, size_t n_rows, size_t n_columns, double *out);
} fc_array_kernels;

#endif
