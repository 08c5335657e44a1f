/* AVX-512 with VNNI. */
#include "kernels/avx512/simd.h"
#include "kernels/vector/all.h"

/* Assembly, because with the intrinsic gcc copies every sum from register to register. */
INLINE vi dot4(vi sum, vu weights, vi activations)
{
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(weights), "v"(activations));
    return sum;
}

INLINE vi vi_dot2(vi sum, vu a, vi b)
{
    __asm__("vpdpwssd %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
    return sum;
}

#define PEAK_STEP dot4
#define PEAK_PRODUCTS 4
#include "kernels/vector/attention_16.h"
#include "kernels/vector/peak.h"
#include "kernels/vector/product_dot.h"

void el_fill_avx512_vnni(el_kernels *kernels)
{
    fill_vector(kernels);
    fill_attention_16(kernels);
    kernels->product[EL_FORM_Q8] = product_dot;
    kernels->peak = peak;
    kernels->form_for_8_bits = EL_FORM_Q8;
}
