/* Packed weight matrices, encoded activations, and their matmul. */
#ifndef EL_MATRIX_H
#define EL_MATRIX_H

#include "engine/kernels/kernels.h"

typedef enum { EL_PRECISION_INT8, EL_PRECISION_BF16, EL_PRECISION_F32 } el_precision;

typedef struct {
    el_type type;
    el_activation_format format; /* of the activations that it takes */
    size_t rows, columns;
    uint8_t *data; /* panels, one after another */
} el_matrix;

/* The type in which weights are kept: their own, but Q8_0 for floats at int8 precision. */
el_type el_kept_type(el_type source, el_precision precision);

/* Whether matrices take activations in this format. At int8, one that has no integer codes takes
 * floats besides. */
bool el_precision_uses(el_precision precision, el_activation_format format);

/* A matrix without its data, which takes el_matrix_size() bytes. */
el_matrix el_matrix_plan(const el_kernels *kernels, el_type source, el_precision precision,
                         size_t rows, size_t columns);
size_t el_matrix_size(const el_matrix *matrix);
size_t el_matrix_panels(const el_matrix *matrix);

/* Fills one panel from `source`, the whole matrix with its rows one after another. */
void el_matrix_pack(const el_kernels *kernels, const el_matrix *matrix, size_t panel,
                    el_type source_type, const void *source, el_matmul_scratch *scratch);

/* Converts `count` stored values, a whole number of blocks, to floats. */
void el_decode(float *out, el_type type, const void *source, size_t count);

/* Rows of activations, in every format that some matrix takes. */
typedef struct {
    uint8_t *data[EL_ACTIVATION_FORMATS]; /* NULL for the other formats */
    size_t width;
} el_activations;

/* The bytes from one row to the next. */
size_t el_activations_stride(el_activation_format format, size_t width);

/* A rectangle of activations, or of a matmul's result. Columns come in whole groups or panels. */
typedef struct {
    size_t row, rows, column, columns;
} el_region;

/* Sets a region from floats whose rows are `stride` apart. It is fastest on 16 groups or more. */
void el_activations_set(const el_kernels *kernels, const el_activations *input, el_region region,
                        const float *x, size_t stride);

/* Matmuls are fastest on a multiple of this many rows. */
enum { EL_ROW_MULTIPLE = 12 };

/* out (+)= a region of input . matrix^T + bias, which may be NULL. `out` points at the region's
 * first element. */
void el_matmul(const el_kernels *kernels, float *out, size_t out_stride, bool add,
               const el_activations *input, const el_matrix *matrix, const float *bias,
               el_region region, el_matmul_scratch *scratch);

#endif
