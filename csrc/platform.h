/* What differs between compilers and between processor families. */
#ifndef FC_PLATFORM_H
#define FC_PLATFORM_H

#include <stddef.h>
#include <stdint.h>

#if defined(__x86_64__) || defined(_M_X64)
#define FC_X86_64 1
#include <xmmintrin.h>
#elif defined(__aarch64__) || defined(_M_ARM64)
#define FC_ARM64 1
#endif

/* A multiply and an add fuse only where a kernel says so. /fp:precise does not promise that:
 * clang fuses under it, and so does MSVC before Visual Studio 2022. */
#if defined(_MSC_VER) && defined(__clang__)
#pragma STDC FP_CONTRACT OFF
#elif defined(_MSC_VER)
#pragma fp_contract(off)
#endif

/* FC_INLINE is for functions that are specialised by their constant arguments, and UNROLLED
 * for loops over arrays that must stay in registers. */
#ifdef _MSC_VER
#include <intrin.h>
#define FC_INLINE static __forceinline
#define FC_NOINLINE static __declspec(noinline)
#define UNROLLED
#define RARELY(condition) (condition)
#else
#define FC_INLINE static inline __attribute__((always_inline))
#define FC_NOINLINE static __attribute__((noinline))
#ifdef __SANITIZE_ADDRESS__
#define UNROLLED /* each copy of the loop would get checks of its own to compile */
#else
#define UNROLLED _Pragma("GCC unroll 16")
#endif
#define RARELY(condition) __builtin_expect(condition, 0)
#endif

FC_INLINE size_t min_size(size_t a, size_t b) { return a < b ? a : b; }
FC_INLINE size_t max_size(size_t a, size_t b) { return a > b ? a : b; }
FC_INLINE size_t round_up(size_t n, size_t step) { return (n + step - 1) / step * step; }

/* The place of the lowest bit that is set. One must be. */
FC_INLINE size_t lowest_bit(uint64_t bits)
{
#ifdef _MSC_VER
    unsigned long place;
    _BitScanForward64(&place, bits);
    return place;
#else
    return (size_t)__builtin_ctzll(bits);
#endif
}

FC_INLINE void prefetch(const void *address)
{
#if defined(__GNUC__)
    __builtin_prefetch(address);
#elif defined(FC_X86_64)
    _mm_prefetch((const char *)address, _MM_HINT_T0);
#else
    (void)address;
#endif
}

/* Decaying momentum makes denormals, which are very slow on some CPUs. A kernel flushes
 * them to zero while it runs and then restores the caller's mode. */
typedef uint64_t float_mode;

FC_INLINE void set_float_mode(float_mode mode)
{
#if defined(FC_X86_64)
    _mm_setcsr((unsigned)mode);
#elif defined(FC_ARM64) && defined(__GNUC__)
    __asm__ volatile("msr fpcr, %0" : : "r"(mode) : "memory");
#else
    (void)mode;
#endif
}

FC_INLINE float_mode flush_denormals(void)
{
    float_mode before = 0;
#if defined(FC_X86_64)
    before = _mm_getcsr();
    set_float_mode(before | 0x8040); /* MXCSR: flush-to-zero, denormals-are-zero */
#elif defined(FC_ARM64) && defined(__GNUC__)
    __asm__ volatile("mrs %0, fpcr" : "=r"(before));
    set_float_mode(before | (1u << 24)); /* FPCR.FZ */
#endif
    return before;
}

#endif
