/* What AVX2 and AVX-512 both do in 128 bits. generic.h says what each operation means. */

FC_INLINE void transpose_four(const float *const from[4], size_t column, float *to, size_t to_step)
{
    const __m128 a = _mm_loadu_ps(from[0] + column), b = _mm_loadu_ps(from[1] + column);
    const __m128 c = _mm_loadu_ps(from[2] + column), d = _mm_loadu_ps(from[3] + column);
    const __m128 low_ab = _mm_unpacklo_ps(a, b), high_ab = _mm_unpackhi_ps(a, b);
    const __m128 low_cd = _mm_unpacklo_ps(c, d), high_cd = _mm_unpackhi_ps(c, d);
    _mm_storeu_ps(to, _mm_movelh_ps(low_ab, low_cd));
    _mm_storeu_ps(to + to_step, _mm_movehl_ps(low_cd, low_ab));
    _mm_storeu_ps(to + 2 * to_step, _mm_movelh_ps(high_ab, high_cd));
    _mm_storeu_ps(to + 3 * to_step, _mm_movehl_ps(high_cd, high_ab));
}
