/* The integer kernels of an x86 CPU without VNNI, whose byte multiplier saturates at 16 bits. They
 * need vi_dot2() as in attention_16.h, and
 *
 *     vi vi_byte_pairs(vu weights, vi activations)
 *     vi vi_add_16(vi a, vi b)
 *
 * which work on each half of a lane: the sum of two products of an unsigned and a signed byte, and
 * a plain sum. */
#include "engine/kernels/vector/attention_16.h"
#include "engine/kernels/vector/product_narrow.h"
#include "engine/kernels/vector/product_quads.h"

INLINE vi peak_step(vi sum, vu weights, vi activations)
{
    vi other = activations;
    __asm__ volatile("" : "+v"(other));
    return dot8(sum, (vu[]){weights, weights}, (vi[]){activations, other}, activations);
}

#define PEAK_STEP peak_step
#define PEAK_PRODUCTS 8
#include "engine/kernels/vector/peak.h"

static void fill_products_16(el_kernels *kernels)
{
    fill_attention_16(kernels);
    kernels->product[EL_FORM_QUADS] = product_quads;
    kernels->product[EL_FORM_Q8] = product_narrow;
    kernels->form_for_8_bits = EL_FORM_QUADS;
    kernels->peak = peak;
}
