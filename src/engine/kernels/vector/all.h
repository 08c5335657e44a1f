/* Every kernel that needs no more than simd.h. */
#include "engine/kernels/vector/elementwise.h"
#include "engine/kernels/vector/unpack.h"

/* These build on the two above. */
#include "engine/kernels/vector/attention.h"
#include "engine/kernels/vector/delta_rule.h"
#include "engine/kernels/vector/matmul_f32.h"

static void fill_vector(el_kernels *kernels)
{
    kernels->expand = expand;
    kernels->quantize = quantize;
    kernels->encode[EL_ACTIVATIONS_Q8] = encode_q8;
    kernels->matmul[EL_ACTIVATIONS_F32] = matmul_f32;
    kernels->rms_norm = rms_norm;
    kernels->rms_norm_rows = rms_norm_rows;
    kernels->layer_norm = layer_norm;
    kernels->activate[EL_SILU] = silu;
    kernels->activate[EL_GELU] = gelu;
    kernels->activate[EL_GELU_TANH] = gelu_tanh;
    kernels->activate[EL_RELU] = relu;
    kernels->multiply = multiply;
    kernels->scale = scale_by;
    kernels->dot = dot;
    kernels->add = add;
    kernels->silu_gate = silu_gate;
    kernels->sigmoid_gate = sigmoid_gate;
    kernels->conv_silu = conv_silu;
    kernels->float_recurrence.run = kernels->int8_recurrence.run =
        kernels->int8_recurrence_in_strips.run = delta_rule;
    kernels->float_attention.begin = kernels->int8_attention.begin = begin_queries;
    kernels->float_attention.attend = kernels->int8_attention.attend = attend;
}
