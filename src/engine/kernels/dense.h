/* The pieces that every network here is made of: dense layers, norms and activation functions. The
 * backbone, the vision tower and the heads all use these. */
#ifndef EL_DENSE_H
#define EL_DENSE_H

#include "engine/kernels/matrix.h"

/* y = matrix . x + bias */
typedef struct {
    el_matrix matrix;  /* its columns are padded with zeros to whole groups */
    size_t columns;    /* without that padding */
    const float *bias; /* padded to whole panels, or NULL */
} el_dense;

/* A dense layer without its data. At int8, one whose rows are not whole groups stays in floats, as
 * it does in a Q8_0 file. `kernels` is read at int8 alone. */
el_dense el_dense_plan(const el_kernels *kernels, el_type source, el_precision precision,
                       size_t rows, size_t columns);

/* The bytes that such a layer's matrix takes. */
size_t el_dense_size(el_type source, el_precision precision, size_t rows, size_t columns);

static inline void el_dense_apply(const el_kernels *kernels, float *out, size_t out_stride,
                                  bool add, const el_activations *input, const el_dense *dense,
                                  el_region region, el_matmul_scratch *scratch)
{
    el_matmul(kernels, out, out_stride, add, input, &dense->matrix, dense->bias, region, scratch);
}

typedef enum { EL_RMS_NORM, EL_LAYER_NORM } el_norm_kind;

typedef struct {
    el_norm_kind kind;
    const float *weight;
    const float *bias; /* LayerNorm's; zeros if the model has none */
    size_t size;
    double epsilon;
} el_norm;

/* Normalises one row. `out` may be `x`. */
static inline void el_norm_apply(const el_kernels *kernels, float *out, const el_norm *norm,
                                 const float *x)
{
    if (norm->kind == EL_RMS_NORM)
        kernels->rms_norm(out, x, norm->weight, norm->size, (float)norm->epsilon);
    else
        kernels->layer_norm(out, x, norm->weight, norm->bias, norm->size, norm->epsilon);
}

/* x *= activation(gate), as in SwiGLU and GeGLU. It may overwrite `gate`. */
void el_apply_gate(const el_kernels *kernels, el_activation activation, float *x, float *gate,
                   size_t n);

#endif
