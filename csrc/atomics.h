/* The few atomic operations that a crew of threads needs. All are sequentially consistent.
 * MSVC's C11 atomics are still experimental, so these use each compiler's own. */
#ifndef FC_ATOMICS_H
#define FC_ATOMICS_H

#include "platform.h"

#ifdef _MSC_VER
static inline long fc_atomic_add(long *at, long n) { return _InterlockedExchangeAdd(at, n) + n; }
static inline long fc_atomic_swap(long *at, long value) { return _InterlockedExchange(at, value); }
static inline long fc_atomic_load(long *at) { return _InterlockedOr(at, 0); }
#else
static inline long fc_atomic_add(long *at, long n)
{
    return __atomic_add_fetch(at, n, __ATOMIC_SEQ_CST);
}
static inline long fc_atomic_swap(long *at, long value)
{
    return __atomic_exchange_n(at, value, __ATOMIC_SEQ_CST);
}
static inline long fc_atomic_load(long *at) { return __atomic_load_n(at, __ATOMIC_SEQ_CST); }
#endif

/* Tells the CPU that this thread is waiting in a loop. */
static inline void fc_pause(void)
{
#if defined(FC_X86_64)
    _mm_pause();
#elif defined(FC_ARM64) && defined(__GNUC__)
    __asm__ volatile("isb");
#endif
}

/* Offers the core to any other thread that wants it. */
#ifdef _WIN32
__declspec(dllimport) int __stdcall SwitchToThread(void);
static inline void fc_yield(void) { SwitchToThread(); }
#else
#include <sched.h>
static inline void fc_yield(void) { sched_yield(); }
#endif

#endif
