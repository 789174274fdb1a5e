/* x86-64 with AVX-512. generic.h says what each operation means. */
#include <immintrin.h>

#include "../platform.h"
#include "sse.h"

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

/* One Newton step from 14 bits. The table of the fix-up keeps 0 and infinity as they are. */
FC_INLINE vf vf_quick_sqrt(vf a)
{
    const vf inverse = _mm512_rsqrt14_ps(a), root = vf_mul(a, inverse);
    const vf better = vf_fma(vf_fnma(root, root, a), vf_mul(vf_set(0.5f), inverse), root);
    return _mm512_fixupimm_ps(better, a, _mm512_set1_epi32(0x00100100), 0);
}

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

FC_INLINE vf vf_sum_in_fours(const vf a[4])
{
    return add_pairs(add_pairs(a[0], a[1]), add_pairs(a[2], a[3]));
}

FC_INLINE vf vf_sum_fours(const vf a[4])
{
    return add_quarters(add_quarters(a[0], a[1]), add_quarters(a[2], a[3]));
}

FC_INLINE vf vf_repeat_four(const float *p) { return _mm512_broadcast_f32x4(_mm_loadu_ps(p)); }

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

#define VB_LANES 64
#define VB_NODE_LEVELS 8

typedef __m512i vi;
typedef __m512i vb;

FC_INLINE vi vi_load(const int32_t *p) { return _mm512_loadu_si512(p); }
FC_INLINE void vi_store(int32_t *p, vi a) { _mm512_storeu_si512(p, a); }
FC_INLINE vi vi_set(int32_t x) { return _mm512_set1_epi32(x); }
FC_INLINE vi vi_add(vi a, vi b) { return _mm512_add_epi32(a, b); }
FC_INLINE vi vi_sub(vi a, vi b) { return _mm512_sub_epi32(a, b); }
FC_INLINE vi vi_add_if_at_most(vi sum, vi x, vf a, vf b)
{ return _mm512_mask_add_epi32(sum, _mm512_cmp_ps_mask(a, b, _CMP_LE_OQ), sum, x); }
FC_INLINE vi vi_round(vf a) { return _mm512_cvtps_epi32(a); }
FC_INLINE vf vi_to_floats(vi a) { return _mm512_cvtepi32_ps(a); }

FC_INLINE void vi_transpose(vi a[VF_LANES])
{
    vf bits[VF_LANES];
    UNROLLED for (size_t i = 0; i < VF_LANES; i++) bits[i] = _mm512_castsi512_ps(a[i]);
    vf_transpose(bits);
    UNROLLED for (size_t i = 0; i < VF_LANES; i++) a[i] = _mm512_castps_si512(bits[i]);
}

typedef struct {
    const float *floats;
    size_t size;
} float_table;

FC_INLINE void prepare_table(float_table *table, const float *floats, size_t size)
{
    *table = (float_table){floats, size};
}

/* A small table fits in registers, where a permutation takes far less time than a gather. */
FC_INLINE vf entries_at(const float *table, size_t size, const uint16_t *places)
{
    vi at = _mm512_cvtepu16_epi32(_mm256_loadu_si256((const __m256i *)places));
    if (size > 64) return _mm512_i32gather_ps(at, table, 4);
    if (size <= 16) return _mm512_permutexvar_ps(at, vf_load_first(table, size));
    vf low = _mm512_permutex2var_ps(vf_load(table), at, vf_load(table + 16));
    if (size == 32) return low;
    vf high = _mm512_permutex2var_ps(vf_load(table + 32), at, vf_load(table + 48));
    return _mm512_mask_blend_ps(_mm512_test_epi32_mask(at, vi_set(32)), low, high);
}

FC_INLINE void vf_look_up(const float_table *table, const uint16_t *places, vf found[4])
{
    UNROLLED for (size_t v = 0; v < 4; v++)
        found[v] = entries_at(table->floats, table->size, places + v * VF_LANES);
}

/* Adding 0x70 leaves the sign bit clear only for the places below 16. */
FC_INLINE vb vb_look_up(const uint8_t *table, vb places)
{
    const vb entries = _mm512_broadcast_i32x4(_mm_loadu_si128((const __m128i *)table));
    return _mm512_shuffle_epi8(entries, _mm512_adds_epu8(places, _mm512_set1_epi8(0x70)));
}

FC_INLINE vb vb_load(const uint8_t *p) { return _mm512_loadu_si512(p); }
FC_INLINE vb vb_set(uint8_t x) { return _mm512_set1_epi8((char)x); }
FC_INLINE vb vb_add(vb a, vb b) { return _mm512_add_epi8(a, b); }
FC_INLINE vb vb_sub(vb a, vb b) { return _mm512_sub_epi8(a, b); }

FC_INLINE vb vb_if_equal(vb a, vb b, vb yes, vb no)
{
    return _mm512_mask_blend_epi8(_mm512_cmpeq_epi8_mask(a, b), no, yes);
}

FC_INLINE vb vb_count_at_most(vb counts, vb a, vb b)
{
    return _mm512_mask_add_epi8(counts, _mm512_cmple_epu8_mask(a, b), counts, vb_set(1));
}

FC_INLINE void vb_store_wide(uint16_t *p, vb a)
{
    _mm512_storeu_si512(p, _mm512_cvtepu8_epi16(_mm512_castsi512_si256(a)));
    _mm512_storeu_si512(p + 32, _mm512_cvtepu8_epi16(_mm512_extracti64x4_epi64(a, 1)));
}
