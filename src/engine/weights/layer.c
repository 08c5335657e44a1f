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
static void pack_ragged(const el_matrix *panel, size_t columns, const uint8_t *rows)
{
    const size_t whole = columns / EL_GROUP * EL_GROUP;
    const size_t stride = el_type_size(panel->type, columns);
    const size_t body = el_type_size(panel->type, whole);
    float ends[EL_PANEL][EL_GROUP] = {{0}};
    for (size_t i = 0; i < panel->rows; i++)
        memcpy(ends[i], rows + i * stride + body, stride - body);
    el_pack_panel(panel->data, panel->type, rows, stride, panel->rows, whole);
    el_pack_panel(panel->data + EL_PANEL * body, panel->type, ends, sizeof *ends, panel->rows,
                  EL_GROUP);
}

bool el_pack_dense(el_packer *packer, const el_dense *dense, const el_tensor *tensor,
                   size_t first_row, el_error *err)
{
    /* Small reads, so that the rows are still in the cache when they are packed. */
    enum { READ_BYTES = 128 << 10 };
    const size_t stride = el_type_size(tensor->type, dense->columns), count = dense->matrix.rows;
    const size_t rows_per_read = EL_PANEL * el_max(READ_BYTES / (EL_PANEL * stride), 1);
    const bool ragged = dense->columns != dense->matrix.columns;
    assert(!ragged || dense->matrix.type == tensor->type);
    if (packer->rows.size < rows_per_read * stride) {
        el_pages_free(&packer->rows);
        if (!el_pages_alloc(&packer->rows, el_max(rows_per_read * stride, READ_BYTES)))
            return el_fail_memory(err);
    }
    el_matrix panel = dense->matrix;
    for (size_t row = 0; row < count; row += EL_PANEL) {
        uint8_t *rows = (uint8_t *)packer->rows.data + row % rows_per_read * stride;
        if (row % rows_per_read == 0 &&
            !el_read_blocks(rows, tensor, (first_row + row) * dense->columns,
                            el_min(rows_per_read, count - row) * dense->columns, err))
            return false;
        panel.rows = el_min(EL_PANEL, count - row);
        if (ragged)
            pack_ragged(&panel, dense->columns, rows);
        else
            el_matrix_pack(packer->kernels, &panel, 0, tensor->type, rows, packer->scratch);
        panel.data += el_matrix_size(&panel);
    }
    return true;
}
