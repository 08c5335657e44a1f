/* AVX-VNNI: AVX2 with the 8-bit dot product. */
#include "engine/kernels/avx2/simd.h"
#include "engine/kernels/vector/unpack.h"

INLINE vi dot4(vi sum, vu weights, vi activations)
{
    __asm__("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sum) : "x"(weights), "x"(activations));
    return sum;
}

INLINE vi vi_dot2(vi sum, vu a, vi b)
{
    __asm__("%{vex%} vpdpwssd %2, %1, %0" : "+x"(sum) : "x"(a), "x"(b));
    return sum;
}

#include "engine/kernels/vector/matmul_vnni.h"

void el_fill_avxvnni(el_kernels *kernels)
{
    fill_matmul_vnni(kernels);
}
