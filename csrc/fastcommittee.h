/* The C interface: one table of kernels per instruction set.
 *
 * No function here allocates, keeps state or checks its arguments. The caller owns
 * every buffer and has checked every size and index. */
#ifndef FASTCOMMITTEE_H
#define FASTCOMMITTEE_H

#include "api/arrays.h"
#include "api/binning.h"
#include "api/boosting.h"
#include "api/explaining.h"
#include "api/mixture.h"
#include "api/network.h"
#include "api/sampling.h"
#include "api/stump.h"
#include "api/tree.h"

typedef struct {
    const char *name;
    size_t lanes; /* floats in a vector */
    const fc_array_kernels *arrays;
    const fc_binning_kernels *binning;
    const fc_tree_kernels *tree;
    const fc_network_kernels *network;
    const fc_sampling_kernels *sampling;
    const fc_boosting_kernels *boosting;
    const fc_mixture_kernels *mixture;
    const fc_stump_kernels *stump;
    const fc_explaining_kernels *explaining;
} fc_kernels;

#define FC_MAX_ISAS 3

/* Lists the tables that this CPU can run, fastest first, and returns their number. */
size_t fc_available_kernels(const fc_kernels *tables[FC_MAX_ISAS]);

#endif
