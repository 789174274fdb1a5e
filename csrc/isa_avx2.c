#include "platform.h"

#ifdef FC_X86_64
#include "simd/avx2.h"

#include "kernels/table.h"

const fc_kernels fc_avx2_kernels = KERNEL_TABLE("avx2");
#endif
