/* Decision stumps. */
#ifndef FC_API_STUMP_H
#define FC_API_STUMP_H

typedef struct {
    int unused;
} fc_stump_kernels;

#endif
