/* The integer kernels of an x86 CPU without VNNI, whose byte multiplier saturates at 16 bits. They
 * need vi_dot2() as in pairs.h, and
 *
 *     vi vi_byte_pairs(vu weights, vi activations)
 *     vi vi_add_16(vi a, vi b)
 *
 * which work on each half of a lane: the sum of two products of an unsigned and a signed byte, and
 * a plain sum. */
#include "engine/kernels/vector/attention_16.h"
#include "engine/kernels/vector/matmul_narrow.h"
#include "engine/kernels/vector/matmul_quads.h"

INLINE vi peak_step(vi sum, vu weights, vi activations)
{
    vi other = activations;
    __asm__ volatile("" : "+v"(other));
    return dot8(sum, (vu[]){weights, weights}, (vi[]){activations, other}, activations);
}

#define PEAK_STEP peak_step
#define PEAK_PRODUCTS 8
#include "engine/kernels/vector/peak.h"

static void fill_matmul_16(el_kernels *kernels)
{
    fill_attention_16(kernels);
    kernels->matmul[EL_ACTIVATIONS_QUADS] = matmul_quads;
    kernels->matmul[EL_ACTIVATIONS_Q8] = matmul_narrow;
    kernels->format_for_8_bits = EL_ACTIVATIONS_QUADS;
    kernels->peak = peak;
}
