/* Every kernel, compiled against the SIMD header that the including unit chose. */
#include "../fastcommittee.h"

#include "arrays.h"
#include "binning.h"
#include "network.h"
#include "sampling.h"
#include "tree.h"

/* These build on the ones above. */
#include "boosting.h"
#include "explaining.h"
#include "mixture.h"
#include "stump.h"

#define KERNEL_TABLE(isa)                  \
    {                                      \
        .name = isa,                       \
        .lanes = VF_LANES,                 \
        .arrays = &array_kernels,          \
        .binning = &binning_kernels,       \
        .tree = &tree_kernels,             \
        .network = &network_kernels,       \
        .sampling = &sampling_kernels,     \
        .boosting = &boosting_kernels,     \
        .mixture = &mixture_kernels,       \
        .stump = &stump_kernels,           \
        .explaining = &explaining_kernels, \
    }
