#include "platform.h"

#ifdef FC_X86_64
#include "simd/avx512.h"

#include "kernels/table.h"

const fc_kernels fc_avx512_kernels = KERNEL_TABLE("avx512");
#endif
