/* Sending the weights up: matrices in their own type, and the small tensors as floats. */
#include "engine/backends/ggml/model.h"

/* The weights are gone through twice: to make their tensors, and once those have memory, to fill
 * them. */
typedef struct {
    gg_model *m;
    bool filling;
    el_error *err;
} loader;

static bool matrix(const loader *l, gg_tensor **out, const el_tensor *source, size_t first_row,
                   size_t rows, size_t columns)
{
    enum { STEP = 32 << 20 };
    if (!l->filling) {
        *out = ggml_new_tensor_2d(l->m->weights.context,
                                  (enum ggml_type)el_type_of(source->type)->gguf_id,
                                  (int64_t)columns, (int64_t)rows);
        return true;
    }
    const uint64_t start = source->offset + el_type_size(source->type, first_row * columns);
    char last; /* shows a file that has been cut short, where the mapping would give a signal */
    if (!el_file_read(source->file, &last, start + ggml_nbytes(*out) - 1, 1, l->err))
        return false;
    for (size_t at = 0; at < ggml_nbytes(*out); at += STEP) {
        const size_t size = el_min(STEP, ggml_nbytes(*out) - at);
        ggml_backend_tensor_set(*out, source->file->data + start + at, at, size);
        el_file_release(source->file, start + at, size);
    }
    return true;
}

/* While filling, it gives room for the values, which send_floats() takes back. Else NULL. */
static bool floats(const loader *l, gg_tensor **out, float **values, size_t rows, size_t columns)
{
    *values = l->filling ? el_new(rows * columns, sizeof(float)) : NULL;
    if (!l->filling && (rows == 1 || columns == 1))
        *out = ggml_new_tensor_1d(l->m->weights.context, GGML_TYPE_F32, (int64_t)(rows * columns));
    else if (!l->filling)
        *out = ggml_new_tensor_2d(l->m->weights.context, GGML_TYPE_F32, (int64_t)columns,
                                  (int64_t)rows);
    return !l->filling || *values || el_fail_memory(l->err);
}

static bool send_floats(gg_tensor *tensor, float *values, bool ok)
{
    if (ok)
        ggml_backend_tensor_set(tensor, values, 0, ggml_nbytes(tensor));
    free(values);
    return ok;
}

static bool vector(const loader *l, gg_tensor **out, const el_tensor *source, size_t size)
{
    float *values;
    return floats(l, out, &values, 1, size) &&
           (!values || send_floats(*out, values, el_read_row(values, source, 0, size, l->err)));
}

static bool small_part(const loader *l, gg_tensor **out, size_t layer, el_part part, size_t rows,
                       size_t columns)
{
    float *values;
    return floats(l, out, &values, rows, columns) &&
           (!values ||
            send_floats(*out, values,
                        el_backbone_read_floats(values, l->m->shape, layer, part, l->err)));
}

static bool backbone(const loader *l)
{
    const el_backbone *b = l->m->shape;
    bool ok = small_part(l, &l->m->final_norm, 0, EL_PART_COUNT, 1, b->width);
    for (size_t i = 0; ok && i < b->layer_count * EL_PART_COUNT; i++) {
        const size_t layer = i / EL_PART_COUNT;
        const el_part part = (el_part)(i % EL_PART_COUNT);
        const el_weight *w = &b->layers[layer][part];
        gg_part *own = &l->m->layers[layer][part];
        if (w->matrix)
            ok = matrix(l, &own->weight, w->tensor, w->first_row, w->rows, w->columns) &&
                 (!w->up || (matrix(l, &own->down, w->down, 0, b->adapter_rank, w->columns) &&
                             matrix(l, &own->up, w->up, 0, w->rows, b->adapter_rank)));
        else if (w->tensor)
            ok = small_part(l, &own->weight, layer, part, w->rows, w->columns);
    }
    return ok;
}

static bool tower(const loader *l)
{
    const el_tower *t = l->m->tower;
    bool ok = vector(l, &l->m->patch[0].bias, t->patch_bias, t->width);
    for (size_t frame = 0; ok && frame < (t->is_siglip ? 1 : 2); frame++) {
        gg_tensor **out = &l->m->patch[frame].weight;
        float *values;
        ok = floats(l, out, &values, t->width, EL_PATCH_VALUES) &&
             (!values ||
              send_floats(*out, values, el_tower_read_patch_weights(values, t, frame, l->err)));
    }
    for (size_t i = 0; ok && i < (t->depth + 1) * EL_TOWER_PARTS; i++) {
        const el_affine *a = &t->blocks[i / EL_TOWER_PARTS][i % EL_TOWER_PARTS];
        gg_part *own = &l->m->blocks[i / EL_TOWER_PARTS][i % EL_TOWER_PARTS];
        ok = !a->weight ||
             (vector(l, &own->bias, a->bias, a->rows) &&
              (a->columns == 1 ? vector(l, &own->weight, a->weight, a->rows)
                               : matrix(l, &own->weight, a->weight, 0, a->rows, a->columns)));
    }
    return ok;
}

static bool read_positions(gg_model *m, el_error *err)
{
    const size_t count = m->tower->position_side * m->tower->position_side * m->tower->width;
    m->positions = el_new(count, sizeof(float));
    return m->positions ? el_read_row(m->positions, m->tower->positions, 0, count, err)
                        : el_fail_memory(err);
}

bool gg_load_weights(gg_model *m, el_error *err)
{
    const el_backbone *b = m->shape;
    const size_t state =
        el_max(b->delta_value_heads * EL_DELTA_DIM * EL_DELTA_DIM, EL_SHORT_TAPS * b->width);
    loader l = {m, false, err};
    m->layers = el_new(b->layer_count, sizeof *m->layers);
    if (!m->layers)
        return el_fail_memory(err);
    if (!gg_block_begin(&m->weights,
                        3 * (b->layer_count * EL_PART_COUNT + sizeof m->blocks / sizeof(gg_part)),
                        err))
        return false;
    m->zeros = ggml_new_tensor_1d(m->weights.context, GGML_TYPE_F32, (int64_t)state);
    if (!backbone(&l) || (m->tower && !tower(&l)) || !gg_block_place(&m->weights, m, err))
        return false;
    ggml_backend_buffer_set_usage(m->weights.buffer, GGML_BACKEND_BUFFER_USAGE_WEIGHTS);
    ggml_backend_tensor_memset(m->zeros, 0, 0, ggml_nbytes(m->zeros));
    l.filling = true;
    return backbone(&l) && (!m->tower || (tower(&l) && read_positions(m, err)));
}
