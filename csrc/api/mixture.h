/* Mixtures of experts. */
#ifndef FC_API_MIXTURE_H
#define FC_API_MIXTURE_H

typedef struct {
    int unused;
} fc_mixture_kernels;

#endif
