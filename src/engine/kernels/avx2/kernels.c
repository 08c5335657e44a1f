/* AVX2. */
#include "engine/kernels/avx2/simd.h"
#include "engine/kernels/vector/all.h"

/* The empty assembly keeps the compiler from regrouping the additions, for which it would need more
 * registers than there are. */
INLINE vi vi_dot2(vi sum, vu a, vi b)
{
    sum = (vi)_mm256_add_epi32((__m256i)sum, _mm256_madd_epi16((__m256i)a, (__m256i)b));
    __asm__ volatile("" : "+x"(sum));
    return sum;
}

INLINE vi vi_byte_pairs(vu weights, vi activations)
{
    return (vi)_mm256_maddubs_epi16((__m256i)weights, (__m256i)activations);
}

INLINE vi vi_add_16(vi a, vi b)
{
    return (vi)_mm256_add_epi16((__m256i)a, (__m256i)b);
}

#include "engine/kernels/avx2/encode_quads.h"
#include "engine/kernels/vector/matmul_16.h"

void el_fill_avx2(el_kernels *kernels)
{
    fill_vector(kernels);
    fill_matmul_16(kernels);
    kernels->encode[EL_ACTIVATIONS_QUADS] = encode_quads;
}
