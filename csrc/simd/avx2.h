/* x86-64 with AVX2 and FMA. generic.h says what each operation means. */
#include <immintrin.h>

#include "../platform.h"
#include "sse.h"

#define VF_LANES 8
#define VD_LANES 4

typedef __m256 vf;
typedef __m256d vd;

/* A mask of the first n 32-bit words. */
FC_INLINE __m256i first_words(size_t n)
{
    return _mm256_cmpgt_epi32(_mm256_set1_epi32((int)n),
                              _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
}

#define OPERATIONS(v, real, s)                                                           \
    FC_INLINE v v##_set(real x) { return _mm256_set1_##s(x); }                           \
    FC_INLINE v v##_load(const real *p) { return _mm256_loadu_##s(p); }                  \
    FC_INLINE void v##_store(real *p, v a) { _mm256_storeu_##s(p, a); }                  \
    FC_INLINE v v##_load_first(const real *p, size_t n)                                  \
    { return _mm256_maskload_##s(p, first_words(n * sizeof(real) / 4)); }                \
    FC_INLINE void v##_store_first(real *p, v a, size_t n)                               \
    { _mm256_maskstore_##s(p, first_words(n * sizeof(real) / 4), a); }                   \
    FC_INLINE v v##_add(v a, v b) { return _mm256_add_##s(a, b); }                       \
    FC_INLINE v v##_sub(v a, v b) { return _mm256_sub_##s(a, b); }                       \
    FC_INLINE v v##_mul(v a, v b) { return _mm256_mul_##s(a, b); }                       \
    FC_INLINE v v##_div(v a, v b) { return _mm256_div_##s(a, b); }                       \
    FC_INLINE v v##_fma(v a, v b, v c) { return _mm256_fmadd_##s(a, b, c); }             \
    FC_INLINE v v##_fnma(v a, v b, v c) { return _mm256_fnmadd_##s(a, b, c); }           \
    FC_INLINE v v##_sqrt(v a) { return _mm256_sqrt_##s(a); }                             \
    FC_INLINE v v##_abs(v a) { return _mm256_andnot_##s(v##_set((real)-0.0), a); }       \
    FC_INLINE v v##_if_greater(v a, v b, v yes, v no)                                    \
    { return _mm256_blendv_##s(no, yes, _mm256_cmp_##s(a, b, _CMP_GT_OQ)); }             \
    FC_INLINE v v##_if_equal(v a, v b, v yes, v no)                                      \
    { return _mm256_blendv_##s(no, yes, _mm256_cmp_##s(a, b, _CMP_EQ_OQ)); }             \
    FC_INLINE size_t v##_count_greater(v a, v b)                                         \
    { return (size_t)_mm_popcnt_u32(                                                     \
        (unsigned)_mm256_movemask_##s(_mm256_cmp_##s(a, b, _CMP_GT_OQ))); }              \
    FC_INLINE v v##_max(v a, v b) { return _mm256_max_##s(a, b); }                       \
    FC_INLINE v v##_min(v a, v b) { return _mm256_min_##s(a, b); }

OPERATIONS(vf, float, ps)
OPERATIONS(vd, double, pd)

#define REDUCTIONS(name, op)                                                             \
    FC_INLINE float vf_##name(vf a)                                                      \
    {                                                                                    \
        __m128 r = _mm_##op##_ps(_mm256_castps256_ps128(a), _mm256_extractf128_ps(a, 1)); \
        r = _mm_##op##_ps(r, _mm_movehl_ps(r, r));                                       \
        return _mm_cvtss_f32(_mm_##op##_ss(r, _mm_movehdup_ps(r)));                      \
    }                                                                                    \
    FC_INLINE double vd_##name(vd a)                                                     \
    {                                                                                    \
        __m128d r = _mm_##op##_pd(_mm256_castpd256_pd128(a), _mm256_extractf128_pd(a, 1)); \
        return _mm_cvtsd_f64(_mm_##op##_sd(r, _mm_unpackhi_pd(r, r)));                   \
    }

REDUCTIONS(sum, add)
REDUCTIONS(largest, max)

#undef REDUCTIONS
#undef OPERATIONS

/* The estimate of the root differs between makers here, and so would the bits. */
FC_INLINE vf vf_quick_sqrt(vf a) { return vf_sqrt(a); }

/* Transposes four vectors within each 128-bit half. */
FC_INLINE void transpose_halves(const vf a[4], vf out[4])
{
    vf low01 = _mm256_unpacklo_ps(a[0], a[1]), high01 = _mm256_unpackhi_ps(a[0], a[1]);
    vf low23 = _mm256_unpacklo_ps(a[2], a[3]), high23 = _mm256_unpackhi_ps(a[2], a[3]);
    out[0] = _mm256_shuffle_ps(low01, low23, 0x44);
    out[1] = _mm256_shuffle_ps(low01, low23, 0xEE);
    out[2] = _mm256_shuffle_ps(high01, high23, 0x44);
    out[3] = _mm256_shuffle_ps(high01, high23, 0xEE);
}

FC_INLINE void vf_transpose(vf a[VF_LANES])
{
    vf top[4], bottom[4];
    transpose_halves(a, top);
    transpose_halves(a + 4, bottom);
    for (size_t i = 0; i < 4; i++) {
        a[i] = _mm256_permute2f128_ps(top[i], bottom[i], 0x20);
        a[i + 4] = _mm256_permute2f128_ps(top[i], bottom[i], 0x31);
    }
}

FC_INLINE void vd_transpose(vd a[VD_LANES])
{
    vd low01 = _mm256_unpacklo_pd(a[0], a[1]), high01 = _mm256_unpackhi_pd(a[0], a[1]);
    vd low23 = _mm256_unpacklo_pd(a[2], a[3]), high23 = _mm256_unpackhi_pd(a[2], a[3]);
    a[0] = _mm256_permute2f128_pd(low01, low23, 0x20);
    a[1] = _mm256_permute2f128_pd(high01, high23, 0x20);
    a[2] = _mm256_permute2f128_pd(low01, low23, 0x31);
    a[3] = _mm256_permute2f128_pd(high01, high23, 0x31);
}

/* Sums of neighbouring lanes, as _mm256_hadd_ps gives them but with a shorter latency. */
FC_INLINE vf add_pairs(vf a, vf b)
{
    return vf_add(_mm256_shuffle_ps(a, b, 0x88), _mm256_shuffle_ps(a, b, 0xDD));
}

FC_INLINE vf vf_sum_in_fours(const vf a[4])
{
    return add_pairs(add_pairs(a[0], a[1]), add_pairs(a[2], a[3]));
}

FC_INLINE vf vf_sum_fours(const vf a[2])
{
    return vf_add(_mm256_blend_ps(a[0], a[1], 0xF0), _mm256_permute2f128_ps(a[0], a[1], 0x21));
}

FC_INLINE vf vf_repeat_four(const float *p)
{
    const __m128 four = _mm_loadu_ps(p);
    return _mm256_set_m128(four, four);
}

FC_INLINE vf vf_bits_to_exponent(vf a)
{
    return _mm256_castsi256_ps(_mm256_slli_epi32(_mm256_castps_si256(a), 23));
}

FC_INLINE vd vd_bits_to_exponent(vd a)
{
    return _mm256_castsi256_pd(_mm256_slli_epi64(_mm256_castpd_si256(a), 52));
}

FC_INLINE vf vf_exponent(vf a)
{
    return _mm256_cvtepi32_ps(_mm256_srli_epi32(_mm256_castps_si256(a), 23));
}

FC_INLINE vd vd_exponent(vd a)
{
    /* AVX2 cannot convert 64-bit integers, so the field goes into the mantissa of 2^52. */
    vd field = _mm256_castsi256_pd(_mm256_srli_epi64(_mm256_castpd_si256(a), 52));
    return vd_sub(_mm256_or_pd(field, vd_set(0x1p52)), vd_set(0x1p52));
}

FC_INLINE uint64_t marked_bytes(const uint8_t *p)
{
    uint32_t low = (uint32_t)_mm256_movemask_epi8(_mm256_loadu_si256((const __m256i *)p));
    uint32_t high = (uint32_t)_mm256_movemask_epi8(_mm256_loadu_si256((const __m256i *)(p + 32)));
    return (uint64_t)high << 32 | low;
}

FC_INLINE float float_fma(float a, float b, float c)
{
    return _mm_cvtss_f32(_mm_fmadd_ss(_mm_set_ss(a), _mm_set_ss(b), _mm_set_ss(c)));
}

#define VB_LANES 32
#define VB_NODE_LEVELS 8

typedef __m256i vi;
typedef __m256i vb;

FC_INLINE vi vi_load(const int32_t *p) { return _mm256_loadu_si256((const __m256i *)p); }
FC_INLINE void vi_store(int32_t *p, vi a) { _mm256_storeu_si256((__m256i *)p, a); }
FC_INLINE vi vi_set(int32_t x) { return _mm256_set1_epi32(x); }
FC_INLINE vi vi_add(vi a, vi b) { return _mm256_add_epi32(a, b); }
FC_INLINE vi vi_sub(vi a, vi b) { return _mm256_sub_epi32(a, b); }
FC_INLINE vi vi_add_if_at_most(vi sum, vi x, vf a, vf b)
{ return vi_add(sum, _mm256_and_si256(x, _mm256_castps_si256(_mm256_cmp_ps(a, b, _CMP_LE_OQ)))); }
FC_INLINE vi vi_round(vf a) { return _mm256_cvtps_epi32(a); }
FC_INLINE vf vi_to_floats(vi a) { return _mm256_cvtepi32_ps(a); }

FC_INLINE void vi_transpose(vi a[VF_LANES])
{
    vf bits[VF_LANES];
    UNROLLED for (size_t i = 0; i < VF_LANES; i++) bits[i] = _mm256_castsi256_ps(a[i]);
    vf_transpose(bits);
    UNROLLED for (size_t i = 0; i < VF_LANES; i++) a[i] = _mm256_castps_si256(bits[i]);
}

/* Byte j of float i of a table is at [j][i], less the byte 16 places before it. */
typedef struct {
    const float *floats;
    size_t size;
    uint8_t bytes[4][64];
} float_table;

FC_INLINE void prepare_table(float_table *table, const float *floats, size_t size)
{
    const __m128i by_byte = _mm_setr_epi8(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
    __m128i before[4] = {_mm_setzero_si128()};
    table->floats = floats;
    table->size = size;
    for (size_t first = 0; size <= 64 && first < 64; first += 16) {
        __m128 fours[4];
        UNROLLED for (size_t j = 0; j < 4; j++) {
            const size_t at = (first + 4 * j) & (size - 1);
            const __m128i four = _mm_castps_si128(_mm_maskload_ps(
                floats + at, _mm256_castsi256_si128(first_words(size))));
            fours[j] = _mm_castsi128_ps(_mm_shuffle_epi8(four, by_byte));
        }
        _MM_TRANSPOSE4_PS(fours[0], fours[1], fours[2], fours[3]);
        UNROLLED for (size_t j = 0; j < 4; j++) {
            const __m128i own = _mm_castps_si128(fours[j]);
            _mm_storeu_si128((__m128i *)(table->bytes[j] + first), _mm_sub_epi8(own, before[j]));
            before[j] = own;
        }
    }
}

/* Entries of 16 bytes, or 0 where the place is negative. */
FC_INLINE vb shuffled(const uint8_t *table, vb places)
{
    const __m128i entries = _mm_loadu_si128((const __m128i *)table);
    return _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(entries), places);
}

/* Not by a gather, which on many of these CPUs is several times as slow as eight loads. A
 * small table is shuffled a byte at a time, in half the time of those loads. */
FC_INLINE void vf_look_up(const float_table *table, const uint16_t *at, vf found[4])
{
    if (table->size > 64) {
        const float *t = table->floats;
        UNROLLED for (size_t v = 0; v < 4; v++, at += 8)
            found[v] = _mm256_setr_ps(t[at[0]], t[at[1]], t[at[2]], t[at[3]], t[at[4]], t[at[5]],
                                      t[at[6]], t[at[7]]);
        return;
    }
    /* In such an order that the interleaving below, which keeps to each half, restores theirs. */
    vb places = _mm256_packus_epi16(_mm256_loadu_si256((const __m256i *)at),
                                    _mm256_loadu_si256((const __m256i *)at + 1));
    places = _mm256_permutevar8x32_epi32(places, _mm256_setr_epi32(0, 4, 2, 6, 1, 5, 3, 7));
    vb bytes[4] = {_mm256_setzero_si256()};
    UNROLLED for (size_t first = 0; first < 64; first += 16) {
        UNROLLED for (size_t j = 0; j < 4; j++)
            bytes[j] = _mm256_add_epi8(bytes[j], shuffled(table->bytes[j] + first, places));
        places = _mm256_sub_epi8(places, _mm256_set1_epi8(16));
    }
    const vb low[2] = {_mm256_unpacklo_epi8(bytes[0], bytes[1]),
                       _mm256_unpackhi_epi8(bytes[0], bytes[1])};
    const vb high[2] = {_mm256_unpacklo_epi8(bytes[2], bytes[3]),
                        _mm256_unpackhi_epi8(bytes[2], bytes[3])};
    UNROLLED for (size_t j = 0; j < 2; j++) {
        found[2 * j] = _mm256_castsi256_ps(_mm256_unpacklo_epi16(low[j], high[j]));
        found[2 * j + 1] = _mm256_castsi256_ps(_mm256_unpackhi_epi16(low[j], high[j]));
    }
}

/* Adding 0x70 leaves the sign bit clear only for the places below 16. */
FC_INLINE vb vb_look_up(const uint8_t *table, vb places)
{
    return shuffled(table, _mm256_adds_epu8(places, _mm256_set1_epi8(0x70)));
}

FC_INLINE vb vb_load(const uint8_t *p) { return _mm256_loadu_si256((const __m256i *)p); }
FC_INLINE vb vb_set(uint8_t x) { return _mm256_set1_epi8((char)x); }
FC_INLINE vb vb_add(vb a, vb b) { return _mm256_add_epi8(a, b); }
FC_INLINE vb vb_sub(vb a, vb b) { return _mm256_sub_epi8(a, b); }

FC_INLINE vb vb_if_equal(vb a, vb b, vb yes, vb no)
{
    return _mm256_blendv_epi8(no, yes, _mm256_cmpeq_epi8(a, b));
}

FC_INLINE vb vb_count_at_most(vb counts, vb a, vb b)
{
    return vb_sub(counts, _mm256_cmpeq_epi8(_mm256_min_epu8(a, b), a));
}

FC_INLINE void vb_store_wide(uint16_t *p, vb a)
{
    _mm256_storeu_si256((__m256i *)p, _mm256_cvtepu8_epi16(_mm256_castsi256_si128(a)));
    _mm256_storeu_si256((__m256i *)p + 1, _mm256_cvtepu8_epi16(_mm256_extracti128_si256(a, 1)));
}
