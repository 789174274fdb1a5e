/* exp and log on vectors, good to a few units in the last place. A NaN comes through. */
#ifndef FC_ELEMENTARY_H
#define FC_ELEMENTARY_H

#define VF_FOURS (VF_LANES / 4)

#define LOG2_E 1.4426950408889634
#define LN_2 0.6931471805599453
#define SQRT_2 1.4142135623730951

/* Adding one of these rounds a number to a whole n and leaves n's biased exponent in the
 * low bits of the sum, so that a shift turns it into 2^n. */
#define FLOAT_ROUNDER (0x1.8p23f + 127)
#define DOUBLE_ROUNDER (0x1.8p52 + 1023)

FC_INLINE vf vf_zero(void) { return vf_set(0); }
FC_INLINE vd vd_zero(void) { return vd_set(0); }
FC_INLINE vf vf_negate(vf a) { return vf_sub(vf_zero(), a); }

FC_INLINE vf vf_clip(vf x, float limit)
{
    return vf_min(vf_set(limit), vf_max(vf_set(-limit), x));
}

/* 0, 1, 2, ... */
static const float FLOAT_COUNT[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
static const float FOURS_COUNT[] = {0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 2, 3, 3, 3, 3};
static const double DOUBLE_COUNT[] = {0, 1, 2, 3, 4, 5, 6, 7};
FC_INLINE vf vf_count(void) { return vf_load(FLOAT_COUNT); }
FC_INLINE vd vd_count(void) { return vd_load(DOUBLE_COUNT); }

/* Zero in all but the first n lanes. */
FC_INLINE vf vf_keep_first(vf a, size_t n)
{
    return vf_if_greater(vf_set((float)(int)n), vf_count(), a, vf_zero());
}

FC_INLINE float vf_first(vf a)
{
    float lanes[VF_LANES];
    vf_store(lanes, a);
    return lanes[0];
}

/* Lane i of the result is the sum of a[i]. */
FC_INLINE vf vf_sum_each(const vf a[VF_LANES])
{
    vf fours[VF_FOURS];
    UNROLLED for (size_t i = 0; i < VF_FOURS; i++) fours[i] = vf_sum_in_fours(a + 4 * i);
    return vf_sum_fours(fours);
}

/* Splits exp(x) into power (1 + fraction), for |x| <= 88: x = n ln 2 + r, power = 2^n and
 * fraction = exp(r) - 1, by a Chebyshev fit on |r| <= ln 2 / 2 that is good to 1e-8. */
FC_INLINE vf exp_fraction(vf x, vf *power)
{
    vf rounded = vf_fma(x, vf_set((float)LOG2_E), vf_set(FLOAT_ROUNDER));
    vf n = vf_sub(rounded, vf_set(FLOAT_ROUNDER));
    /* ln 2 in two parts, the first so short that n times it is exact. */
    vf r = vf_fnma(n, vf_set(3.19461849e-5f), vf_fnma(n, vf_set(0x1.62ep-1f), x));
    vf r2 = vf_mul(r, r);
    vf low = vf_fma(r, vf_set(0.166665767f), vf_set(0.5f));
    vf high = vf_fma(r, vf_set(0.00836323288f), vf_set(0.0416665542f));
    high = vf_fma(r2, vf_set(0.00139262508f), high);
    *power = vf_bits_to_exponent(rounded);
    return vf_fma(r2, vf_fma(r2, high, low), r);
}

/* Saturates at exp(-87) and exp(87), so that the result and its inverse are normal. */
FC_INLINE vf vf_exp(vf x)
{
    vf power, fraction = exp_fraction(vf_clip(x, 87), &power);
    return vf_fma(power, fraction, power);
}

/* For x <= 0, with exactly 0 where the result would leave the normal range. */
FC_INLINE vf vf_exp_negative(vf x)
{
    vf power, fraction = exp_fraction(x, &power);
    return vf_if_greater(vf_set(-87), x, vf_zero(), vf_fma(power, fraction, power));
}

FC_INLINE vf vf_logistic(vf x)
{
    vf power, fraction = exp_fraction(vf_clip(vf_negate(x), 87), &power);
    return vf_div(vf_set(1), vf_fma(power, fraction, vf_add(power, vf_set(1))));
}

/* e / (e + 2) with e = exp(2x) - 1, which keeps its precision near 0. */
FC_INLINE vf vf_tanh(vf x)
{
    vf power, fraction = exp_fraction(vf_clip(vf_add(x, x), 40), &power);
    vf e = vf_fma(power, fraction, vf_sub(power, vf_set(1)));
    return vf_div(e, vf_add(e, vf_set(2)));
}

/* For 2^-126 <= x < 2^126. With x = 2^n m and m near 1, log m = 2 atanh((m - 1) / (m + 1)). */
FC_INLINE vf vf_log(vf x)
{
    vf n = vf_sub(vf_exponent(vf_mul(x, vf_set((float)SQRT_2))), vf_set(127));
    vf m = vf_mul(x, vf_bits_to_exponent(vf_sub(vf_set(FLOAT_ROUNDER), n)));
    vf s = vf_div(vf_sub(m, vf_set(1)), vf_add(m, vf_set(1))), s2 = vf_mul(s, s);
    vf series = vf_set(2.0f / 9);
    for (int k = 7; k > 0; k -= 2) series = vf_fma(series, s2, vf_set(2.0f / (float)k));
    return vf_fma(n, vf_set((float)LN_2), vf_mul(s, series));
}

/* As vf_exp_negative, by the Taylor series. */
FC_INLINE vd vd_exp_negative(vd x)
{
    static const double INVERSE_FACTORIALS[] = {
        1, 1, 1. / 2, 1. / 6, 1. / 24, 1. / 120, 1. / 720, 1. / 5040, 1. / 40320, 1. / 362880,
        1. / 3628800, 1. / 39916800, 1. / 479001600, 1. / 6227020800};
    vd rounded = vd_fma(x, vd_set(LOG2_E), vd_set(DOUBLE_ROUNDER));
    vd n = vd_sub(rounded, vd_set(DOUBLE_ROUNDER));
    vd r = vd_fnma(n, vd_set(-4.2009150726810846e-11), vd_fnma(n, vd_set(0x1.62e42ffp-1), x));
    vd series = vd_set(INVERSE_FACTORIALS[13]);
    for (int k = 12; k >= 0; k--) series = vd_fma(series, r, vd_set(INVERSE_FACTORIALS[k]));
    return vd_if_greater(vd_set(-708), x, vd_zero(),
                         vd_mul(series, vd_bits_to_exponent(rounded)));
}

/* As vf_log, for 2^-1022 <= x < 2^1022. */
FC_INLINE vd vd_log(vd x)
{
    static const double TWICE_INVERSE_ODDS[] = {
        2, 2. / 3, 2. / 5, 2. / 7, 2. / 9, 2. / 11, 2. / 13, 2. / 15, 2. / 17, 2. / 19};
    vd n = vd_sub(vd_exponent(vd_mul(x, vd_set(SQRT_2))), vd_set(1023));
    vd m = vd_mul(x, vd_bits_to_exponent(vd_sub(vd_set(DOUBLE_ROUNDER), n)));
    vd s = vd_div(vd_sub(m, vd_set(1)), vd_add(m, vd_set(1))), s2 = vd_mul(s, s);
    vd series = vd_set(TWICE_INVERSE_ODDS[9]);
    for (int k = 8; k >= 0; k--) series = vd_fma(series, s2, vd_set(TWICE_INVERSE_ODDS[k]));
    return vd_fma(n, vd_set(LN_2), vd_mul(s, series));
}

#endif
