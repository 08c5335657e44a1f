#include "engine/kernels/dense.h"

#include "base/memory.h"

static el_precision precision_for(size_t columns, el_precision precision)
{
    return precision == EL_PRECISION_INT8 && columns % EL_GROUP ? EL_PRECISION_F32 : precision;
}

el_dense el_dense_plan(const el_kernels *kernels, el_type source, el_precision precision,
                       size_t rows, size_t columns)
{
    return (el_dense){.matrix = el_matrix_plan(kernels, source, precision_for(columns, precision),
                                               rows, el_round_up(columns, EL_GROUP)),
                      .columns = columns};
}

size_t el_dense_size(el_type source, el_precision precision, size_t rows, size_t columns)
{
    const el_matrix matrix = {.type = el_kept_type(source, precision_for(columns, precision)),
                              .rows = rows,
                              .columns = el_round_up(columns, EL_GROUP)};
    return el_matrix_size(&matrix);
}

void el_apply_gate(const el_kernels *kernels, el_activation activation, float *x, float *gate,
                   size_t n)
{
    if (activation == EL_SILU) {
        kernels->silu_gate(x, x, gate, n);
        return;
    }
    kernels->activate[activation](gate, gate, n);
    kernels->multiply(x, x, gate, n);
}
