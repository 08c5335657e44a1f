/* Reading a layer's weights. */
#include "engine/weights/layer.h"

#include <assert.h>
#include <math.h>

bool el_read_weight(float *out, const el_weight *w, el_error *err)
{
    const size_t count = w->rows * w->columns;
    assert(w->kind != EL_MATRIX && !w->first_row);
    if (!el_read_row(out, w->tensor, 0, count, err))
        return false;
    for (size_t i = 0; i < count; i++) {
        if (w->stored_as == EL_STORED_MINUS_ONE)
            out[i] += 1;
        else if (w->stored_as == EL_STORED_LOG_OF_NEGATIVE)
            out[i] = -expf(out[i]);
    }
    return true;
}

bool el_read_bias(float *out, const el_weight *w, el_error *err)
{
    assert(w->bias);
    return el_read_floats(out, w->bias, w->first_row, el_bias_size(w), err);
}

/* Packs a panel whose rows are not whole groups, which only floats can be. */
static void pack_ragged(const el_dense *dense, size_t panel, const uint8_t *rows)
{
    const el_matrix *matrix = &dense->matrix;
    const size_t whole = dense->columns / EL_GROUP * EL_GROUP;
    const size_t stride = el_type_size(matrix->type, dense->columns);
    const size_t body = el_type_size(matrix->type, whole);
    const size_t first = panel * EL_PANEL, count = el_min(EL_PANEL, matrix->rows - first);
    uint8_t *out = matrix->data + first * el_type_size(matrix->type, matrix->columns);
    float ends[EL_PANEL][EL_GROUP] = {{0}};
    rows += first * stride;
    for (size_t i = 0; i < count; i++)
        memcpy(ends[i], rows + i * stride + body, stride - body);
    el_pack_panel(out, matrix->type, rows, stride, count, whole);
    el_pack_panel(out + EL_PANEL * body, matrix->type, ends, sizeof *ends, count, EL_GROUP);
}

void el_pack_dense(const el_kernels *kernels, const el_dense *dense, const el_tensor *tensor,
                   size_t first_row, el_matmul_scratch *scratch)
{
    enum { RELEASE_BYTES = 2 << 20 };
    const el_matrix *matrix = &dense->matrix;
    const uint64_t offset = tensor->offset + el_type_size(tensor->type, first_row * dense->columns);
    const uint8_t *source = tensor->file->data + offset;
    const size_t panels = el_matrix_panels(matrix);
    const bool ragged = dense->columns != matrix->columns;
    size_t released = 0;
    assert(!ragged || matrix->type == tensor->type);
    for (size_t panel = 0; panel < panels; panel++) {
        if (ragged)
            pack_ragged(dense, panel, source);
        else
            el_matrix_pack(kernels, matrix, panel, tensor->type, source, scratch);
        const size_t rows = el_min((panel + 1) * EL_PANEL, matrix->rows);
        const size_t done = el_type_size(tensor->type, rows * dense->columns);
        if (done - released >= RELEASE_BYTES || panel + 1 == panels) {
            el_file_release(tensor->file, offset + released, done - released);
            released = done;
        }
    }
}
