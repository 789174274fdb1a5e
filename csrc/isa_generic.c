#include "simd/generic.h"

#include "kernels/table.h"

const fc_kernels fc_generic_kernels = KERNEL_TABLE("generic");
