/* Reading a head's weights. Matrices keep their own type. */
#include <stdio.h>

#include "engine/families/head.h"
#include "engine/weights/layer.h"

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

/* Counts the bytes and allocates them, aligned to 64. NULL when only counting, or after a failure.
 */
static void *allocate(el_loader *l, size_t bytes)
{
    l->bytes += bytes;
    if (l->failed || !l->arena)
        return NULL;
    uint8_t *place = el_arena_new(l->arena, bytes + 64, 1);
    if (!place) {
        (void)el_fail_memory(l->err);
        l->failed = true;
        return NULL;
    }
    return place + (64 - (uintptr_t)place % 64);
}

/* They are padded with zeros by a panel, as a dense layer's bias must be. */
static const float *read_floats(el_loader *l, const el_tensor *tensor, size_t count)
{
    float *values = allocate(l, (count + EL_PANEL) * sizeof *values);
    if (values)
        l->failed = !el_read_floats(values, tensor, 0, count, l->err);
    return values;
}

const float *el_load_floats(el_loader *l, const char *name, size_t rows, size_t columns)
{
    return read_floats(l, require(l, name, "", rows, columns), rows * columns);
}

el_norm el_load_norm(el_loader *l, const char *name, size_t size)
{
    el_norm norm = {.kind = EL_LAYER_NORM, .size = size, .epsilon = 1e-5};
    norm.weight = read_floats(l, require(l, name, ".weight", 1, size), size);
    norm.bias = read_floats(l, require(l, name, ".bias", 1, size), size);
    return norm;
}

static el_dense pack(el_loader *l, const el_tensor *tensor, size_t first, size_t rows,
                     size_t columns)
{
    el_dense dense =
        el_dense_plan(NULL, tensor ? tensor->type : EL_F32, EL_PRECISION_F32, rows, columns);
    dense.matrix.data = tensor ? allocate(l, el_matrix_size(&dense.matrix)) : NULL;
    el_packer packer = {0};
    if (dense.matrix.data)
        l->failed = !el_pack_dense(&packer, &dense, tensor, first, l->err);
    el_pages_free(&packer.rows);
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
