/* Independent multiply-adds in registers: the most arithmetic that a core can do. */
#include SIMD_HEADER

#define SUMS 12

/* Returns the floating-point operations done. The result keeps the loop alive. */
double spin(long rounds, float factor, float *result)
{
    vf sums[SUMS], a = vf_set(factor), total = vf_set(0);
    for (int i = 0; i < SUMS; i++) sums[i] = vf_set((float)i);
    for (long round = 0; round < rounds; round++)
        _Pragma("GCC unroll 12") for (int i = 0; i < SUMS; i++) sums[i] = vf_fma(a, a, sums[i]);
    _Pragma("GCC unroll 12") for (int i = 0; i < SUMS; i++) total = vf_add(total, sums[i]);
    *result = vf_sum(total);
    return 2.0 * SUMS * VF_LANES * (double)rounds;
}
