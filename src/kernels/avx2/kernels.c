/* AVX2. Its byte multiplier saturates at 16 bits, so there are two integer products. */
#include "kernels/avx2/simd.h"
#include "kernels/vector/all.h"

/* The empty assembly keeps the compiler from regrouping the additions, for which it would need more
 * registers than there are. */
INLINE vi vi_dot2(vi sum, vu a, vi b)
{
    sum = (vi)_mm256_add_epi32((__m256i)sum, _mm256_madd_epi16((__m256i)a, (__m256i)b));
    __asm__ volatile("" : "+x"(sum));
    return sum;
}

#include "kernels/avx2/product_narrow.h"
#include "kernels/avx2/product_quads.h"
#include "kernels/vector/attention_16.h"

INLINE vi peak_step(vi sum, vu weights, vi activations)
{
    vi other = activations;
    __asm__ volatile("" : "+x"(other));
    return dot8(sum, (vu[]){weights, weights}, (vi[]){activations, other}, activations);
}

#define PEAK_STEP peak_step
#define PEAK_PRODUCTS 8
#include "kernels/vector/peak.h"

void el_fill_avx2(el_kernels *kernels)
{
    fill_vector(kernels);
    fill_attention_16(kernels);
    kernels->encode[EL_FORM_QUADS] = encode_quads;
    kernels->product[EL_FORM_QUADS] = product_quads;
    kernels->product[EL_FORM_Q8] = product_narrow;
    kernels->form_for_8_bits = EL_FORM_QUADS;
    kernels->peak = peak;
}
