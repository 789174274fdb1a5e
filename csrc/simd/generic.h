/* Vectors for any CPU. This file also defines what each operation means.
 *
 * vf is a vector of floats and vd one of doubles. No address needs to be aligned. */
#include <math.h>
#include <string.h>

#include "../platform.h"

#define VF_LANES 4
#define VD_LANES 2

#define LANEWISE(v, n_lanes, expression) \
    { v r = {{0}}; for (size_t i = 0; i < n_lanes; i++) r.lane[i] = (expression); return r; }

/* GCC and clang have vector types for every CPU, and keep them in what registers it has, such as
 * those of SSE2. From arrays GCC makes scalar code, which is several times slower. */
#ifdef __GNUC__
#define LANE_ARRAY(real, L) real lane __attribute__((vector_size(L * sizeof(real))))
#define ARITHMETIC(v, L, op) { return (v){a.lane op b.lane}; }
/* A number in arithmetic with a vector goes to every lane at once. x - 0 is x, even for -0. */
#define BROADCAST(v, L) { return (v){x - (v){{0}}.lane}; }
/* A comparison gives a mask of integers, so that the choice takes no branch. */
#define CHOICE(v, L, op)                                                       \
    {                                                                          \
        typedef __typeof__(a.lane op b.lane) mask;                             \
        const mask holds = a.lane op b.lane;                                   \
        const mask bits = (holds & (mask)yes.lane) | (~holds & (mask)no.lane); \
        return (v){(__typeof__(yes.lane))bits};                                \
    }
#else
#define LANE_ARRAY(real, L) real lane[L]
#define ARITHMETIC(v, L, op) LANEWISE(v, L, a.lane[i] op b.lane[i])
#define BROADCAST(v, L) LANEWISE(v, L, x)
#define CHOICE(v, L, op) LANEWISE(v, L, a.lane[i] op b.lane[i] ? yes.lane[i] : no.lane[i])
#endif

typedef struct { LANE_ARRAY(float, VF_LANES); } vf;
typedef struct { LANE_ARRAY(double, VD_LANES); } vd;

