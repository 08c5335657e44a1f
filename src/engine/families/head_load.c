/* Reading a head's weights. Matrices keep their own type. */
#include <stdio.h>

#include "engine/families/head.h"

enum { LONGEST_NAME = 160, MAX_ROWS = 1 << 16 };

static const el_tensor *require(el_loader *l, const char *name, const char *ending, size_t rows,
                                size_t columns)
{
    const el_tensor *tensor = NULL;
    char whole[LONGEST_NAME];
    snprintf(whole, sizeof whole, "%s%s%s", l->prefix, name, ending);
    l->failed =
        l->failed || !el_require_tensor(&tensor, l->checkpoint, whole, rows, columns, l->err);
    return l->failed ? NULL : tensor;
}

/* NULL if there is nothing to fill. */
static void *take(el_loader *l, size_t bytes)
{
    l->bytes += bytes;
    if (l->failed || !l->arena)
        return NULL;
    uint8_t *place = el_arena_new(l->arena, bytes + 64, 1);
    l->failed = !place && !el_fail_memory(l->err);
    return place ? place + (64 - (uintptr_t)place % 64) : NULL;
}

static const float *read_floats(el_loader *l, const el_tensor *tensor, size_t count)
{
    float *values = take(l, count * sizeof *values);
    if (values)
        l->failed = !el_read_row(values, tensor, 0, count, l->err);
    return values;
}

const float *el_load_floats(el_loader *l, const char *name, size_t rows, size_t columns)
{
    return read_floats(l, require(l, name, "", rows, columns), rows * columns);
}

el_norm el_load_norm(el_loader *l, const char *name, size_t size)
{
    const float *gain = read_floats(l, require(l, name, ".weight", 1, size), size);
    return (el_norm){gain, read_floats(l, require(l, name, ".bias", 1, size), size), size};
}

/* Rows that are not whole groups are padded, as floats. */
static void pack_ragged(el_loader *l, const el_dense *dense, const el_tensor *tensor, size_t first)
{
    const el_matrix *m = &dense->matrix;
    float *rows = el_new(EL_PANEL * m->columns, sizeof *rows);
    l->failed = !rows && !el_fail_memory(l->err);
    for (size_t row = 0; !l->failed && row < m->rows; row += EL_PANEL) {
        const size_t count = el_min(EL_PANEL, m->rows - row);
        for (size_t i = 0; !l->failed && i < count; i++)
            l->failed = !el_read_row(rows + i * m->columns, tensor, first + row + i, dense->columns,
                                     l->err);
        el_pack_panel(m->data + row * m->columns * sizeof *rows, EL_F32, rows,
                      m->columns * sizeof *rows, count, m->columns);
    }
    free(rows);
}

static el_dense pack(el_loader *l, const el_tensor *tensor, size_t first, size_t rows,
                     size_t columns)
{
    const bool ragged = !tensor || columns % EL_GROUP || columns % el_type_of(tensor->type)->values;
    el_dense dense = {
        {ragged ? EL_F32 : tensor->type, EL_ACTIVATIONS_F32, rows, el_round_up(columns, EL_GROUP)},
        columns};
    dense.matrix.data = tensor ? take(l, el_matrix_size(&dense.matrix)) : NULL;
    if (dense.matrix.data && ragged)
        pack_ragged(l, &dense, tensor, first);
    if (!dense.matrix.data || ragged)
        return dense;
    const size_t stride = el_type_size(tensor->type, columns);
    for (size_t row = 0; row < rows; row += EL_PANEL)
        el_pack_panel(dense.matrix.data + row * stride, tensor->type,
                      tensor->file->data + tensor->offset + (first + row) * stride, stride,
                      el_min(EL_PANEL, rows - row), columns);
    el_file_release(tensor->file, tensor->offset, tensor->size);
    return dense;
}

el_dense el_load_dense(el_loader *l, const char *name, size_t rows, size_t columns, bool bias)
{
    el_dense dense = pack(l, require(l, name, ".weight", rows, columns), 0, rows, columns);
    if (bias)
        dense.bias = read_floats(l, require(l, name, ".bias", 1, rows), rows);
    return dense;
}

el_dense el_load_third(el_loader *l, const char *name, size_t third, size_t size)
{
    el_dense dense = pack(l, require(l, name, "_weight", 3 * size, size), third * size, size, size);
    const float *biases = read_floats(l, require(l, name, "_bias", 1, 3 * size), 3 * size);
    dense.bias = biases ? biases + third * size : NULL;
    return dense;
}

size_t el_rows_of(const el_loader *l, const char *name)
{
    char whole[LONGEST_NAME];
    snprintf(whole, sizeof whole, "%s%s.weight", l->prefix, name);
    const el_tensor *tensor = el_find_tensor(l->checkpoint, whole);
    return tensor && tensor->rank == 2 && tensor->shape[0] <= MAX_ROWS ? el_max(tensor->shape[0], 1)
                                                                       : 1;
}
