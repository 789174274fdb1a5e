/* Finds the instruction sets that the CPU and the operating system both support. */
#include "fastcommittee.h"
#include "platform.h"

extern const fc_kernels fc_generic_kernels, fc_avx2_kernels, fc_avx512_kernels, fc_neon_kernels;

#ifdef FC_X86_64
#ifndef _MSC_VER
#include <cpuid.h>
#endif
#ifdef __APPLE__
#include <stdlib.h>
#include <sys/sysctl.h>
#endif

enum { EAX, EBX, ECX, EDX };

static void read_cpuid(unsigned leaf, unsigned registers[4])
{
#ifdef _MSC_VER
    __cpuidex((int *)registers, (int)leaf, 0);
#else
    __cpuid_count(leaf, 0, registers[EAX], registers[EBX], registers[ECX], registers[EDX]);
#endif
}

static uint64_t read_xcr0(void)
{
#ifdef _MSC_VER
    return _xgetbv(0);
#else
    uint32_t low, high;
    __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
    return (uint64_t)high << 32 | low;
#endif
}

static int has_avx2_and_fma(void)
{
    const unsigned fma_osxsave_avx = 1u << 12 | 1u << 27 | 1u << 28;
    const unsigned saves_xmm_and_ymm = 6, avx2 = 1u << 5;
    unsigned registers[4];
    read_cpuid(0, registers);
    if (registers[EAX] < 7) return 0;
    read_cpuid(1, registers);
    if ((registers[ECX] & fma_osxsave_avx) != fma_osxsave_avx) return 0;
    if ((read_xcr0() & saves_xmm_and_ymm) != saves_xmm_and_ymm) return 0;
    read_cpuid(7, registers);
    return (registers[EBX] & avx2) != 0;
}

#ifdef __APPLE__
static int system_reports(const char *feature)
{
    int is_present = 0;
    size_t size = sizeof is_present;
    return sysctlbyname(feature, &is_present, &size, NULL, 0) == 0 && is_present;
}

/* Before Darwin 21.3, which is macOS 12.2, a signal could wipe the mask registers. */
static int signals_keep_masks(void)
{
    char release[64] = "", *rest;
    size_t size = sizeof release - 1;
    if (sysctlbyname("kern.osrelease", release, &size, NULL, 0) != 0) return 0;
    long major = strtol(release, &rest, 10);
    long minor = *rest == '.' ? strtol(rest + 1, NULL, 10) : 0;
    return major > 21 || (major == 21 && minor >= 3);
}

/* macOS leaves the registers out of XCR0 until a thread first uses one, so it must be asked. */
static int system_saves_avx512(void)
{
    return system_reports("hw.optional.avx512f") && signals_keep_masks();
}
#else
static int system_saves_avx512(void)
{
    const unsigned saves_masks_and_zmm = 0xE0;
    return (read_xcr0() & saves_masks_and_zmm) == saves_masks_and_zmm;
}
#endif

/* The five parts of AVX-512 that a compiler may use once it is told of the set. */
static int has_avx512(void)
{
    const unsigned f_dq_cd_bw_vl = 1u << 16 | 1u << 17 | 1u << 28 | 1u << 30 | 1u << 31;
    unsigned registers[4];
    if (!has_avx2_and_fma() || !system_saves_avx512()) return 0;
    read_cpuid(7, registers);
    return (registers[EBX] & f_dq_cd_bw_vl) == f_dq_cd_bw_vl;
}
#endif

size_t fc_available_kernels(const fc_kernels *tables[FC_MAX_ISAS])
{
    size_t n = 0;
#if defined(FC_X86_64)
    if (has_avx512()) tables[n++] = &fc_avx512_kernels;
    if (has_avx2_and_fma()) tables[n++] = &fc_avx2_kernels;
#elif defined(FC_ARM64)
    tables[n++] = &fc_neon_kernels; /* part of every 64-bit Arm CPU */
#endif
    tables[n++] = &fc_generic_kernels;
    return n;
}