#define OPERATIONS(v, real, L, root, magnitude)                                          \
    FC_INLINE v v##_set(real x) BROADCAST(v, L)                                          \
    FC_INLINE v v##_load(const real *p) { v r; memcpy(&r, p, sizeof r); return r; }      \
    FC_INLINE void v##_store(real *p, v a) { memcpy(p, &a, sizeof a); }                  \
    /* The first n <= L lanes only; a load fills the others with 0. */                   \
    FC_INLINE v v##_load_first(const real *p, size_t n) LANEWISE(v, L, i < n ? p[i] : 0) \
    FC_INLINE void v##_store_first(real *p, v a, size_t n)                               \
    { for (size_t i = 0; i < L; i++) if (i < n) p[i] = a.lane[i]; }                      \
    FC_INLINE v v##_add(v a, v b) ARITHMETIC(v, L, +)                                    \
    FC_INLINE v v##_sub(v a, v b) ARITHMETIC(v, L, -)                                    \
    FC_INLINE v v##_mul(v a, v b) ARITHMETIC(v, L, *)                                    \
    FC_INLINE v v##_div(v a, v b) ARITHMETIC(v, L, /)                                    \
    /* a b + c and c - a b, rounded once where the CPU can. */                           \
    FC_INLINE v v##_fma(v a, v b, v c) { return v##_add(v##_mul(a, b), c); }             \
    FC_INLINE v v##_fnma(v a, v b, v c) { return v##_sub(c, v##_mul(a, b)); }            \
    FC_INLINE v v##_sqrt(v a) LANEWISE(v, L, root(a.lane[i]))                            \
    FC_INLINE v v##_abs(v a) LANEWISE(v, L, magnitude(a.lane[i]))                        \
    /* a > b ? yes : no, and a == b ? yes : no. */                                       \
    FC_INLINE v v##_if_greater(v a, v b, v yes, v no) CHOICE(v, L, >)                    \
    FC_INLINE v v##_if_equal(v a, v b, v yes, v no) CHOICE(v, L, ==)                     \
    /* A NaN in b comes through; one in a may not. So limits go first. */                \
    FC_INLINE v v##_max(v a, v b) { return v##_if_greater(a, b, a, b); }                 \
    FC_INLINE v v##_min(v a, v b) { return v##_if_greater(b, a, a, b); }                 \
    /* Across the lanes of one vector. */                                                \
    FC_INLINE real v##_sum(v a)                                                          \
    { real r = a.lane[0]; for (size_t i = 1; i < L; i++) r += a.lane[i]; return r; }     \
    /* The number of lanes in which a > b. GCC 12 for Arm miscounts in integers. */      \
    FC_INLINE size_t v##_count_greater(v a, v b)                                         \
    { return (size_t)(int)v##_sum(v##_if_greater(a, b, v##_set(1), v##_set(0))); }       \
    FC_INLINE real v##_largest(v a)                                                      \
    { real r = a.lane[0]; for (size_t i = 1; i < L; i++) r = r > a.lane[i] ? r : a.lane[i]; \
      return r; }                                                                        \
    /* The first (0) or second (1) halves of a and b, with their lanes in turn. */       \
    FC_INLINE v v##_zip(v a, v b, size_t half)                                           \
        LANEWISE(v, L, (i % 2 ? b : a).lane[(half * L + i) / 2])                         \
    /* Swaps lane j of a[i] with lane i of a[j], in log2(L) perfect shuffles. */         \
    FC_INLINE void v##_transpose(v a[L])                                                 \
    {                                                                                    \
        for (size_t done = 1; done < L; done *= 2) {                                     \
            v b[L];                                                                      \
            for (size_t i = 0; i < L; i++) b[i] = a[i];                                  \
            for (size_t i = 0; i < L; i++) a[i] = v##_zip(b[i / 2], b[(i + L) / 2], i % 2); \
        }                                                                                \
    }

OPERATIONS(vf, float, VF_LANES, sqrtf, fabsf)
OPERATIONS(vd, double, VD_LANES, sqrt, fabs)

/* The root without the divider, if the CPU has a way. It is good to a unit in the last place, but
 * below 1e-30 only to 14 bits. */
FC_INLINE vf vf_quick_sqrt(vf a) { return vf_sqrt(a); }

/* Shifts the bits of each lane left by the width of the mantissa. */
#define SHIFT(name, v, integer, L, shift)                \
    FC_INLINE v name(v a)                                \
    {                                                    \
        integer bits[L];                                 \
        memcpy(bits, &a, sizeof bits);                   \
        for (size_t i = 0; i < L; i++) bits[i] shift;    \
        memcpy(&a, bits, sizeof bits);                   \
        return a;                                        \
    }

SHIFT(vf_bits_to_exponent, vf, uint32_t, VF_LANES, <<= 23)
SHIFT(vd_bits_to_exponent, vd, uint64_t, VD_LANES, <<= 52)

/* The biased exponent field of a positive number, as a number. */
FC_INLINE vf vf_exponent(vf a)
{
    int32_t bits[VF_LANES];
    memcpy(bits, &a, sizeof bits);
    LANEWISE(vf, VF_LANES, (float)(bits[i] >> 23))
}

FC_INLINE vd vd_exponent(vd a)
{
    int64_t bits[VD_LANES];
    memcpy(bits, &a, sizeof bits);
    LANEWISE(vd, VD_LANES, (double)(bits[i] >> 52))
}

/* A vector is VF_LANES / 4 fours of lanes. In each four, lane i becomes a[i]'s sum over it. */
FC_INLINE vf vf_sum_in_fours(const vf a[4]) LANEWISE(vf, VF_LANES, vf_sum(a[i]))
/* Four i of the result is the sum of a[i]'s fours. */
FC_INLINE vf vf_sum_fours(const vf a[VF_LANES / 4]) { return a[0]; }
/* The same floats in every four. */
FC_INLINE vf vf_repeat_four(const float *p) { return vf_load(p); }

/* to (4 x 4) = the four floats of each row from `column` on, transposed. */
FC_INLINE void transpose_four(const float *const from[4], size_t column, float *to, size_t to_step)
{
    vf tile[4];
    for (size_t i = 0; i < 4; i++) tile[i] = vf_load(from[i] + column);
    vf_transpose(tile);
    for (size_t j = 0; j < 4; j++) vf_store(to + j * to_step, tile[j]);
}

/* vi holds as many 32-bit integers as vf holds floats. Their sums must not overflow. */
typedef struct { LANE_ARRAY(int32_t, VF_LANES); } vi;

FC_INLINE vi vi_load(const int32_t *p) { vi r; memcpy(&r, p, sizeof r); return r; }
FC_INLINE void vi_store(int32_t *p, vi a) { memcpy(p, &a, sizeof a); }
FC_INLINE vi vi_set(int32_t x) BROADCAST(vi, VF_LANES)
FC_INLINE vi vi_add(vi a, vi b) ARITHMETIC(vi, VF_LANES, +)
FC_INLINE vi vi_sub(vi a, vi b) ARITHMETIC(vi, VF_LANES, -)
/* sum + x in the lanes where a <= b. */
FC_INLINE vi vi_add_if_at_most(vi sum, vi x, vf a, vf b)
    LANEWISE(vi, VF_LANES, sum.lane[i] + (a.lane[i] <= b.lane[i] ? x.lane[i] : 0))
/* To the nearest integer, and to the even one of two. */
FC_INLINE vi vi_round(vf a) LANEWISE(vi, VF_LANES, (int32_t)lrintf(a.lane[i]))
FC_INLINE vf vi_to_floats(vi a) LANEWISE(vf, VF_LANES, (float)a.lane[i])

FC_INLINE void vi_transpose(vi a[VF_LANES])
{
    vi before[VF_LANES];
    memcpy(before, a, sizeof before);
    for (size_t i = 0; i < VF_LANES; i++)
        for (size_t j = 0; j < VF_LANES; j++) a[i].lane[j] = before[j].lane[i];
}

/* Floats, as many as a power of 2, in the form in which they are quickest to look up. */
typedef struct {
    const float *floats;
    size_t size;
} float_table;

FC_INLINE void prepare_table(float_table *table, const float *floats, size_t size)
{
    *table = (float_table){floats, size};
}

/* The entries at four vectors' worth of places. */
FC_INLINE void vf_look_up(const float_table *table, const uint16_t *places, vf found[4])
{
    for (size_t v = 0; v < 4; v++, places += VF_LANES) {
        float entries[VF_LANES];
        for (size_t i = 0; i < VF_LANES; i++) entries[i] = table->floats[places[i]];
        found[v] = vf_load(entries);
    }
}

#define VB_LANES 64 /* of fewer, GCC unrolls the loops and then leaves them scalar */
/* In so many levels of a tree, a vector of rows tries every node sooner than each walks alone. */
#define VB_NODE_LEVELS 1
typedef struct { uint8_t lane[VB_LANES]; } vb;

FC_INLINE vb vb_load(const uint8_t *p) LANEWISE(vb, VB_LANES, p[i])
FC_INLINE vb vb_set(uint8_t x) LANEWISE(vb, VB_LANES, x)
FC_INLINE vb vb_add(vb a, vb b) LANEWISE(vb, VB_LANES, (uint8_t)(a.lane[i] + b.lane[i]))
FC_INLINE vb vb_sub(vb a, vb b) LANEWISE(vb, VB_LANES, (uint8_t)(a.lane[i] - b.lane[i]))
FC_INLINE vb vb_if_equal(vb a, vb b, vb yes, vb no)
    LANEWISE(vb, VB_LANES, a.lane[i] == b.lane[i] ? yes.lane[i] : no.lane[i])
/* Entries of a table of 16 bytes, and 0 at any other place. */
FC_INLINE vb vb_look_up(const uint8_t *table, vb places)
    LANEWISE(vb, VB_LANES, places.lane[i] < 16 ? table[places.lane[i]] : 0)
/* counts + 1 in the lanes where a <= b. */
FC_INLINE vb vb_count_at_most(vb counts, vb a, vb b)
    LANEWISE(vb, VB_LANES, (uint8_t)(counts.lane[i] + (a.lane[i] <= b.lane[i])))
FC_INLINE void vb_store_wide(uint16_t *p, vb a)
{
    for (size_t i = 0; i < VB_LANES; i++) p[i] = a.lane[i];
}

#undef SHIFT
#undef OPERATIONS
#undef CHOICE
#undef BROADCAST
#undef ARITHMETIC
#undef LANE_ARRAY
#undef LANEWISE

/* Bit i says whether p[i] is 0xFF. Each of the 64 bytes is that or 0. */
FC_INLINE uint64_t marked_bytes(const uint8_t *p)
{
    uint64_t marks = 0;
    for (size_t i = 0; i < 64; i++) marks |= (uint64_t)(p[i] & 1) << i;
    return marks;
}

/* One lane of vf_fma, rounded as it is. */
FC_INLINE float float_fma(float a, float b, float c)
{
    return a * b + c;
}
