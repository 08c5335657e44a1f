/* AVX-VNNI: AVX2 with the 8-bit dot product. */
#include "kernels/avx2/simd.h"
#include "kernels/vector/unpack.h"

/* AVX-512 has the same instruction in a longer encoding, with which the tests can run this file on
 * a CPU that lacks the short one. */
#if defined(EL_VNNI_FROM_AVX512)
#define ENCODING ""
#else
#define ENCODING "%{vex%} "
#endif

INLINE vi dot4(vi sum, vu weights, vi activations)
{
    __asm__(ENCODING "vpdpbusd %2, %1, %0" : "+x"(sum) : "x"(weights), "x"(activations));
    return sum;
}

#include "kernels/vector/product_dot.h"

void el_fill_avxvnni(el_kernels *kernels)
{
    kernels->product[EL_FORM_Q8] = product_dot;
    kernels->form_for_8_bits = EL_FORM_Q8;
}
