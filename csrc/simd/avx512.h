/* x86-64 with AVX-512. generic.h says what each operation means. */
#include <immintrin.h>

#include "../platform.h"

#define VF_LANES 16
#define VD_LANES 8

/* For the matrix product: there are 32 registers. */
#define TILE_ROWS 8
#define TILE_VECTORS 3

typedef __m512 vf;
typedef __m512d vd;

#define OPERATIONS(v, real, s, mask)                                                     \
    FC_INLINE v v##_set(real x) { return _mm512_set1_##s(x); }                           \
    FC_INLINE v v##_load(const real *p) { return _mm512_loadu_##s(p); }                  \
    FC_INLINE void v##_store(real *p, v a) { _mm512_storeu_##s(p, a); }                  \
    FC_INLINE v v##_load_first(const real *p, size_t n)                                  \
    { return _mm512_maskz_loadu_##s((mask)((1u << n) - 1), p); }                         \
    FC_INLINE void v##_store_first(real *p, v a, size_t n)                               \
    { _mm512_mask_storeu_##s(p, (mask)((1u << n) - 1), a); }                             \
    FC_INLINE v v##_add(v a, v b) { return _mm512_add_##s(a, b); }                       \
    FC_INLINE v v##_sub(v a, v b) { return _mm512_sub_##s(a, b); }                       \
    FC_INLINE v v##_mul(v a, v b) { return _mm512_mul_##s(a, b); }                       \
    FC_INLINE v v##_div(v a, v b) { return _mm512_div_##s(a, b); }                       \
    FC_INLINE v v##_fma(v a, v b, v c) { return _mm512_fmadd_##s(a, b, c); }             \
    FC_INLINE v v##_fnma(v a, v b, v c) { return _mm512_fnmadd_##s(a, b, c); }           \
    FC_INLINE v v##_sqrt(v a) { return _mm512_sqrt_##s(a); }                             \
    FC_INLINE v v##_abs(v a) { return _mm512_abs_##s(a); }                               \
    FC_INLINE v v##_if_greater(v a, v b, v yes, v no)                                    \
    { return _mm512_mask_blend_##s(_mm512_cmp_##s##_mask(a, b, _CMP_GT_OQ), no, yes); }  \
    FC_INLINE v v##_if_equal(v a, v b, v yes, v no)                                      \
    { return _mm512_mask_blend_##s(_mm512_cmp_##s##_mask(a, b, _CMP_EQ_OQ), no, yes); }  \
    FC_INLINE size_t v##_count_greater(v a, v b)                                         \
    { return (size_t)_mm_popcnt_u32(_mm512_cmp_##s##_mask(a, b, _CMP_GT_OQ)); }          \
    FC_INLINE v v##_max(v a, v b) { return _mm512_max_##s(a, b); }                       \
    FC_INLINE v v##_min(v a, v b) { return _mm512_min_##s(a, b); }                       \
    FC_INLINE real v##_sum(v a) { return _mm512_reduce_add_##s(a); }                     \
    FC_INLINE real v##_largest(v a) { return _mm512_reduce_max_##s(a); }

OPERATIONS(vf, float, ps, __mmask16)
OPERATIONS(vd, double, pd, __mmask8)

#undef OPERATIONS

/* The even, or the odd, 128-bit quarters of a and then those of b. */
FC_INLINE vf even_quarters(vf a, vf b) { return _mm512_shuffle_f32x4(a, b, 0x88); }
FC_INLINE vf odd_quarters(vf a, vf b) { return _mm512_shuffle_f32x4(a, b, 0xDD); }

/* Transposes four vectors, `step` apart, as a matrix of quarters. */
FC_INLINE void transpose_quarters(vf *a, size_t step)
{
    vf even01 = even_quarters(a[0], a[step]), even23 = even_quarters(a[2 * step], a[3 * step]);
    vf odd01 = odd_quarters(a[0], a[step]), odd23 = odd_quarters(a[2 * step], a[3 * step]);
    a[0] = even_quarters(even01, even23);
    a[step] = even_quarters(odd01, odd23);
    a[2 * step] = odd_quarters(even01, even23);
    a[3 * step] = odd_quarters(odd01, odd23);
}

FC_INLINE void transpose_within_quarters(vf a[4])
{
    vf low01 = _mm512_unpacklo_ps(a[0], a[1]), high01 = _mm512_unpackhi_ps(a[0], a[1]);
    vf low23 = _mm512_unpacklo_ps(a[2], a[3]), high23 = _mm512_unpackhi_ps(a[2], a[3]);
    a[0] = _mm512_shuffle_ps(low01, low23, 0x44);
    a[1] = _mm512_shuffle_ps(low01, low23, 0xEE);
    a[2] = _mm512_shuffle_ps(high01, high23, 0x44);
    a[3] = _mm512_shuffle_ps(high01, high23, 0xEE);
}

FC_INLINE void vf_transpose(vf a[VF_LANES])
{
    UNROLLED for (size_t i = 0; i < 4; i++) transpose_within_quarters(a + 4 * i);
    UNROLLED for (size_t i = 0; i < 4; i++) transpose_quarters(a + i, 4);
}

FC_INLINE void vd_transpose(vd a[VD_LANES])
{
    vf pairs[VD_LANES];
    UNROLLED for (size_t i = 0; i < VD_LANES; i += 2) {
        pairs[i] = _mm512_castpd_ps(_mm512_unpacklo_pd(a[i], a[i + 1]));
        pairs[i + 1] = _mm512_castpd_ps(_mm512_unpackhi_pd(a[i], a[i + 1]));
    }
    UNROLLED for (size_t i = 0; i < 2; i++) transpose_quarters(pairs + i, 2);
    UNROLLED for (size_t i = 0; i < VD_LANES; i++) a[i] = _mm512_castps_pd(pairs[i]);
}

/* Sums of neighbouring lanes within each quarter, and of neighbouring quarters. */
FC_INLINE vf add_pairs(vf a, vf b)
{
    return vf_add(_mm512_shuffle_ps(a, b, 0x88), _mm512_shuffle_ps(a, b, 0xDD));
}

FC_INLINE vf add_quarters(vf a, vf b) { return vf_add(even_quarters(a, b), odd_quarters(a, b)); }

FC_INLINE vf vf_sum_each(const vf a[VF_LANES])
{
    vf fours[4];
    UNROLLED for (size_t i = 0; i < 4; i++, a += 4)
        fours[i] = add_pairs(add_pairs(a[0], a[1]), add_pairs(a[2], a[3]));
    return add_quarters(add_quarters(fours[0], fours[1]), add_quarters(fours[2], fours[3]));
}

FC_INLINE vf vf_bits_to_exponent(vf a)
{
    return _mm512_castsi512_ps(_mm512_slli_epi32(_mm512_castps_si512(a), 23));
}

FC_INLINE vd vd_bits_to_exponent(vd a)
{
    return _mm512_castsi512_pd(_mm512_slli_epi64(_mm512_castpd_si512(a), 52));
}

FC_INLINE vf vf_exponent(vf a)
{
    return _mm512_cvtepi32_ps(_mm512_srli_epi32(_mm512_castps_si512(a), 23));
}

FC_INLINE vd vd_exponent(vd a)
{
    return _mm512_cvtepi64_pd(_mm512_srli_epi64(_mm512_castpd_si512(a), 52));
}

FC_INLINE uint64_t marked_bytes(const uint8_t *p)
{
    return _mm512_movepi8_mask(_mm512_loadu_si512(p));
}

FC_INLINE float float_fma(float a, float b, float c)
{
    return _mm_cvtss_f32(_mm_fmadd_ss(_mm_set_ss(a), _mm_set_ss(b), _mm_set_ss(c)));
}
