#include "platform.h"

#ifdef FC_ARM64
#include "simd/neon.h"

#include "kernels/table.h"

const fc_kernels fc_neon_kernels = KERNEL_TABLE("neon");
#endif
