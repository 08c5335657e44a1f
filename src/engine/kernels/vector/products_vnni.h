/* The integer kernels of an x86 CPU with VNNI. They need dot4() as in product_dot.h, and vi_dot2()
 * as in attention_16.h. */
#define PEAK_STEP dot4
#define PEAK_PRODUCTS 4
#include "engine/kernels/vector/attention_16.h"
#include "engine/kernels/vector/peak.h"
#include "engine/kernels/vector/product_dot.h"

static void fill_products_vnni(el_kernels *kernels)
{
    fill_attention_16(kernels);
    kernels->product[EL_FORM_Q8] = product_dot;
    kernels->peak = peak;
    kernels->form_for_8_bits = EL_FORM_Q8;
}
