/* Which kernels this CPU can run. This file is compiled for the baseline instruction set. */
#include "engine/kernels/kernels.h"

#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
#elif defined(__aarch64__) && defined(__APPLE__)
#include <sys/sysctl.h>
#endif

typedef struct {
    bool isa[EL_ISA_COUNT];
    bool vnni, bf16, i8mm;
} features;

#if defined(__x86_64__)

static bool has_all(unsigned bits, unsigned wanted)
{
    return (bits & wanted) == wanted;
}

static features detect(void)
{
    features found = {.isa[EL_ISA_SCALAR] = true};
    unsigned a = 0, b = 0, c = 0, d = 0, saved_low, saved_high;
    if (!__get_cpuid(1, &a, &b, &c, &d) || !has_all(c, bit_OSXSAVE | bit_AVX | bit_FMA | bit_F16C))
        return found;
    /* The system must save the wide registers too. */
    __asm__("xgetbv" : "=a"(saved_low), "=d"(saved_high) : "c"(0));
    if (!has_all(saved_low, 0x06) || !__get_cpuid_count(7, 0, &a, &b, &c, &d) || !(b & bit_AVX2))
        return found;
    found.isa[EL_ISA_AVX2] = true;
    found.isa[EL_ISA_AVX512] =
        has_all(saved_low, 0xE6) &&
        has_all(b, bit_AVX512F | bit_AVX512DQ | bit_AVX512BW | (unsigned)bit_AVX512VL);
    found.vnni = c & bit_AVX512VNNI;
    if (a >= 1 && __get_cpuid_count(7, 1, &a, &b, &c, &d)) {
        found.isa[EL_ISA_AVXVNNI] = a & 1u << 4;
        found.bf16 = a & 1u << 5;
    }
    return found;
}

static void fill(el_kernels *kernels, el_isa isa)
{
    el_fill_avx2(kernels);
    if (isa == EL_ISA_AVXVNNI)
        el_fill_avxvnni(kernels);
    if (isa == EL_ISA_AVX512)
        (detect().vnni ? el_fill_avx512_vnni : el_fill_avx512)(kernels);
    if (isa == EL_ISA_AVX512 && detect().bf16)
        el_fill_avx512_bf16(kernels);
}

#elif defined(__aarch64__)

static features detect(void)
{
    features found = {.isa[EL_ISA_SCALAR] = true};
#if defined(__linux__)
    found.isa[EL_ISA_NEON] = getauxval(AT_HWCAP) & HWCAP_ASIMDDP;
    found.i8mm = getauxval(AT_HWCAP2) & HWCAP2_I8MM;
#elif defined(__APPLE__)
    int value = 0;
    size_t size = sizeof value;
    found.isa[EL_ISA_NEON] = true;
    found.i8mm = sysctlbyname("hw.optional.arm.FEAT_I8MM", &value, &size, NULL, 0) == 0 && value;
#endif
    return found;
}

static void fill(el_kernels *kernels, el_isa isa)
{
    (void)isa;
    el_fill_neon(kernels);
    if (detect().i8mm)
        el_fill_neon_i8mm(kernels);
}

#else

static features detect(void)
{
    return (features){.isa[EL_ISA_SCALAR] = true};
}

static void fill(el_kernels *kernels, el_isa isa)
{
    (void)kernels;
    (void)isa;
}

#endif

const char *el_isa_name(el_isa isa)
{
    static const char names[EL_ISA_COUNT][8] = {"scalar", "avx2", "avxvnni", "avx512", "neon"};
    return names[isa];
}

bool el_isa_available(el_isa isa)
{
    return detect().isa[isa];
}

el_isa el_isa_best(void)
{
    const features found = detect();
    int best = EL_ISA_COUNT - 1;
    while (!found.isa[best])
        best--;
    return (el_isa)best;
}

void el_kernels_init(el_kernels *kernels, el_isa isa)
{
    *kernels = (el_kernels){.isa = isa};
    el_fill_scalar_matmul(kernels);
    el_fill_scalar_mixers(kernels);
    if (isa != EL_ISA_SCALAR) {
        kernels->has_bf16 = false;
        fill(kernels, isa);
    }
}
