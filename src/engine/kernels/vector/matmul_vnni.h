/* The integer kernels of an x86 CPU with VNNI. They need dot4() as in matmul_dot.h, and vi_dot2()
 * as in pairs.h. */
#define PEAK_STEP dot4
#define PEAK_PRODUCTS 4
#include "engine/kernels/vector/attention_16.h"
#include "engine/kernels/vector/delta_rule_16.h"
#include "engine/kernels/vector/matmul_dot.h"
#include "engine/kernels/vector/peak.h"

static void fill_matmul_vnni(el_kernels *kernels)
{
    fill_attention_16(kernels);
    fill_delta_rule_16(kernels);
    kernels->matmul[EL_ACTIVATIONS_Q8] = matmul_dot;
    kernels->peak = peak;
    kernels->format_for_8_bits = EL_ACTIVATIONS_Q8;
}
