/* 64-bit Arm. generic.h says what each operation means. */
#include <arm_neon.h>

#include "../platform.h"

#define VF_LANES 4
#define VD_LANES 2

typedef float32x4_t vf;
typedef float64x2_t vd;

#define OPERATIONS(v, real, L, s)                                                        \
    FC_INLINE v v##_set(real x) { return vdupq_n_##s(x); }                               \
    FC_INLINE v v##_load(const real *p) { return vld1q_##s(p); }                         \
    FC_INLINE void v##_store(real *p, v a) { vst1q_##s(p, a); }                          \
    FC_INLINE v v##_load_first(const real *p, size_t n)                                  \
    { real lanes[L]; for (size_t i = 0; i < L; i++) lanes[i] = i < n ? p[i] : 0;         \
      return vld1q_##s(lanes); }                                                         \
    FC_INLINE void v##_store_first(real *p, v a, size_t n)                               \
    { real lanes[L]; vst1q_##s(lanes, a);                                                \
      for (size_t i = 0; i < L; i++) if (i < n) p[i] = lanes[i]; }                       \
    FC_INLINE v v##_add(v a, v b) { return vaddq_##s(a, b); }                            \
    FC_INLINE v v##_sub(v a, v b) { return vsubq_##s(a, b); }                            \
    FC_INLINE v v##_mul(v a, v b) { return vmulq_##s(a, b); }                            \
    FC_INLINE v v##_div(v a, v b) { return vdivq_##s(a, b); }                            \
    FC_INLINE v v##_fma(v a, v b, v c) { return vfmaq_##s(c, a, b); }                    \
    FC_INLINE v v##_fnma(v a, v b, v c) { return vfmsq_##s(c, a, b); }                   \
    FC_INLINE v v##_sqrt(v a) { return vsqrtq_##s(a); }                                  \
    FC_INLINE v v##_abs(v a) { return vabsq_##s(a); }                                    \
    FC_INLINE v v##_if_greater(v a, v b, v yes, v no)                                    \
    { return vbslq_##s(vcgtq_##s(a, b), yes, no); }                                      \
    FC_INLINE v v##_if_equal(v a, v b, v yes, v no)                                      \
    { return vbslq_##s(vceqq_##s(a, b), yes, no); }                                      \
    FC_INLINE v v##_max(v a, v b) { return vmaxq_##s(a, b); }                            \
    FC_INLINE v v##_min(v a, v b) { return vminq_##s(a, b); }                            \
    FC_INLINE real v##_sum(v a) { return vaddvq_##s(a); }                                \
    FC_INLINE real v##_largest(v a) { return vmaxvq_##s(a); }

OPERATIONS(vf, float, VF_LANES, f32)
OPERATIONS(vd, double, VD_LANES, f64)

#undef OPERATIONS

/* A comparison sets all the bits of a lane, which is -1. */
FC_INLINE size_t vf_count_greater(vf a, vf b) { return 0u - vaddvq_u32(vcgtq_f32(a, b)); }
FC_INLINE size_t vd_count_greater(vd a, vd b) { return 0u - vaddvq_u64(vcgtq_f64(a, b)); }

FC_INLINE vf vf_quick_sqrt(vf a) { return vf_sqrt(a); }

FC_INLINE void vf_transpose(vf a[VF_LANES])
{
    vf low02 = vzip1q_f32(a[0], a[2]), high02 = vzip2q_f32(a[0], a[2]);
    vf low13 = vzip1q_f32(a[1], a[3]), high13 = vzip2q_f32(a[1], a[3]);
    a[0] = vzip1q_f32(low02, low13);
    a[1] = vzip2q_f32(low02, low13);
    a[2] = vzip1q_f32(high02, high13);
    a[3] = vzip2q_f32(high02, high13);
}

FC_INLINE void vd_transpose(vd a[VD_LANES])
{
    vd low = vzip1q_f64(a[0], a[1]);
    a[1] = vzip2q_f64(a[0], a[1]);
    a[0] = low;
}

FC_INLINE vf vf_sum_in_fours(const vf a[4])
{
    return vpaddq_f32(vpaddq_f32(a[0], a[1]), vpaddq_f32(a[2], a[3]));
}

FC_INLINE vf vf_sum_fours(const vf a[1]) { return a[0]; }
FC_INLINE vf vf_repeat_four(const float *p) { return vf_load(p); }

FC_INLINE void transpose_four(const float *const from[4], size_t column, float *to, size_t to_step)
{
    vf tile[4];
    UNROLLED for (size_t i = 0; i < 4; i++) tile[i] = vf_load(from[i] + column);
    vf_transpose(tile);
    UNROLLED for (size_t i = 0; i < 4; i++) vf_store(to + i * to_step, tile[i]);
}

FC_INLINE vf vf_bits_to_exponent(vf a)
{
    return vreinterpretq_f32_u32(vshlq_n_u32(vreinterpretq_u32_f32(a), 23));
}

FC_INLINE vd vd_bits_to_exponent(vd a)
{
    return vreinterpretq_f64_u64(vshlq_n_u64(vreinterpretq_u64_f64(a), 52));
}

FC_INLINE vf vf_exponent(vf a)
{
    return vcvtq_f32_u32(vshrq_n_u32(vreinterpretq_u32_f32(a), 23));
}

FC_INLINE vd vd_exponent(vd a)
{
    return vcvtq_f64_u64(vshrq_n_u64(vreinterpretq_u64_f64(a), 52));
}

FC_INLINE uint64_t marked_bytes(const uint8_t *p)
{
    /* Each byte keeps its own bit, and three rounds of pairwise sums gather eight of them. */
    uint8x16_t bits = vreinterpretq_u8_u64(vdupq_n_u64(0x8040201008040201u));
    uint8x16_t low = vpaddq_u8(vandq_u8(vld1q_u8(p), bits), vandq_u8(vld1q_u8(p + 16), bits));
    uint8x16_t high = vpaddq_u8(vandq_u8(vld1q_u8(p + 32), bits), vandq_u8(vld1q_u8(p + 48), bits));
    uint8x16_t fours = vpaddq_u8(low, high);
    return vgetq_lane_u64(vreinterpretq_u64_u8(vpaddq_u8(fours, fours)), 0);
}

FC_INLINE float float_fma(float a, float b, float c)
{
    return vget_lane_f32(vfma_f32(vdup_n_f32(c), vdup_n_f32(a), vdup_n_f32(b)), 0);
}

#define VB_LANES 16
#define VB_NODE_LEVELS 6

typedef int32x4_t vi;
typedef uint8x16_t vb;

FC_INLINE vi vi_load(const int32_t *p) { return vld1q_s32(p); }
FC_INLINE void vi_store(int32_t *p, vi a) { vst1q_s32(p, a); }
FC_INLINE vi vi_set(int32_t x) { return vdupq_n_s32(x); }
FC_INLINE vi vi_add(vi a, vi b) { return vaddq_s32(a, b); }
FC_INLINE vi vi_sub(vi a, vi b) { return vsubq_s32(a, b); }
FC_INLINE vi vi_add_if_at_most(vi sum, vi x, vf a, vf b)
{ return vaddq_s32(sum, vandq_s32(x, vreinterpretq_s32_u32(vcleq_f32(a, b)))); }
FC_INLINE vi vi_round(vf a) { return vcvtnq_s32_f32(a); }
FC_INLINE vf vi_to_floats(vi a) { return vcvtq_f32_s32(a); }

FC_INLINE void vi_transpose(vi a[VF_LANES])
{
    vf bits[VF_LANES];
    UNROLLED for (size_t i = 0; i < VF_LANES; i++) bits[i] = vreinterpretq_f32_s32(a[i]);
    vf_transpose(bits);
    UNROLLED for (size_t i = 0; i < VF_LANES; i++) a[i] = vreinterpretq_s32_f32(bits[i]);
}

typedef struct {
    const float *floats;
    size_t size;
} float_table;

FC_INLINE void prepare_table(float_table *table, const float *floats, size_t size)
{
    *table = (float_table){floats, size};
}

FC_INLINE vf entries_at(const float *table, const uint16_t *places)
{
    vf a = vld1q_lane_f32(table + places[1], vld1q_dup_f32(table + places[0]), 1);
    return vld1q_lane_f32(table + places[3], vld1q_lane_f32(table + places[2], a, 2), 3);
}

FC_INLINE void vf_look_up(const float_table *table, const uint16_t *places, vf found[4])
{
    UNROLLED for (size_t v = 0; v < 4; v++)
        found[v] = entries_at(table->floats, places + v * VF_LANES);
}

FC_INLINE vb vb_look_up(const uint8_t *table, vb at) { return vqtbl1q_u8(vld1q_u8(table), at); }
FC_INLINE vb vb_load(const uint8_t *p) { return vld1q_u8(p); }
FC_INLINE vb vb_set(uint8_t x) { return vdupq_n_u8(x); }
FC_INLINE vb vb_add(vb a, vb b) { return vaddq_u8(a, b); }
FC_INLINE vb vb_sub(vb a, vb b) { return vsubq_u8(a, b); }
FC_INLINE vb vb_if_equal(vb a, vb b, vb yes, vb no) { return vbslq_u8(vceqq_u8(a, b), yes, no); }
FC_INLINE vb vb_count_at_most(vb counts, vb a, vb b) { return vsubq_u8(counts, vcleq_u8(a, b)); }

FC_INLINE void vb_store_wide(uint16_t *p, vb a)
{
    vst1q_u16(p, vmovl_u8(vget_low_u8(a)));
    vst1q_u16(p + 8, vmovl_u8(vget_high_u8(a)));
}
