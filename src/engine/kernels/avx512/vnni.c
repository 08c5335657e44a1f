/* AVX-512 with VNNI. */
#include "engine/kernels/avx512/simd.h"
#include "engine/kernels/vector/all.h"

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

#include "engine/kernels/avx512/encode_stepped.h"
#include "engine/kernels/avx512/matmul_stepped.h"
#include "engine/kernels/vector/matmul_vnni.h"

void el_fill_avx512_vnni(el_kernels *kernels)
{
    fill_vector(kernels);
    fill_matmul_vnni(kernels);
    kernels->encode_rows[EL_ACTIVATIONS_STEPPED] = encode_stepped;
    kernels->matmul[EL_ACTIVATIONS_STEPPED] = matmul_stepped;
    kernels->format_for_8_bits = EL_ACTIVATIONS_STEPPED;
}
