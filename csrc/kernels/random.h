/* The SplitMix64 generator (Steele, Lea and Flood 2014) and bounded draws from it. */
#ifndef FC_RANDOM_H
#define FC_RANDOM_H

FC_INLINE uint64_t next_random(uint64_t *state)
{
    uint64_t bits = *state += 0x9E3779B97F4A7C15u;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9u;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBu;
    return bits ^ bits >> 31;
}

/* Uniform on 0 ... n - 1: the high half of bits * n. The 2^32 mod n values of `bits` that
 * would tilt it are drawn again (Lemire 2019). */
FC_INLINE uint32_t below(uint32_t n, uint32_t bits, uint64_t *state)
{
    uint64_t scaled = (uint64_t)bits * n;
    if (RARELY((uint32_t)scaled < n))
        while ((uint32_t)scaled < (0u - n) % n) scaled = (next_random(state) >> 32) * n;
    return (uint32_t)(scaled >> 32);
}

#endif
