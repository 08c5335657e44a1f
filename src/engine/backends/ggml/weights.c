/* Uploading the weights: matrices in their own type, and the small tensors as floats. */
#include "engine/backends/ggml/model.h"
#include "engine/backends/ggml/types.h"
#include "engine/backends/gpu.h"

enum { STEP = 32 << 20 };

/* The weights are walked twice: to create their tensors and, once those have memory, to fill them.
 */
typedef struct {
    gg_model *m;
    bool filling;
    el_pause pause;
    el_pages staging; /* STEP bytes, on their way from the file to the device */
    el_error *err;
} loader;

static bool matrix(const loader *l, gg_tensor **out, const el_tensor *source, size_t first_row,
                   size_t rows, size_t columns)
{
    const el_type type = el_device_type(source->type);
    if (!l->filling) {
        *out = ggml_new_tensor_2d(l->m->weights.context, (enum ggml_type)el_type_of(type)->gguf_id,
                                  (int64_t)columns, (int64_t)rows);
        return true;
    }
    for (size_t at = 0; at < rows * columns; at += STEP / sizeof(float)) {
        const size_t count = el_min(STEP / sizeof(float), rows * columns - at);
        if (!gg_read_blocks(l->staging.data, source, first_row * columns + at, count, l->err))
            return false;
        ggml_backend_tensor_set(*out, l->staging.data, el_type_size(type, at),
                                el_type_size(type, count));
        el_pause_if_due(l->pause);
    }
    return true;
}

/* In the first walk, creates the tensor and sets *values to NULL. While filling, allocates *values,
 * which send_floats() frees. */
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

static bool vector(const loader *l, gg_tensor **out, const el_tensor *source, size_t first,
                   size_t size)
{
    float *values;
    return floats(l, out, &values, 1, size) &&
           (!values ||
            send_floats(*out, values, el_read_floats(values, source, first, size, l->err)));
}

static bool part(const loader *l, gg_part *out, const el_weight *w)
{
    const size_t rank = l->m->shape->adapter_rank;
    float *values;
    if (w->bias && !vector(l, &out->bias, w->bias, w->first_row, el_bias_size(w)))
        return false;
    if (w->kind != EL_MATRIX)
        return floats(l, &out->weight, &values, w->rows, w->columns) &&
               (!values || send_floats(out->weight, values, el_read_weight(values, w, l->err)));
    return matrix(l, &out->weight, w->tensor, w->first_row, w->rows, w->columns) &&
           (!w->lora_b || (matrix(l, &out->lora_a, w->lora_a, 0, rank, w->columns) &&
                           matrix(l, &out->lora_b, w->lora_b, 0, w->rows, rank)));
}

static bool layers(const loader *l, gg_weights *out, const el_layers *shapes)
{
    for (size_t index = 0; index <= shapes->count; index++, out++) {
        out->shape = el_layer_at(shapes, index);
        for (el_part p = 0; p < EL_PART_COUNT; p++)
            if (el_has_part(out->shape, p) && !part(l, &out->parts[p], &out->shape->parts[p]))
                return false;
    }
    return true;
}

static bool tower(const loader *l)
{
    const el_tower *t = l->m->tower;
    const size_t columns = el_patch_values(t);
    bool ok = vector(l, &l->m->patch[0].bias, t->patch_bias, 0, t->width);
    for (size_t frame = 0; ok && frame < t->architecture->frames; frame++) {
        gg_tensor **out = &l->m->patch[frame].weight;
        float *values;
        ok = floats(l, out, &values, t->width, columns) &&
             (!values ||
              send_floats(*out, values,
                          el_tower_read_patch_weights(values, columns, t, frame, l->err)));
    }
    return ok && layers(l, l->m->tower_layers, &t->layers);
}

static bool all_weights(const loader *l)
{
    return layers(l, l->m->layers, &l->m->shape->layers) && (!l->m->tower || tower(l));
}

static bool read_positions(gg_model *m, el_error *err)
{
    const size_t count = m->tower->position_side * m->tower->position_side * m->tower->width;
    m->positions = el_new(count, sizeof(float));
    return m->positions ? el_read_row(m->positions, m->tower->positions, 0, count, err)
                        : el_fail_memory(err);
}

bool gg_load_weights(gg_model *m, el_pause pause, el_error *err)
{
    const el_backbone *b = m->shape;
    const size_t state =
        el_max(b->delta_value_heads * EL_DELTA_DIM * EL_DELTA_DIM, EL_SHORT_TAPS * b->width);
    const size_t count = b->layers.count + 1,
                 tower_count = m->tower ? m->tower->layers.count + 1 : 0;
    loader l = {.m = m, .filling = false, .pause = pause, .err = err};
    m->layers = el_new(count, sizeof *m->layers);
    m->tower_layers = el_new(tower_count, sizeof *m->tower_layers);
    if (!m->layers || !m->tower_layers)
        return el_fail_memory(err);
    /* The outer weights leave room for the few other tensors. */
    if (!gg_block_begin(
            &m->weights,
            (count + tower_count) * EL_PART_COUNT * sizeof(gg_part) / sizeof(gg_tensor *), err))
        return false;
    m->empty_graph = ggml_new_graph_custom(m->weights.context, 1, false);
    m->zeros = ggml_new_tensor_1d(m->weights.context, GGML_TYPE_F32, (int64_t)state);
    if (!all_weights(&l) || !gg_block_place(&m->weights, &m->heap, err))
        return false;
    ggml_backend_buffer_set_usage(m->weights.allocation.buffer, GGML_BACKEND_BUFFER_USAGE_WEIGHTS);
    ggml_backend_tensor_memset(m->zeros, 0, 0, ggml_nbytes(m->zeros));
    l.filling = true;
    const bool ok = (el_pages_alloc(&l.staging, STEP) || el_fail_memory(err)) && all_weights(&l);
    el_pages_free(&l.staging);
    return ok && (!m->tower || read_positions(m, err));
}
