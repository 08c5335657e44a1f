/* AVX-512 without VNNI, as on Skylake: AVX2's arithmetic at twice the width. */
#include "engine/kernels/avx512/simd.h"
#include "engine/kernels/vector/all.h"

INLINE vi vi_dot2(vi sum, vu a, vi b)
{
    sum = (vi)_mm512_add_epi32((__m512i)sum, _mm512_madd_epi16((__m512i)a, (__m512i)b));
    __asm__ volatile("" : "+v"(sum)); /* as in avx2/kernels.c */
    return sum;
}

INLINE vi vi_byte_pairs(vu weights, vi activations)
{
    return (vi)_mm512_maddubs_epi16((__m512i)weights, (__m512i)activations);
}

INLINE vi vi_add_16(vi a, vi b)
{
    return (vi)_mm512_add_epi16((__m512i)a, (__m512i)b);
}

#include "engine/kernels/vector/matmul_16.h"

void el_fill_avx512(el_kernels *kernels)
{
    fill_vector(kernels);
    fill_matmul_16(kernels);
}
