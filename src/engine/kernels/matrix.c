#include "engine/kernels/matrix.h"

#include "base/memory.h"

el_type el_kept_type(el_type source, el_precision precision)
{
    return precision == EL_PRECISION_INT8 && !el_is_compressed(source) ? EL_Q8_0 : source;
}

bool el_precision_uses(el_precision precision, el_activation_format format)
{
    if (precision == EL_PRECISION_INT8)
        return format == EL_ACTIVATIONS_Q8 || format == EL_ACTIVATIONS_QUADS ||
               format == EL_ACTIVATIONS_STEPPED;
    return format == (precision == EL_PRECISION_BF16 ? EL_ACTIVATIONS_BF16 : EL_ACTIVATIONS_F32);
}

el_matrix el_matrix_plan(const el_kernels *kernels, el_type source, el_precision precision,
                         size_t rows, size_t columns)
{
    el_matrix matrix = {el_kept_type(source, precision), EL_ACTIVATIONS_F32, rows, columns, NULL};
    if (precision == EL_PRECISION_BF16)
        matrix.format = EL_ACTIVATIONS_BF16;
    if (precision == EL_PRECISION_INT8 && el_type_of(matrix.type)->code_bits)
        matrix.format = el_type_of(matrix.type)->code_bits == 8 ? kernels->format_for_8_bits
                                                                : EL_ACTIVATIONS_Q8;
    if (matrix.format == EL_ACTIVATIONS_STEPPED &&
        matrix.type != EL_Q8_0) /* its kernel's one type */
        matrix.format = EL_ACTIVATIONS_Q8;
    return matrix;
}

size_t el_matrix_panels(const el_matrix *matrix)
{
    return el_div_up(matrix->rows, EL_PANEL);
}

static size_t panel_size(const el_matrix *matrix, size_t columns)
{
    return EL_PANEL * el_type_size(matrix->type, columns);
}

size_t el_matrix_size(const el_matrix *matrix)
{
    return el_matrix_panels(matrix) * panel_size(matrix, matrix->columns);
}

static uint8_t *slice_of(const el_matrix *matrix, size_t panel, size_t column)
{
    return matrix->data + panel * panel_size(matrix, matrix->columns) + panel_size(matrix, column);
}

void el_matrix_pack(const el_kernels *kernels, const el_matrix *matrix, size_t panel,
                    el_type source_type, const void *source, el_matmul_scratch *scratch)
{
    const size_t stride = el_type_size(source_type, matrix->columns);
    const size_t count = el_min(EL_PANEL, matrix->rows - panel * EL_PANEL);
    const uint8_t *rows = (const uint8_t *)source + panel * EL_PANEL * stride;
    if (matrix->type == source_type) {
        el_pack_panel(slice_of(matrix, panel, 0), source_type, rows, stride, count,
                      matrix->columns);
        return;
    }
    const size_t slice = EL_SLICE / 2; /* as many 32-bit values as scratch->pairs holds */
    for (size_t at = 0; at < matrix->columns; at += slice) {
        const size_t columns = el_min(slice, matrix->columns - at);
        el_pack_panel(scratch->pairs, source_type, rows + el_type_size(source_type, at), stride,
                      count, columns);
        kernels->expand(scratch, source_type, scratch->pairs, columns / EL_GROUP);
        kernels->quantize((void *)slice_of(matrix, panel, at), scratch, columns / EL_GROUP);
    }
}

static size_t format_size(el_activation_format format, size_t count)
{
    static const size_t group_size[EL_ACTIVATION_FORMATS] = {
        EL_GROUP * sizeof(float), EL_GROUP * sizeof(uint16_t), sizeof(el_q8_block),
        sizeof(el_quad_block), sizeof(el_stepped_block)};
    return count / EL_GROUP * group_size[format];
}

size_t el_activations_stride(el_activation_format format, size_t width)
{
    /* An odd number of cache lines keeps the rows of a tile in different cache sets. */
    return (el_div_up(format_size(format, width), 64) | 1) * 64;
}

static uint8_t *input_at(const el_activations *input, el_activation_format format, size_t row,
                         size_t column)
{
    return input->data[format] + row * el_activations_stride(format, input->width) +
           format_size(format, column);
}

void el_activations_set(const el_kernels *kernels, const el_activations *input, el_region region,
                        const float *x, size_t stride)
{
    for (el_activation_format format = 0; format < EL_ACTIVATION_FORMATS; format++) {
        if (!input->data[format])
            continue;
        const el_encode_args p = {.out = input_at(input, format, region.row, region.column),
                                  .out_stride = el_activations_stride(format, input->width),
                                  .x = x,
                                  .x_stride = stride,
                                  .rows = region.rows,
                                  .columns = region.columns};
        if (kernels->encode_rows[format])
            kernels->encode_rows[format](&p);
        for (size_t r = 0; !kernels->encode_rows[format] && r < p.rows; r++)
            kernels->encode[format](p.out + r * p.out_stride, x + r * stride, p.columns);
    }
}

void el_matmul(const el_kernels *kernels, float *out, size_t out_stride, bool add,
               const el_activations *input, const el_matrix *matrix, const float *bias,
               el_region region, el_matmul_scratch *scratch)
{
    /* The slices depend on the matrix alone, and so does the order of every sum. */
    const bool whole =
        matrix->format == EL_ACTIVATIONS_Q8 || matrix->format == EL_ACTIVATIONS_QUADS;
    const size_t slice = whole ? EL_SLICE : EL_SLICE / 2;
    const size_t first = region.column / EL_PANEL, end = first + region.columns / EL_PANEL;
    el_matmul_args p = {.type = matrix->type,
                        .in_stride = el_activations_stride(matrix->format, input->width),
                        .rows = region.rows,
                        .out_stride = out_stride,
                        .scratch = scratch};
    for (size_t at = 0; at < matrix->columns; at += slice) {
        p.groups = el_min(slice, matrix->columns - at) / EL_GROUP;
        p.in = input_at(input, matrix->format, region.row, at);
        p.add = add || at > 0;
        for (size_t panel = first; panel < end; panel++) {
            const size_t next_at = panel + 1 < end ? at : el_min(at + slice, matrix->columns);
            p.next = slice_of(matrix, panel + 1 < end ? panel + 1 : first, next_at);
            p.next_size = panel_size(matrix, el_min(slice, matrix->columns - next_at));
            p.bias = bias && at + slice >= matrix->columns ? bias + panel * EL_PANEL : NULL;
            p.weights = slice_of(matrix, panel, at);
            p.out = out + (panel - first) * EL_PANEL;
            kernels->matmul[matrix->format](&p);
        }
    }
}
